# Compares what strail recorded with the books that the program kept (tests/programs/ledger.h).

MODES=(summary sample mpi full)

# facts FILTER FILE...
facts() {
	jq -r -L "$ROOT/tests/e2e" "include \"facts\"; $1" "${@:2}"
}

# assert_matches_ledger [RUN] [DIRECTORY OF THE LEDGERS]: needs the report loaded.
assert_matches_ledger() {
	local run=${1:-0}
	facts ledger --slurp "${2:-.}"/ledger.*.json >ledger.txt
	facts ".runs[$run] | report" report.json | diff -u --label program --label report ledger.txt -
	assert_eq "$(report "[.state, .runs[$run].lost_events // 0, .runs[$run].messages.unmatched // 0]")" '["complete",0,0]'
	is_trace_mode "$(report ".runs[$run].mode")" || return 0
	check_trace "$run"
	facts trace trace.json | diff -u --label program --label trace ledger.txt -
	assert_eq "$(jq .complete trace.json)" true
}

# assert_exact RANKS 'MESSAGES BYTES' PROGRAM...: in every mode. Leaves the results of the last, which is full.
assert_exact() {
	local mode
	for mode in "${MODES[@]}"; do
		echo "mode $mode"
		rm -f ledger.*.json
		trace_ranks "$mode" "$1" "${@:3}"
		assert_matches_ledger
		assert_eq "$(report '.runs[] | "\(.mode) \(.ranks) \(.messages.count) \(.messages.bytes)"')" "$mode $1 $2"
	done
}
