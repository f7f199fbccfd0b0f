#!/usr/bin/env bats
load helpers
load ledger

setup() {
	enter_test_directory
	export OMPI_MCA_mpi_yield_when_idle=0
}

# traced_polls FILTER: the sum over the polling call sites of the trace
traced_polls() {
	jq "[.call_sites[] | select(.function | test(\"Iprobe|Test\")) | $1] | add" trace.json
}

@test "a million folded polls are counted exactly" {
	assert_exact 1 '1 4' mpi_timing tight_polls
	assert_eq "$(count_calls MPI_Iprobe) $(count_calls MPI_Test)" '500000 500001'
}

@test "a million tight polls make a small trace" {
	local mode
	for mode in mpi full; do
		trace_ranks "$mode" 1 mpi_timing tight_polls
		check_trace
		assert_eq "$(traced_polls .calls)" 1000001
		assert_between "$(traced_polls .entries)" 3 20000
	done
}

@test "a millisecond of work between polls is not time in MPI" {
	local mode limit_s
	for mode in "${MODES[@]}"; do
		trace_ranks "$mode" 1 mpi_timing polls_and_work
		assert_matches_ledger
		limit_s="$(cat job.out) * 1.02"
		assert_between "$(function_field MPI_Iprobe inclusive_s)" 0.00001 "$limit_s"
		is_trace_mode "$mode" || continue
		assert_between "$(traced_polls .seconds)" 0.00001 "$limit_s"
		assert_between "$(traced_polls .entries)" 200 10000
	done
}
