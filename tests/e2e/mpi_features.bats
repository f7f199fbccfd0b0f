#!/usr/bin/env bats
# MPI beyond messages and collectives of one thread in one world.
load helpers
load ledger
load mpis

setup() {
	enter_test_directory
	use_modes mpi
}

messages() {
	report '[.state, (.runs[].messages | .count, .bytes, .unmatched)]'
}

@test "messages and collectives cross an intercommunicator" {
	assert_exact_on_both 3 '9 48' mpi_groups inter
	assert_eq "$(jq -c '[.communicators[].members] | sort' trace.json)" '[[2,1,0],[[0],[2,1]],[[0],[2,1]],[[0],[2,1]]]'
}

@test "a spawned world is a run of its own" {
	mkdir children
	trace_ranks mpi 2 mpi_groups spawn
	assert_eq "$(messages)" '["complete",4,16,0,4,16,0]'
	assert_contains "$(COLUMNS=200 strail report "$EXPERIMENT")" 'traffic with another MPI world'
	facts '.runs[0] | report' report.json | diff -u <(facts ledger --slurp ledger.*.json) -
	facts '.runs[1] | report' report.json | diff -u <(facts ledger --slurp children/ledger.*.json) -
	for run in 0 1; do
		check_trace "$run"
		assert_eq "$(jq -c '[.complete, .pairs[].count]' trace.json)" '[false,2,2]'
	done
}

@test "different programs in one world are one run, each with its own lines" {
	printf '%s\n' '0 mpi_bindings' '1 mpi_bindings_f08' >programs.conf
	step --trace=mpi -N 2 -n 2 --multi-prog programs.conf
	load_report
	assert_eq "$(messages)" '["complete",18,168,0]'
	assert_eq "$(report '[.runs[0].call_sites[] | select(.function == "MPI_Put") | .site] | sort | join(" ")')" \
		"mpi_bindings.F90:$(line_of mpi_bindings.F90 MPI_Put) mpi_bindings.c:$(line_of mpi_bindings.c MPI_Put)"
	check_trace
}

@test "neighbourhood collectives have the bytes of the neighbours that exist" {
	for mpi in "${MPIS[@]}"; do
		use_mpi "$mpi"
		trace_ranks mpi 2 mpi_groups topologies
		assert_bytes_in_profile_only
	done
}

@test "one-sided communication has its bytes, targets, locks and epochs" {
	use_modes summary full
	assert_exact_on_both 2 '0 0' mpi_remote windows
	assert_eq "$(jq -c '.events | [.RmaWinCreate, .RmaPut, .RmaGet, .RmaAtomic, .RmaOpCompleteNonBlocking,
		.RmaRequestLock, .RmaGroupSync, .RmaWinDestroy]' trace.json)" '[4,10,6,10,26,4,16,4]'
	assert_eq "$(jq -c .one_sided trace.json)" '{"windows":2,"targets":[[0,1],[1,0]],"partners":[[0,1],[1,0]]}'
}

@test "MPI-IO has the bytes that were written and read" {
	for mpi in "${MPIS[@]}"; do
		use_mpi "$mpi"
		rm -f numbers
		trace_ranks mpi 2 mpi_remote files
		assert_bytes_in_profile_only
	done
}

@test "the program's own PMPI_ calls are not counted" {
	assert_exact_on_both 2 '2 8' mpi_groups profiling_names
}

@test "a weak reference to a function that the MPI lacks stays null" {
	assert_exact_on_both 1 '0 0' mpi_groups weak_references
}

@test "threads that call MPI at once each have their calls and messages" {
	for mpi in "${MPIS[@]}"; do
		use_mpi "$mpi"
		trace_ranks full 2 mpi_concurrent side_by_side 100
		assert_eq "$(messages), $(count_calls MPI_Waitall)" '["complete",600,4800,0], 600'
		check_trace
		assert_eq "$(jq -c '[.tags, (.communicators | length), .pairs[].count]' trace.json)" '[[1,2,3],3,300,300]'
	done
}

@test "one thread may complete the requests of another" {
	trace_ranks mpi 2 mpi_concurrent handed_over
	assert_eq "$(messages)" '["complete",2,8,0]'
	check_trace
}

@test "a request handle that passes between threads in mid-call is not mistaken" {
	trace_ranks mpi 2 sh -c "LD_PRELOAD=\$LD_PRELOAD:$PROGRAMS/beside/libtool.so exec mpi_concurrent overtaken"
	assert_eq "$(messages)" '["complete",4,16,0]'
	check_trace
}

@test "mpi4py has every message of objects matched" {
	trace_ranks full 2 /usr/bin/python3 "$ROOT/tests/programs/mpi_objects.py"
	assert_eq "$(cat job.out)" "1.0 ['rank 0', 'rank 1']"
	assert_eq "$(report '[.state, .runs[].messages.unmatched]')" '["complete",0]'
	check_trace
	# The program's sixteen, and the length and pickle that mpi4py sends to reduce objects.
	assert_eq "$(jq -c '[.pairs[].count]' trace.json) $(report '.runs[0].messages.count')" '[13,5] 18'
}
