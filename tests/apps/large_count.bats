#!/usr/bin/env bats
# Needs too much memory for the quick suite.
load ../e2e/helpers
load ../e2e/ledger
load ../e2e/mpis

@test "a message of more than 2 GiB has its length" {
	use_mpi mpich
	use_modes mpi
	assert_exact 2 '1 2147483656' mpi_version4 beyond_int
}
