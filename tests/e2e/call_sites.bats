#!/usr/bin/env bats
load helpers
load ledger

barrier_sites() {
	report '.runs[0].call_sites[] | select(.function == "MPI_Barrier") | "\(.caller) \(.site) \(.calls)"'
}

@test "a call site is the caller's function, file and line in every mode" {
	local mode
	for mode in "${MODES[@]}"; do
		trace_ranks "$mode" 2 mpi_timing imbalance
		assert_eq "$(barrier_sites)" "barrier_wrapper mpi_timing.c:$(line_of mpi_timing.c MPI_Barrier) 2"
	done
}

@test "without debug information a call site is a function and an offset" {
	strip --strip-debug -o no_lines "$PROGRAMS/mpi_timing"
	trace_ranks mpi 2 ./no_lines imbalance
	[[ $(barrier_sites) =~ ^barrier_wrapper\ barrier_wrapper\+0x[0-9a-f]+\ 2$ ]]
}
