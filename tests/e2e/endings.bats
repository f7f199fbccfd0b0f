#!/usr/bin/env bats
# The job behaves as it does untraced, and what was recorded survives however it ends.
# lane: waiting
load helpers
load ledger
load faults

# slurmctld looks at time limits every 30 s, so two jobs wait for that on a cluster of their own, for the last test.
setup_file() {
	local mode
	export SLOW_CLUSTER
	SLOW_CLUSTER=$(mktemp -d -t cluster.XXXXXX)
	"$ROOT/contrib/cluster" start "$SLOW_CLUSTER" --build "$BUILD" --nodes 1 --conf MinJobAge=3600 3>&- 4>&-
	for mode in off full; do
		mkdir "$BATS_FILE_TMPDIR/$mode"
		(cd "$BATS_FILE_TMPDIR/$mode" && SLURM_CONF=$SLOW_CLUSTER/slurm.conf run_out_of_time "$mode")
	done
}

run_out_of_time() {
	submit --trace="$1" -n 2 --time=10 <<<'srun mpi_endings hang 20000'
	wait_until test -e hanging
	# Rank 0 would spin meanwhile. Slurm sends SIGCONT before SIGTERM.
	scancel --signal=STOP "$JOB.0"
	wait_until scontrol update "JobId=$JOB" EndTime=now+1
}

teardown_file() {
	"$ROOT/contrib/cluster" stop "$SLOW_CLUSTER" && rm -rf "$SLOW_CLUSTER"
}

teardown() {
	cancel_jobs
	undo_faults
}

assert_reason() {
	assert_contains "$(report '.runs[0].reason')" "$1"
}

# How Slurm says that a job has ended.
ending_of() {
	scontrol show job "${1:-$JOB}" | grep -oE '\<(JobState|ExitCode)=\S+' | xargs | grep . || echo "unknown $SRANDOM"
}

# Waits until `strail show` finds that as many threads as given have waited for long.
have_waited() {
	bounded strail show --json "$EXPERIMENT" >show.json 2>/dev/null &&
		[ "$(jq '[.live[]?.stuck[]? | select(.waited_s > 1.6 and .call != "MPI_Init")] | length' show.json)" -eq "$1" ] &&
		return
	sleep 0.5
	return 1
}

# hang WAITING_THREADS SBATCH_OPTIONS... <<<SCRIPT
hang() {
	submit "${@:2}"
	wait_until test -e ready.0
	wait_until have_waited "$1"
}

cancel_and_report() {
	cancel_jobs
	load_report
	COLUMNS=300 strail report "$EXPERIMENT" >report.txt
}

site_of() {
	echo "mpi_stuck.c:$(line_of mpi_stuck.c "$1")"
}

waits() {
	report '[.runs[0].stuck[] | [.rank, .call, .peer // .peers, .peers_are // empty]]'
}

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

@test "SIGKILL leaves a readable experiment in every mode, and the job's ending as it is" {
	local mode ending untraced
	for mode in off "${MODES[@]}"; do
		rm -f hanging
		submit --trace="$mode" -N 2 <<<'srun mpi_endings hang 20000'
		wait_until test -e hanging
		scancel --signal=KILL "$JOB.0"
		wait_for_idle
		# A rank of Open MPI 5 that sees the other die before its own signal comes exits with 14, traced or not.
		ending=$(ending_of | sed 's/=14:0/=137:0/')
		assert_eq "$ending" "${untraced:=$ending}"
		[ "$mode" = off ] || assert_survived
	done
}

@test "a cancelled job leaves a readable experiment, and ends as it does untraced" {
	local mode untraced
	for mode in off full; do
		rm -f hanging
		submit --trace="$mode" -N 2 <<<'mpirun.openmpi -n 2 --map-by node mpi_endings hang 20000'
		wait_until test -e hanging
		cancel_jobs
		assert_eq "$(ending_of)" "${untraced:=$(ending_of)}"
	done
	assert_survived
	assert_eq "$(manifest .job.state)" CANCELLED
	assert_reason 'the job was cancelled; rank'
}

# assert_step_fails_alike SRUN_ARGUMENTS...: untraced and then traced, with the same status.
assert_step_fails_alike() {
	local untraced=0 traced=0
	step "$@" || untraced=$?
	step --trace=full "$@" || traced=$?
	assert_between "$untraced" 1 255
	assert_eq "$traced" "$untraced"
	assert_survived
}

@test "a segfault under srun is named, and the step ends as it does untraced" {
	assert_step_fails_alike -N 2 -K mpi_endings crashed 20000
	assert_contains "$(cat job.err)" 'task 1: Segmentation fault'
	assert_reason 'rank 1 was killed by signal 11'
	assert_eq "$(report '[.runs[0] | .outside_mpi, .deadlock]')" '["1",null]'
}

@test "MPI_Abort and exit on one rank end a step as they do untraced" {
	assert_step_fails_alike -N 2 -K mpi_endings aborted 20000
	assert_step_fails_alike -N 2 -K mpi_endings exited 20000
	assert_reason 'rank 1 exited with status 3'
}

@test "a rank that runs out of memory leaves a readable experiment, and ends the step as it does untraced" {
	make_memory_cgroup 64M
	# shellcheck disable=SC2016
	assert_step_fails_alike -N 2 -K sh -c '[ "$SLURM_PROCID" = 0 ] || echo $$ >"$0/cgroup.procs"; exec "$@"' \
		"$MEMORY_CGROUP" mpi_endings greedy 20000
	assert_eq "$(oom_kills)" 2
	assert_reason 'rank 1 was killed by signal 9'
}

@test "a preempted job leaves one experiment for each of its lives" {
	start_cluster_to_break --nodes 2 --conf PreemptType=preempt/partition_prio --conf PreemptMode=REQUEUE \
		--conf 'PartitionName=urgent Nodes=ALL PriorityTier=2'
	local mode jobs=()
	for mode in off mpi; do
		rm -f hanging
		submit --trace="$mode" -N 2 --requeue <<-'EOF'
			[ -z "$SLURM_RESTART_COUNT" ] || exec srun mpi_unruly plain 5
			srun mpi_endings hang 20000
		EOF
		wait_until test -e hanging
		jobs+=("$JOB")
	done
	bounded srun -p urgent -N 2 --exclusive true
	assert_eq "$(ending_of)" "$(ending_of "${jobs[0]}")"
	scancel "${jobs[0]}"
	wait_until test ! -e "$EXPERIMENT/raw"
	assert_survived
	assert_reason 'the job was preempted; rank'
	scontrol update "JobId=$JOB" StartTime=now
	wait_for_idle
	load_report "$EXPERIMENT.1"
	assert_eq "$(report '[.state, .job.restart_count]') $(count_calls MPI_Barrier)" '["complete",1] 20'
}

@test "a deadlock is named while the job runs and after it, with its cycle" {
	hang 3 --trace=summary -N 2 -n 3 <<<'srun mpi_stuck ring'
	assert_eq "$(jq -c '[.live[].deadlock]' show.json)" '[{"cycle":[0,1,2],"ranks":"0-2"}]'
	assert_contains "$(COLUMNS=300 strail show "$JOB")" "Ranks 0-2 are in MPI_Recv at $(site_of 'MPI_Recv('), having waited"
	cancel_and_report
	assert_eq "$(report '.runs | length') $(waits)" '1 [[0,"MPI_Recv",1],[1,"MPI_Recv",2],[2,"MPI_Recv",0]]'
	assert_contains "$(cat report.txt)" 'Deadlock: ranks 0-2 can only wait for each other, in the cycle 0 -> 1 -> 2 -> 0'
	assert_contains "$(cat report.txt)" 'for their own peers (0 for 1; 1 for 2; 2 for 0)'
}

@test "a collective names the members that have not arrived, also under mpirun" {
	hang 4 --trace=sample -n 4 <<<'mpirun.openmpi -n 4 mpi_stuck absent'
	cancel_and_report
	assert_eq "$(waits)" \
		'[[0,"MPI_Finalize","1-3","absent"],[1,"MPI_Barrier","2-3","absent"],[2,"MPI_Recv",1],[3,"MPI_Recv",1]]'
	assert_eq "$(report '.runs[0].deadlock')" '{"cycle":[1,2],"ranks":"0-3"}'
	assert_contains "$(cat report.txt)" 'for ranks 2-3 to arrive'
	assert_contains "$(cat report.txt)" "Ranks 2-3 ended in MPI_Recv at $(site_of 'MPI_Recv('), after waiting"
}

@test "Waitall, wildcards and polling loops say whom they may wait for" {
	hang 3 --trace=full -N 2 -n 4 <<<'srun mpi_stuck vague'
	cancel_and_report
	assert_eq "$(waits)" '[[0,"MPI_Waitall","1,3","candidates"],[1,"MPI_Recv",null,"any"],[2,"MPI_Test",3]]'
	assert_eq "$(report '[.runs[0] | .outside_mpi, .deadlock]')" '["3",null]'
	for part in 'for some of ranks 1,3' 'for any rank' "Rank 2 ended polling with MPI_Test at $(site_of 'MPI_Test(')" \
		'Rank 3 ended outside MPI'; do
		assert_contains "$(cat report.txt)" "$part"
	done
	check_trace 0 --partial
}

@test "a busy program that is killed is no deadlock" {
	submit --trace=summary -n 2 <<<'mpirun.openmpi -n 2 mpi_stuck busy'
	wait_until test -e ready.0 -a -e ready.1
	sleep 1.2
	cancel_and_report
	assert_eq "$(report '[.state, .runs[0].deadlock]')" '["partial",null]'
}

# assert_ends_with STATUS SCENARIO
assert_ends_with() {
	local untraced=0 traced=0
	bounded mpirun.openmpi -n 2 mpi_endings "$2" 1 </dev/null || untraced=$?
	trace full mpirun.openmpi -n 2 mpi_endings "$2" 20000 || traced=$?
	assert_eq "$untraced $traced" "$1 $1"
	assert_survived
}

@test "a killed rank ends mpirun with 137" {
	assert_ends_with 137 killed
	assert_reason 'rank 1 was killed by signal 9'
}

@test "a killed rank is the reason, and not a rank that MPI ends for the loss of it" {
	run ! trace summary mpirun.openmpi -n 2 mpi_endings disconnected
	EXPERIMENT=$(echo summary.*/*)
	load_report
	assert_reason 'rank 1 was killed by signal 9'
}

@test "MPI_Abort ends mpirun with its code" {
	assert_ends_with 7 aborted
	assert_reason 'rank 1 exited with status 7'
}

@test "a segfault ends mpirun with 139" {
	assert_ends_with 139 crashed
	assert_reason 'rank 1 was killed by signal 11'
}

@test "exit without MPI_Finalize ends mpirun with its status" {
	assert_ends_with 3 exited
	assert_reason 'rank 1 exited with status 3'
}

@test "a step's output, input and exit status are unchanged in every mode" {
	local mode
	for mode in "${MODES[@]}"; do
		run -42 --separate-stderr bounded srun --trace="$mode" sh -c 'cat; busy for 50; echo warning >&2; exit 42' <<<'a b'
		assert_eq "$output" 'a b'
		# srun's line about the status may overtake the task's output.
		# shellcheck disable=SC2154 # set by run
		assert_eq "$(grep -vm 1 '^srun: ' <<<"$stderr")" warning
	done
}

@test "a task that a signal ends is still ended by that signal" {
	# shellcheck disable=SC2016
	run -138 bounded srun --trace=full bash -c 'kill -USR1 $$'
}

@test "a job that reaches its time limit leaves a readable experiment, and ends as it does untraced" {
	# shellcheck disable=SC2034 # for scratch_leftovers
	local -x SLURM_CONF=$SLOW_CLUSTER/slurm.conf CLUSTER=$SLOW_CLUSTER
	wait_for_idle
	EXPERIMENT=$BATS_FILE_TMPDIR/full/strail-2
	assert_survived
	assert_reason 'the job reached its time limit; rank'
	assert_contains "$(ending_of 2)" JobState=TIMEOUT
	assert_eq "$(ending_of 2)" "$(ending_of 1)"
}
