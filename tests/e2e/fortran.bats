#!/usr/bin/env bats
# One program in C and in each of Fortran's three bindings, on both MPIs.
load helpers
load ledger
load mpis

RESULTS='back to front; deep red
 1115.00  909.00    7.50   12.00    0.00   21.00   31.00    0.00'

totals() {
	facts "$@" | grep -v '^MPI_[A-Za-z_]* at '
}

# comparable_sites BINDING: gfortran gives no line of its own to some calls that have an interface and whose arguments
# need no code. Release 14 does so to more of them than release 12.
comparable_sites() {
	local lineless='Comm_get_name|Info_create'
	(($(gfortran -dumpversion | cut -d. -f1) <= 12)) || lineless+='|Comm_set_name|Info_set|Init|Start|Finalize|[A-Za-z]+_free'
	[ "$1" != mpifh ] || lineless=none
	sed -E "/^MPI_($lineless) /s/:[0-9]+$//" | sort
}

# Each call site is a line of the source that makes that call, and each such line is a call site.
assert_sites_are_the_users() {
	local source=$ROOT/tests/programs/mpi_bindings.F90 other_barrier
	other_barrier=$([ "$1" = f08 ] && echo 'Barrier.*error' || echo 'Barrier.MPI_COMM_WORLD)')
	diff -u <(grep -nE '(call MPI_|MPI_Wtime)' "$source" | grep -v "$other_barrier" |
		sed -E 's/^([0-9]+):[^M]*(MPI_[A-Za-z_]+).*/\2 mpi_bindings.F90:\1/' | comparable_sites "$1") \
		<(report '.runs[0].call_sites[] | "\(.function) \(.site)"' | comparable_sites "$1")
	assert_eq "$(report '[.runs[0].call_sites[].caller] | unique | join(" ")')" \
		'bindings parts::blocking parts::in_place parts::nonblocking parts::one_sided parts::strings'
}

assert_like_c() {
	trace_ranks "$1" 2 "mpi_bindings_$2"
	assert_eq "$(cat job.out)" "$RESULTS"
	assert_eq "$(report '[.state, .runs[].messages.unmatched]')" '["complete",0]'
	totals '.runs[0] | report' report.json | diff -u c.txt -
	assert_sites_are_the_users "$2"
	is_trace_mode "$1" || return 0
	check_trace
	totals trace trace.json | diff -u c.txt -
}

assert_all_bindings() {
	use_mpi "$1"
	trace_ranks mpi 2 mpi_bindings
	assert_eq "$(cat job.out)" "$RESULTS"
	assert_matches_ledger
	totals ledger --slurp ledger.*.json >c.txt
	assert_like_c mpi mpifh
	assert_like_c full use_mpi
	assert_like_c mpi f08
	assert_like_c sample f08
	assert_like_c summary mpifh
}

@test "on Open MPI, Fortran has the results, counts and bytes of C, and its own lines and names" {
	assert_all_bindings openmpi
}

@test "a tool that wraps Fortran's names sees every call, adds none, and keeps its samples" {
	STRAIL_SAMPLE_RATE=999 trace_ranks full 2 \
		sh -c "LD_PRELOAD=\$LD_PRELOAD:$PROGRAMS/beside/libtool.so exec mpi_bindings_mpifh"
	assert_between "$(profile "SELECT total(samples) FROM hot_line WHERE file GLOB '*/clock.h'")" 3 100
	assert_eq "$(report '.runs[0].samples | .count - .complete')" 0
	check_trace
	assert_eq "$(grep -c 'the tool saw a send' job.out) $(count_calls MPI_Send) $(count_calls MPI_Comm_size)" '9 9 0'
	assert_eq "$(report '[.state, .runs[].messages.unmatched]')" '["complete",0]'
	assert_sites_are_the_users mpifh
}

@test "on MPICH, Fortran has the results, counts and bytes of C, and its own lines and names" {
	assert_all_bindings mpich
}
