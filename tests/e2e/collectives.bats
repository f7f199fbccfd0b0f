#!/usr/bin/env bats
# Each test runs in all four modes. docs/formats.md defines the bytes of a collective.
load helpers
load ledger

assert_every_collective() {
	assert_exact 3 '0 0' mpi_collectives "$@"
	assert_eq "$(report '.runs[0].functions | [map(.bytes_sent), map(.bytes_received)] | map(add)')" '[716,700]'
	assert_eq "$(jq -c '[.roots[] | select(. < 3)]' trace.json)" '[1,1,1,1,1,1]'
}

@test "every blocking collective has its calls, bytes and root" {
	assert_every_collective blocking
}

@test "MPI_IN_PLACE counts like separate buffers in blocking collectives" {
	assert_every_collective blocking in_place
}

@test "every non-blocking collective has its calls, bytes and root" {
	assert_every_collective nonblocking
	assert_eq "$(jq .events.NonBlockingCollectiveComplete trace.json)" 51
}

@test "MPI_IN_PLACE counts like separate buffers in non-blocking collectives" {
	assert_every_collective nonblocking in_place
}

@test "non-blocking collectives may complete in any order" {
	assert_exact 3 '0 0' mpi_collectives overlapping
	assert_eq "$(jq .events.NonBlockingCollectiveComplete trace.json)" 9
}
