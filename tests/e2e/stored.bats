#!/usr/bin/env bats
# Experiments that earlier releases stored, beside what those releases reported of them. They are never made again.
#   format-1           0.1.0: one for each mode, and a killed one
#   format-1-analysed  0.2.0: a hybrid run with its analysis and index, and one whose logs are collected but not merged
#   format-1-inlined   0.4.0: a trace with inlined functions and file I/O, and its analysis and index
load helpers

setup() {
	enter_test_directory
	for archive in "$ROOT"/tests/stored/*.tar.xz; do
		tar -xf "$archive" --one-top-level --no-same-owner
	done
}

@test "stored experiments report what their release reported" {
	for expected in format-*/*.json; do
		load_report "./${expected%.json}"
		assert_eq "$(jq -S -c '{state, runs: [.runs[] | {mode, ranks, duration_s, messages: (.messages | {count, bytes}),
			paths: (.call_tree | length)}]}' report.json)" "$(jq -S -c 'del(.runs[].functions)' "$expected")"
		assert_eq "$(jq -c --slurpfile stored "$expected" \
			'$stored[0].runs[0].functions - [.runs[0].functions[] | {name, calls, samples, exclusive_s}]' report.json)" '[]'
	done
}

@test "stored traces are analysed whole" {
	for experiment in format-*/{mpi,full}; do
		load_report "./$experiment"
		assert_eq "$(report '.runs[0] | [.flaws, .critical_path_s > 0, .messages.unmatched]')" '[[],true,0]'
		assert_eq "$(sqlite3 "$experiment/run-0/analysis.sqlite" "SELECT value FROM fact WHERE name = 'messages'")" \
			"$(jq '.runs[0].messages.count' "$experiment.json")"
	done
}

@test "a stored trace's inlined function is the cause of the waits, in its stored analysis and in a new one" {
	for _ in stored new; do
		assert_contains "$(COLUMNS=200 strail report ./format-1-inlined/full)" 'as long in relax (inlined.c:3) under sweep'
		strail analyze --force ./format-1-inlined/full
	done
}

@test "stored logs merge to the events that their release made of them" {
	for expected in format-*/*.events; do
		touch -d yesterday "${expected%.events}/raw/ended"
		load_report "./${expected%.events}"
		# The logs name the system libraries of the machine that wrote them.
		assert_eq "$(report '[.losses[].text | select(test("^/usr/lib/.* was changed or removed") | not)]')" '[]'
		assert_eq "$(report '[.state == "complete" or .losses != [], .runs[0].ending, .runs[0].messages.unmatched]')" '[true,null,0]'
		assert_eq "$(otf2-print -Werror "${expected%.events}/run-0/traces.otf2" |
			awk '$2 ~ /^[0-9]+$/ { count[$1]++ } END { for (kind in count) print kind, count[kind] }' |
			LC_ALL=C sort)" "$(cat "$expected")"
	done
}
