#!/usr/bin/env bats
# MPICH, with the library that also records Open MPI. What the modes share is tested on Open MPI, so one or two do here.
load helpers
load ledger
load mpis

setup() {
	enter_test_directory
	use_mpi mpich
	use_modes mpi
}

@test "MPICH: blocking messages" {
	assert_exact 2 '4 1052580' mpi_blocking sizes
	assert_contains "$(manifest '.runs[0].mpi_library')" 'MPICH Version'
	assert_exact 2 '3 24' mpi_blocking matched_probes
	assert_exact 2 '1 12' mpi_blocking proc_null
	assert_exact 2 '3 96' mpi_blocking derived_types
	assert_exact 2 '1 8' mpi_blocking errors
}

@test "MPICH: a failed call that an error handler turns into a success moves and makes nothing" {
	assert_exact 2 '1 8' mpi_blocking hidden_errors
}

@test "MPICH: requests" {
	assert_exact 2 '48 384' mpi_requests ignored_statuses
	assert_exact 2 '64 640' mpi_requests persistent
	assert_exact 2 '2 16' mpi_requests cancel
	assert_exact 2 '800 4800' mpi_requests shared_handle
}

@test "MPICH: collectives and communicators" {
	assert_exact 3 '0 0' mpi_collectives blocking in_place
	assert_exact 3 '0 0' mpi_collectives nonblocking
	assert_exact 4 '20 80' mpi_communicators duplicates
}

@test "MPICH under srun is one run across two nodes" {
	step --trace=full --mpi=pmi2 -N 2 -n 2 mpi_random traffic 3 50
	load_report
	assert_matches_ledger
	assert_eq "$(jq -c .nodes trace.json)" '["n1","n2"]'
}

@test "each mpiexec in a script is one run across two nodes" {
	batch --trace=mpi -N 2 -n 2 <<-'EOF'
		mkdir 0 1
		cd 0 && mpiexec.mpich mpi_blocking modes
		cd ../1 && mpiexec.mpich mpi_requests forms
	EOF
	load_report
	assert_eq "$(report '[.runs[].ranks]')" '[2,2]'
	assert_matches_ledger 0 0
	assert_matches_ledger 1 1
	assert_eq "$(jq -c .nodes trace.json)" '["n1","n2"]'
}

@test "large counts, persistent collectives, partitioned messages and MPI_Isendrecv have their bytes" {
	use_modes summary full
	assert_exact 2 '6 116' mpi_version4 additions
	assert_eq "$(jq .events.NonBlockingCollectiveComplete trace.json)" 12
}

@test "a receive whose sender MPICH does not tell is a loss, and no made-up message" {
	trace_ranks mpi 2 mpi_version4 wildcard
	assert_eq "$(report '[.state, (.runs[].messages | .count, .unmatched)]')" '["partial",2,2]'
	assert_eq "$(report '[.runs[0].functions[].bytes_received] | add')" 0
	assert_contains "$(manifest '.losses[].text')" 'MPI_Isendrecv with a wildcard'
	check_trace 0 --partial
}

@test "a program with sessions and no MPI_Init is a run" {
	assert_exact 2 '4 32' mpi_version4 sessions
}
