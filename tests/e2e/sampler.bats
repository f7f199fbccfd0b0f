#!/usr/bin/env bats
# The programs burn fixed CPU times, so their sample counts do not depend on the machine's load.
# lane: alone
load helpers

setup() {
	enter_test_directory
	export STRAIL_SAMPLE_RATE=200
}

# under PATTERN METRIC: the sum over the call paths, written main;solve;leaf, that match a glob pattern
under() {
	profile "WITH RECURSIVE tree(id, names) AS (
			SELECT path.id, name FROM path JOIN function ON function.id = function WHERE parent IS NULL
			UNION ALL SELECT path.id, names || ';' || name
			FROM tree JOIN path ON parent = tree.id JOIN function ON function.id = function)
		SELECT total(value) FROM tree JOIN value ON path = tree.id JOIN metric ON metric.id = metric
		WHERE metric.name = '$2' AND names GLOB '$1'"
}

# assert_sampled PATTERN SECONDS: about 200 samples for each second of CPU time
assert_sampled() {
	assert_between "$(under "$1" samples)" "$2 * 200 * 0.6" "$2 * 200 * 1.4"
}

assert_complete_stacks() {
	assert_between "$(manifest '.runs[0].samples | .complete / .count')" 0.98 1
}

traced_samples() {
	jq --arg part "$1" '[.samples | to_entries[] | select(.key | contains($part)) | .value] | add' trace.json
}

@test "a program without MPI is sampled with whole stacks" {
	trace sample busy chain
	load_report
	assert_sampled '*;main;outer;middle;leaf*' 0.6
	assert_complete_stacks
	assert_eq "$(report '.runs[] | [.ranks, .threads, has("trace")]')" '[1,1,false]'
}

@test "a stripped, optimised binary without frame pointers has whole stacks" {
	strip -o stripped "$PROGRAMS/busy"
	trace sample ./stripped chain
	load_report
	assert_sampled '*;main;outer;middle;leaf' 0.6
	assert_complete_stacks
	assert_eq "$(report '.runs[0].functions | max_by(.samples) | .name')" leaf
}

@test "inlined functions are frames, and frames have files and lines" {
	trace sample busy chain
	assert_sampled '*;middle;leaf;burn' 0.6
	assert_eq "$(profile "SELECT name, site, inlined FROM path JOIN function ON function.id = function
		WHERE name IN ('middle', 'burn') ORDER BY 1" | xargs)" \
		"burn|busy.c:$(line_of busy.c 'burn(seconds)')|1 middle|busy.c:$(line_of busy.c 'middle(100)')|0"
	[[ $(profile 'SELECT file, line FROM hot_line ORDER BY samples DESC LIMIT 1') =~ clock.h\|([0-9]+)$ ]]
	assert_between "${BASH_REMATCH[1]}" "$(line_of clock.h 'for (int i')" "$(line_of clock.h __asm__)"
}

@test "every thread is sampled" {
	trace sample busy threads
	load_report
	assert_eq "$(report '.runs[0].threads')" 3
	assert_sampled '*;main;threads;leaf*' 0.3
	assert_sampled '*;first_worker;leaf*' 0.3
	assert_sampled '*;second_worker;leaf*' 0.6
	assert_complete_stacks
}

@test "the threads' samples are in the trace" {
	trace full busy threads
	check_trace
	assert_eq "$(traced_samples ';second_worker;leaf')" "$(jq -n "$(under '*;second_worker;leaf*' samples) | round")"
	assert_eq "$(jq .events.CallingContextSample trace.json)" "$(manifest '.runs[0].samples.count')"
}

@test "sleep shows as kernel or blocked time" {
	trace sample busy nap
	load_report
	assert_between "$(function_field '[kernel or blocked]' exclusive_s)" 0.85 "$(report '.runs[0].duration_s') - 0.15"
	assert_between "$(function_field leaf inclusive_s)" 0.15 0.45
}

@test "the sample rate can be set" {
	STRAIL_SAMPLE_RATE=50 trace sample busy chain
	assert_between "$(manifest '.runs[0].samples.count')" 18 42
}

@test "perf events drive the sampler at rates above the kernel's tick" {
	perf_gate allowed || skip "perf events are not allowed here"
	STRAIL_SAMPLE_RATE=2000 trace sample busy for 100
	assert_eq "$(manifest '.runs[0].samples.source')" perf
}

@test "a timer takes over where perf events are refused" {
	STRAIL_SAMPLE_RATE=1001 trace sample perf_gate deny busy threads
	assert_eq "$(manifest '.runs[0].samples.source')" timer
	# A timer fires only with the kernel's tick, which is built to come 100 to 1000 times a second.
	assert_between "$(under '*;second_worker;leaf*' samples)" '0.6 * 100 * 0.6' '0.6 * 1000 * 1.4'
	assert_complete_stacks
}

assert_no_interruption() {
	STRAIL_SAMPLE_RATE=1000 trace sample "$@" busy interruptible
	assert_eq "$(cat job.out)" '0 interrupted'
	assert_between "$(manifest '.runs[0].samples.count')" 20 1500
}

@test "no system call fails with EINTR" {
	assert_no_interruption
}

@test "no system call fails with EINTR under the timer" {
	assert_no_interruption perf_gate deny
}

@test "samples and MPI calls form one call tree, in which a wait has its real caller" {
	trace_ranks full 2 mpi_timing imbalance
	assert_sampled '*;main;*imbalance;solve;compute*' 0.5
	assert_between "$(under '*;main;*imbalance;solve;barrier_wrapper;MPI_Barrier*' time)" \
		"$(cat job.out) * 0.9" "$(report '.runs[0].duration_s') * 2"
	# shellcheck disable=SC2016 # a variable of jq
	assert_eq "$(report '.runs[0].call_tree | INDEX(.id) as $paths | map(select(.function == "MPI_Barrier") |
		limit(3; recurse($paths["\(.parent)"])) | .function) | join("<")')" 'MPI_Barrier<barrier_wrapper<solve'
	check_trace
	assert_between "$(traced_samples ';imbalance;solve;compute')" 60 140
}

@test "the times of a profile add up to the run time" {
	local mode duration_s
	for mode in summary sample mpi full; do
		trace "$mode" mpi_timing imbalance
		duration_s=$(manifest '.runs[0].duration_s')
		assert_between "$(profile "SELECT total(value) FROM value JOIN metric ON metric.id = metric
			JOIN location ON location.id = location WHERE name = 'time' AND thread = 0")" \
			"$duration_s * 0.95" "$duration_s * 1.05"
	done
}

@test "the tasks of a step without MPI form one run" {
	step --profile=sample -N 2 -n 2 busy for 300
	load_report
	assert_eq "$(report '[.runs[] | [.mode, .ranks]]')" '[["sample",2]]'
	assert_sampled '*;main;for_milliseconds;leaf*' 0.6
}

@test "a program that the script deletes keeps its names" {
	cp "$PROGRAMS/busy" doomed
	batch --profile=sample <<-'EOF'
		srun ./doomed chain
		rm doomed
	EOF
	assert_sampled '*;main;outer;middle;leaf*' 0.6
}
