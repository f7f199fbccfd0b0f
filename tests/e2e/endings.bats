#!/usr/bin/env bats
# The job behaves as it does untraced, and what was recorded survives however it ends.
load helpers
load ledger

# Of mpi_endings with 20,000 messages each way, which is more than a buffer holds.
assert_survived() {
	load_report
	assert_eq "$(report .state)" partial
	assert_eq "$(count_calls MPI_Send) $(count_calls MPI_Recv)" '40000 40000'
	assert_eq "$(report '.runs[0].stuck[] | select(.rank == 0) | "\(.call) \(.peer) \(.site)"')" \
		"MPI_Ssend 1 mpi_endings.c:$(line_of mpi_endings.c 'MPI_Ssend(')"
	assert_eq "$(scratch_leftovers)" ''
	is_trace_mode "$(report '.runs[0].mode')" || return 0
	check_trace 0 --partial
	assert_eq "$(jq -c '[.complete, .pairs[].count]' trace.json)" '[false,20000,20000]'
}

@test "SIGKILL leaves a readable experiment in every mode" {
	local mode
	for mode in "${MODES[@]}"; do
		rm -f hanging
		submit --trace="$mode" -N 2 <<<'srun mpi_endings hang 20000'
		wait_until test -e hanging
		scancel --signal=KILL "$JOB.0"
		wait_for_idle
		assert_survived
	done
}

@test "a cancelled job leaves a readable experiment" {
	submit --trace=full -N 2 <<<'mpirun.openmpi -n 2 --map-by node mpi_endings hang 20000'
	wait_until test -e hanging
	cancel_jobs
	assert_survived
	assert_eq "$(manifest .job.state)" CANCELLED
}

# assert_ends_with STATUS SCENARIO
assert_ends_with() {
	local status=0
	trace full mpirun.openmpi -n 2 mpi_endings "$2" 20000 || status=$?
	assert_eq "$status" "$1"
	assert_survived
}

@test "a killed rank ends mpirun with 137" {
	assert_ends_with 137 killed
}

@test "MPI_Abort ends mpirun with its code" {
	assert_ends_with 7 aborted
}

@test "exit without MPI_Finalize ends mpirun with its status" {
	assert_ends_with 3 exited
}

@test "a step's output, input and exit status are unchanged in every mode" {
	local mode
	for mode in "${MODES[@]}"; do
		run -42 --separate-stderr bounded srun --trace="$mode" sh -c 'cat; busy for 50; echo warning >&2; exit 42' <<<'a b'
		assert_eq "$output" 'a b'
		# shellcheck disable=SC2154 # set by run
		assert_eq "${stderr_lines[0]}" warning
	done
}

@test "a task that a signal ends is still ended by that signal" {
	# shellcheck disable=SC2016
	run -138 bounded srun --trace=full bash -c 'kill -USR1 $$'
}

@test "a scratch that cannot be used costs the recording and not the job" {
	touch file
	step --trace=full --trace-set=scratch="$PWD/file/scratch" -N 2 -n 2 mpi_blocking modes
	assert_eq "$(cat job.out)" ''
	assert_eq "$(echo ledger.*.json)" 'ledger.0.json ledger.1.json'
	assert_contains "$(cat job.err)" "$PWD/file/scratch"
	assert_eq "$(sinfo -h -o '%T %D')" 'idle 2'
}
