#!/usr/bin/env bats
# Each test runs in all four modes. The numbers are ranks, then messages and bytes.
load helpers
load ledger

@test "standard, synchronous, buffered and ready sends are one message each" {
	assert_exact 2 '4 40' mpi_blocking modes
}

@test "a message has the length that was sent, from nothing to a mebibyte" {
	assert_exact 2 '4 1052580' mpi_blocking sizes
	assert_eq "$(jq -c .tags trace.json)" '[1000000,1000001,1000002,1000003]'
	assert_eq "$(profile 'SELECT min_bytes, sum(count) FROM message_size GROUP BY 1' | xargs)" '0|1 4|1 2048|1 1048576|1'
}

@test "requests keep their tags, short or long" {
	trace_ranks mpi 2 mpi_requests wide_tags
	assert_matches_ledger
	assert_eq "$(jq -c .tags trace.json)" '[65535,65536]'
}

@test "Sendrecv is a send and a receive, also on MPI_COMM_SELF" {
	assert_exact 4 '12 136' mpi_blocking ring
}

@test "a wildcard receive records the real sender and tag, with or without a status" {
	assert_exact 4 '6 48' mpi_blocking wildcards
	assert_eq "$(jq -c .tags trace.json)" '[101,102,103]'
}

@test "a matched probe and its receive are one message" {
	assert_exact 2 '3 24' mpi_blocking matched_probes
}

@test "matched messages keep the order of their probes" {
	assert_exact 2 '2 12' mpi_blocking matched_out_of_order
}

@test "MPI_PROC_NULL makes calls but no messages" {
	assert_exact 2 '1 12' mpi_blocking proc_null
}

@test "a derived type counts its size, even once it is freed and its handle reused" {
	assert_exact 2 '3 96' mpi_blocking derived_types
}

@test "a message that fills only part of a derived type has its own length" {
	assert_exact 2 '1 12' mpi_blocking partial_type
}

@test "a failed call returns its error, raises it once and moves nothing" {
	assert_exact 2 '1 8' mpi_blocking errors
}

@test "a failed call that an error handler turns into a success moves and makes nothing" {
	assert_exact 2 '1 8' mpi_blocking hidden_errors
}

@test "all four non-blocking sends are one message each" {
	assert_exact 2 '8 80' mpi_requests modes
}

@test "every form of Wait and Test completes its requests" {
	assert_exact 2 '48 384' mpi_requests forms
}

@test "every form of Wait and Test resolves wildcards when statuses are ignored" {
	assert_exact 2 '48 384' mpi_requests ignored_statuses
}

@test "null and inactive requests complete nothing" {
	assert_exact 2 '0 0' mpi_requests null_requests
}

@test "a persistent request is a message each time that it is started" {
	assert_exact 2 '64 640' mpi_requests persistent
}

@test "a cancelled receive is no message, unless the cancel came too late" {
	assert_exact 2 '2 16' mpi_requests cancel
	assert_eq "$(jq .events.MpiRequestCancelled trace.json)" 4
}

@test "a send whose request is freed is still a message" {
	assert_exact 2 '2 24' mpi_requests freed_send
}

@test "small sends that share a request handle each complete" {
	assert_exact 2 '800 4800' mpi_requests shared_handle
}

@test "10,000 sends and 10,000 receives can be outstanding" {
	# Open MPI 5.0.7 hangs on these in its fast boxes of shared memory, traced or not.
	OMPI_MCA_btl_sm_fbox_max=0 assert_exact 2 '20000 160000' mpi_requests outstanding
}

@test "random traffic adds up to the program's own totals" {
	assert_exact 4 '3840 15638348' mpi_random traffic 1 300
}

@test "random traffic that fills the buffers many times over loses nothing" {
	trace_ranks mpi 2 mpi_random traffic 2 8000
	assert_matches_ledger
}
