#!/usr/bin/env bats
# Logs on their way from scratch to the result: damage is noticed, a kill is none, and a fault that passes loses nothing.
# shellcheck disable=SC2016 # quoted variables are the job's
load helpers

ROUNDS=15000

# Keeps the stage of two ranks that have one full buffer each, and a part of the next.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	TMPDIR=$PWD XDG_STATE_HOME=$PWD bounded strail run --trace=mpi --trace-dir="$PWD" -- sh -c \
		"mpirun.openmpi -n 2 mpi_limits flood $ROUNDS"' && mkdir recorded &&
		cp "$_STRAIL_STAGE"/*-*.* recorded && { cp "$_STRAIL_EXPERIMENT"/raw/*.spill/*-*.* recorded || true; }'
}

# stage NODE RANK...: gives EXPERIMENT, whose job ended long ago, a stage with these recorded ranks. Sets STAGE.
stage() {
	local rank facts
	EXPERIMENT=$PWD/strail-1 STAGE=$PWD/strail-1.0.$1.0123456789abcdef
	mkdir -p "$EXPERIMENT/raw" "$STAGE"
	jq '{format, job_id: "1", job: {end_time: 1}}' "$BATS_FILE_TMPDIR"/strail-*/experiment.json >"$EXPERIMENT/experiment.json"
	printf '%s\n0\n\n%s' "$1" "$STAGE" >"$EXPERIMENT/raw/${STAGE##*/}.pending"
	touch -d '1 hour ago' "$EXPERIMENT"/raw/{ended,*}
	for rank in "${@:2}"; do
		facts=$(grep -laP "mpi_rank\x00$rank\x00" "$BATS_FILE_TMPDIR"/recorded/*.facts)
		cp "${facts%facts}"* "$STAGE"
	done
}

start_afresh() {
	rm -rf strail-1*
	stage n1 0 1
}

# first SUFFIX [DIRECTORY]: a file of the stage
first() {
	local files=("${2:-$STAGE}"/*"$1")
	echo "${files[0]}"
}

collect() {
	"$BUILD/lib/strail/strail-node" collect "$EXPERIMENT" "$STAGE" "$1" 0
}

# fails_with_fault PATH CALLS FAULT COMMAND...: runs the command while these system calls fail on that path.
fails_with_fault() {
	command -v strace >/dev/null || skip 'needs strace'
	run ! bounded strace -f -o /dev/null -P "$1" -e inject="$2:$3" "${@:4}"
}

assert_one_whole_run() {
	load_report
	assert_eq "$(report '[.state, (.runs | length), .runs[0].ranks_recorded]') $(count_calls MPI_Sendrecv)" \
		"[\"complete\",1,2] $((2 * ROUNDS))"
	assert_eq "$(otf2-print "$EXPERIMENT/run-0/traces.otf2" | grep -c '^MPI_RECV ')" $((2 * ROUNDS))
	[ ! -e "$EXPERIMENT/raw" ]
	[ ! -e "$STAGE" ]
}

# flip FILE OFFSET: changes a bit that leaves most numbers plausible.
flip() {
	local byte
	byte=$(od -An -tu1 -j "$2" -N 1 "$1")
	printf '%b' "\\$(printf %03o $((byte ^ 1)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

assert_damage_noticed() {
	load_report
	assert_eq "$(report .state)" partial
	assert_contains "$(report '.losses[].text')" damaged
}

@test "a changed bit in the description, the last buffer or the tree of a real log is a loss" {
	local buffer=8192 second_node=$((8192 + 256 * 1024 + 56)) place
	start_afresh
	flip "$(first .facts)" "$(grep -abo 15000 "$(first .facts)" | head -n 1 | cut -d: -f1)"
	assert_damage_noticed
	# An event, an address and a count.
	for place in $((buffer + 805)) "$second_node" $((second_node + 24)); do
		start_afresh
		flip "$(first .0.map)" "$place"
		assert_damage_noticed
	done
}

@test "after a kill, a changed bit in the last event, a count or the header is a loss" {
	local words place
	trace mpi bash -c 'mpi_stepped & until [[ $(<"/proc/$!/stat") == *") T "* ]]; do sleep 0.01; done
		kill -9 $!; wait; mkdir killed && cp "$_STRAIL_STAGE/$!"-* killed'
	load_report
	assert_eq "$(report '[.losses[].text | select(contains("damaged"))]')" '[]'
	words=$(od -An -tu8 -j 64 -N 8 killed/*.0.map)
	for place in $((8192 + 8 * words - 3)) $((8192 + 256 * 1024 + 56 + 24)) 32; do
		rm -rf strail-1*
		stage n1
		cp killed/* "$STAGE"
		flip "$(first .0.map)" "$place"
		assert_damage_noticed
	done
}

@test "a log is whole after each instruction of calls, polls, regions, writes and a full buffer" {
	local steps checked
	trace full log_stepper mpi_stepped
	read -r steps checked <job.out
	((checked > 1000 && steps > checked))
}

@test "a kill at any instant is no damage" {
	step --trace=full -n 4 sh -c 'exec log_churn killed $((20000 + SLURM_PROCID * 7001))' || true
	assert_eq "$(manifest '[.runs[0].ranks_recorded, .losses]')" '[4,[]]'
}

@test "a kill just as a team's last record is completed is no damage" {
	OMP_WAIT_POLICY=active trace full log_stepper --kill log_churn teams
	assert_eq "$(manifest .losses)" '[]'
}

@test "threads that run through an exit, and calls after it, are no damage and are recorded" {
	step --trace=full -n 4 log_churn exits
	load_report
	assert_eq "$(report .state) $(count_calls fsync)" 'complete 4'
}

@test "a handler and a coroutine on stacks of their own, in the middle of a call, are no damage" {
	trace_ranks full 1 mpi_unruly interrupted 5
	# The handler's barriers are part of the call that it interrupts.
	assert_eq "$(report '[.state, .losses]') $(count_calls MPI_Barrier)" '["complete",[]] 10'
	check_trace
}

@test "a handler that jumps out of the writing of a buffer is no damage" {
	command -v strace >/dev/null || skip 'needs strace'
	trace full strace -o /dev/null -e inject=pwrite64:signal=USR1:when=1 log_churn jumps
	load_report
	assert_eq "$(report '[.state, .losses]') $(count_calls fsync -1)" '["complete",[]] 1'
}

@test "staged logs that cannot be read stay in scratch for the next merge" {
	local fault
	for fault in .facts:openat .facts:read .0.map:openat .0.map:mmap .0.events:openat .0.events:read :getdents64 :%%stat; do
		start_afresh
		local path=$STAGE
		[ -z "${fault%:*}" ] || path=$(first "${fault%:*}")
		fails_with_fault "$path" "${fault#*:}" error=EIO "$BUILD/lib/strail/strail-node" collect "$EXPERIMENT" "$STAGE" n1 0
		[ -e "$path" ]
		assert_contains "$output" "cannot read $path"
		collect n1
		assert_one_whole_run
	done
}

@test "collected logs that cannot be read stay for the next merge" {
	local fault
	for fault in openat:1+ read:1+ read:2+ openat:2; do
		start_afresh
		collect n1
		fails_with_fault "$(first .log "$EXPERIMENT/raw")" "${fault%:*}" "error=EIO:when=${fault#*:}" strail merge "$EXPERIMENT"
		assert_one_whole_run
	done
}

@test "a log that is collected twice makes one run" {
	start_afresh
	collect n1
	# As if collecting had been killed before it removed anything, on a node that this host cannot reach.
	stage n1 0 1
	mv "$STAGE" away
	load_report
	assert_eq "$(report '[.state, .runs[0].ranks_recorded]')" '["partial",2]'
	mv away "$STAGE"
	assert_one_whole_run
}

@test "collecting is content if a merge has done all the work by the time that it takes its lock" {
	command -v strace >/dev/null || skip 'needs strace'
	start_afresh
	bounded strace -o calls -e trace=/symlink -e inject=/symlink:delay_enter=1s:when=1 \
		"$BUILD/lib/strail/strail-node" collect "$EXPERIMENT" "$STAGE" n1 0 &
	local late=$!
	wait_until grep -qs symlink calls
	bounded strail merge "$EXPERIMENT"
	wait "$late"
	assert_one_whole_run
}

@test "a late rank joins its run though the merge that takes it in is killed" {
	stage n1 0
	collect n1
	stage n2 1
	mv "$STAGE" away
	load_report
	assert_eq "$(report '[.state, .runs[0].ranks_recorded]')" '["partial",1]'
	mv away "$STAGE"
	# Killed before it removes a log. With the old manifest back, that is just after the run's new directory appeared.
	cp "$EXPERIMENT/experiment.json" before.json
	fails_with_fault "$(first .log "$EXPERIMENT/raw")" /unlink error=EIO:signal=KILL strail merge "$EXPERIMENT"
	cp before.json "$EXPERIMENT/experiment.json"
	assert_eq "$(manifest '.runs[0].ranks_recorded') $(grep -c . "$EXPERIMENT/run-0/sources")" '1 2'
	assert_one_whole_run
}

@test "a report in the middle of a step of MPI and other tasks does not make the others lack ranks" {
	batch --trace=mpi -N 2 --ntasks-per-node=1 <<-'EOF'
		ln -s "$PROGRAMS/mpich/mpi_kernels" .
		printf '%s\n' '0 ./mpi_kernels allreduce 50' '1 cat gate' >tasks
		mkfifo gate
		srun --mpi=none --multi-prog tasks &
		until ls "$_STRAIL_EXPERIMENT"/raw/n1@*.log && ! ls "$_STRAIL_EXPERIMENT"/raw/*.0.n1.*.pending; do sleep 0.05; done
		strail merge "$SLURM_JOB_ID"
		echo >gate
		wait
	EOF
	load_report
	assert_eq "$(report '[.state, [.runs[] | [.ranks, .ranks_recorded]]]')" '["complete",[[1,1],[1,1]]]'
}

@test "a job that gives a node back goes on being recorded" {
	batch --trace=mpi -N 2 --ntasks-per-node=1 <<-'EOF'
		srun mpi_limits flood 10
		scontrol update job "$SLURM_JOB_ID" NodeList=n1 || exit
		. "slurm_job_${SLURM_JOB_ID}_resize.sh"
		until [ "$(sinfo -h -n n2 -o %T)" = idle ]; do sleep 0.05; done
		jq -c '.job | has("end_time")' "$_STRAIL_EXPERIMENT/experiment.json"
		srun -N 1 -n 1 mpi_limits flood 20
	EOF
	load_report
	assert_eq "$(tail -n 1 job.out) $(report '[.state, [.runs[].messages.count]]')" 'false ["complete",[20,20]]'
	assert_eq "$(manifest .job.state)$(scratch_leftovers)" COMPLETED
}

@test "ranks without a log share their empty files, and a world that lacks too many is refused" {
	stage n1 0
	printf 'mpi_size\0%s\0' 200 >>"$(first .facts)"
	load_report
	assert_eq "$(report '.runs[0] | [.ranks, .ranks_recorded]')" '[200,1]'
	assert_eq "$(stat -c %i "$EXPERIMENT"/run-0/traces/* | sort -u | wc -l)" 4
	otf2-print -Werror --silent "$EXPERIMENT/run-0/traces.otf2"

	rm -r strail-1
	stage n1 0
	printf 'mpi_size\0%s\0' 16000000 >>"$(first .facts)"
	bounded strail merge "$EXPERIMENT" || true
	assert_contains "$(manifest '.losses[].text')" 'only 1 of 16000000 ranks of mpi_limits left a log'
	[ -e "$(first .log "$EXPERIMENT/raw")" ]
}
