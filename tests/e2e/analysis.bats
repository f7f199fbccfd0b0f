#!/usr/bin/env bats
# `strail analyze` and its engine, on reference archives and generated traces.
load helpers
load shared_runs
load analysis
load faults

setup_file() {
	export TRACES=$BATS_FILE_TMPDIR
	generate_trace "$TRACES/hybrid" --events=200000 --ranks=5 --threads=2 --ranks-per-node=2 --clock-offset-us=40
	generate_trace "$TRACES/small" --events=3000 --ranks=3
}

teardown() {
	cancel_jobs
	undo_faults
}

digest() {
	sqlite3 -readonly "$ANALYSIS" .dump | sort | sha1sum
}

# Prints the figures of a report that are further from Scalasca's than they may be.
# shellcheck disable=SC2016
DISAGREEMENTS='.runs[0] as $own | ($own.functions | group_by(.name)) as $functions | $theirs[0] |
	def leading($key): (add * 0.05) as $least | to_entries[] | select(.value >= $least and .value > 0) | .key as $name |
		[$key, $name, .value, ([$functions[][] | select(.name == $name)[$key]] | add // 0), 0.05 * .value];
	(.waits | to_entries[] | ["waits", .key, .value, $own.waits[.key] // 0, ([0.01 * .value, 50e-6] | max)]),
	(.critical_path_by_function_s | leading("critical_path_s")), (.delay_cost_by_function_s | leading("delay_cost_s")) |
	select((.[2] - .[3] | fabs) > .[4]) | "\($archive): \(.[0]) of \(.[1]) is \(.[3]), not \(.[2])"'

@test "waits, the critical path and delay costs agree with Scalasca's" {
	need_references
	local file count=0
	for file in "$REFERENCES"/*/scalasca.json; do
		strail report --json --no-clock-repair "${file%/*}" >report.json
		report --slurpfile theirs "$file" --arg archive "$(basename "${file%/*}")" "$DISAGREEMENTS" >>disagreements
		count=$((count + 1))
	done
	assert_between "$count" 8 1000
	assert_eq "$(cat disagreements)" ''
}

@test "the laws of the analysis hold for every pattern" {
	local pattern seed=0
	for pattern in halo pingpong allreduce alltoall pipeline mixed; do
		seed=$((seed + 1))
		generate_trace "$pattern" --pattern="$pattern" --seed="$seed" --events=20000 --ranks=$((2 + seed * 5 % 7)) \
			--threads=$((1 + seed % 3)) --slow-rank=$((seed % 4))
		analyse "$pattern"
		assert_laws
		assert_no_flaws
		assert_eq "$(fact unmatched_messages) $(fact clock_violations)" '0 0'
		assert_near "$(fact critical_path_s)" "$(fact duration_s)" 0.01
		assert_between "$(total delay_cost)" 1e-3 1000
	done
}

@test "threads, a tiny memory and any number of tasks give the same result" {
	analyse --threads=1 "$TRACES/hybrid"
	assert_eq "$(fact clock_repaired)" 1
	local expected launcher
	expected=$(digest)
	analyse --threads=2 "$TRACES/hybrid"
	assert_eq "$(digest)" "$expected"
	TMPDIR=$PWD/gone analyse --memory=1M "$TRACES/hybrid"
	assert_eq "$(digest)" "$expected"
	for launcher in 'srun -n1' 'srun -N1 -c2 -n2' 'srun -N2 -n7' 'mpirun.openmpi -n 3'; do
		LAUNCHER=$launcher analyse --memory=2M "$TRACES/hybrid" >said
		assert_contains "$(cat said)" "by ${launcher: -1} task"
		assert_eq "$(wc -l <said) $(digest) $(ls "${ANALYSIS%/*}")" "1 $expected analysis.sqlite"
	done
}

@test "after the repair of skewed clocks no message goes backwards, and the waits are near the true ones" {
	local offset kinds="metric IN ('late_sender', 'wait_at_nxn', 'wait_at_barrier', 'late_broadcast')" truth
	generate_trace true --events=40000 --ranks=6 --ranks-per-node=2
	analyse true
	truth=$(analysis "SELECT total(value) FROM cell WHERE $kinds")
	for offset in 30 -700 2000000; do
		generate_trace "off$offset" --events=40000 --ranks=6 --ranks-per-node=2 --clock-offset-us="$offset"
		analyse --no-clock-repair "off$offset"
		assert_contains "$(analysis 'SELECT text FROM flaw')" 'the clocks were not repaired'
		analyse "off$offset"
		assert_eq "$(fact clock_repaired)" 1
		assert_near "$(analysis "SELECT total(value) FROM cell WHERE $kinds")" "$truth" 0.1
		assert_no_flaws
		assert_laws
	done
}

@test "4,096 ranks need fewer than 1,024 open files, and their many paths get the same costs from any crew" {
	generate_trace wide --ranks=4096 --events=300000
	ulimit -n 1024
	analyse --memory=8M wide
	assert_eq "$(analysis 'SELECT count(*) FROM location') $(fact unmatched_messages)" '4096 0'
	assert_no_flaws
	local expected
	expected=$(digest)
	LAUNCHER='srun -N2 -n3' analyse wide
	assert_eq "$(digest)" "$expected"
}

# Just too few nodes for minor delays, and too many for a worker to keep a charge for each node and path that waits.
@test "delay costs reach every path that waits, also past those that a worker has room for" {
	generate_trace middling --ranks=640 --events=365000
	analyse --threads=1 middling
	assert_eq "$(analysis "SELECT path FROM cell WHERE metric IN ('late_sender', 'late_broadcast', 'wait_at_barrier', 'wait_at_nxn')
		EXCEPT SELECT wait_path FROM delay")" ''
	local expected
	expected=$(digest)
	analyse --threads=2 middling
	assert_eq "$(digest)" "$expected"
}

@test "a report uses what analyze has stored, with and without repair" {
	analyse --no-clock-repair "$TRACES/hybrid"
	assert_eq "$(strail report --json --no-clock-repair "$TRACES/hybrid" | jq -r '.runs[0].analysis')" "$ANALYSIS"
	run -0 strail analyze "$TRACES/hybrid"
	assert_contains "$output" 'run-0: analysed in '
	ANALYSIS=${output##* }
	local inode
	inode=$(stat -c %i "$ANALYSIS")
	run -0 strail analyze "$TRACES/hybrid"
	assert_contains "$output" 'run-0: analysed already'
	load_report "$TRACES/hybrid"
	assert_eq "$(report '.runs[0] | [.analysis, .clock_repair.repaired]')" "[\"$ANALYSIS\",true]"
	assert_eq "$(stat -c %i "$ANALYSIS")" "$inode"
}

@test "a stored analysis is made anew once any file of the archive has changed, but not for a copy" {
	cp -r "$TRACES/small" own
	analyse own
	local file
	for file in traces/1.evt traces/2.def traces.def; do
		touch -d '1 hour ago' "own/$file"
		assert_contains "$(strail analyze own)" 'analysed in '
	done
	mv own first && cp -r first own
	assert_contains "$(strail analyze own)" 'analysed already'
	truncate -s 500 own/traces/1.evt
	assert_one_message 1 'traces/1.evt is truncated' strail report own
	rm own/traces/1.evt
	assert_one_message 1 'traces/1.evt: No such file' strail analyze own
}

@test "in a traced job its tasks finish the merge, analyse each trace, and are no run themselves" {
	batch --trace=mpi -N2 -n3 <<-'EOF'
		srun mpi_blocking ring
		srun --trace=summary mpi_blocking ring
		srun mpi_blocking ring
		srun strail analyze >said && srun -n2 bash -c 'strail analyze --no-clock-repair run-0; true' >>said
	EOF
	assert_eq "$(cut -d' ' -f1,2,7,8 said | xargs)" 'run-0: analysed 3 tasks run-2: analysed 3 tasks run-0: analysed 2 tasks'
	assert_eq "$(manifest '[.runs[] | select(.mpi_library)] | length') $(manifest '.losses')" '3 []'
	assert_eq "$(cd "$EXPERIMENT" && echo run-*/analysis*)" \
		'run-0/analysis-unrepaired.sqlite run-0/analysis.sqlite run-2/analysis.sqlite'
	run -1 strail analyze "$JOB/run-1"
	assert_contains "$output" 'has no trace to analyse. Record with --trace=mpi'
	strail rm "$JOB"
}

# assert_one_message STATUS PART COMMAND...
assert_one_message() {
	run "-$1" bounded "${@:3}"
	assert_eq "$(grep -c '^strail' <<<"$output")" 1
	assert_contains "$output" "$2"
}

@test "a wrong call, a wrong --mpi or a failing task ends all tasks with one message" {
	cp -r "$TRACES/small" cut && truncate -s 500 cut/traces/2.evt
	assert_one_message 1 'traces/2.evt is truncated' srun -n3 strail analyze cut
	assert_one_message 1 nowhere srun -n3 strail analyze nowhere
	assert_one_message 2 "--memory: 'lots' is not a valid size" srun -n3 strail analyze --memory=lots cut
	assert_one_message 2 '--threads must be 1 or more' strail analyze --threads=0 cut
	assert_one_message 1 "Use 'srun --mpi=pmix'" srun -n3 --mpi=none strail analyze cut
	assert_eq "$(find "$XDG_CACHE_HOME" -type f)" ''
}

@test "a file that the system fails to read is neither called damaged nor left out" {
	command -v strace >/dev/null || skip 'needs strace'
	local file fault
	/usr/bin/python3 "$BATS_TEST_DIRNAME/flawed_trace.py" own uncounted
	for file in traces.def traces/1.evt; do
		# The first opening is strail's own look at the file's end, and the second is libotf2's.
		for fault in openat:when=1 openat:when=2 read:when=1; do
			assert_one_message 1 'strail: cannot ' strace -f -o calls -P "$PWD/own/$file" \
				-e "inject=$fault:error=EIO" strail analyze --threads=1 "$PWD/own"
		done
	done
	truncate -s 40 own/traces/1.evt
	assert_one_message 1 'traces/1.evt is truncated' strail analyze own
	rm own/traces/1.evt
	strail analyze own
}

# Sets TASK to a task of the step that has mapped a table, and stops it.
stop_task_with_tables() {
	for TASK in $(pgrep -x strail-mpi); do
		grep -qsF "$PWD/tables/" "/proc/$TASK/maps" && kill -STOP "$TASK" && return
	done
	return 1
}

# start_long SRUN_OPTION...: sets SRUN, and stops TASK once it has tables on disk.
start_long() {
	mkdir -p tables
	[ -d long ] || generate_trace long --events=8000000 --ranks=2 --pattern=halo
	bounded srun -n2 "$@" strail analyze --memory=1M --scratch="$PWD/tables" long &
	SRUN=$!
	wait_until stop_task_with_tables
}

@test "tasks that are killed or cancelled leave no tables, and take the others along" {
	start_long -N1
	kill -KILL "$TASK"
	wait "$SRUN" || echo "$?" >status
	assert_between "$(cat status)" 1 255
	[ "$(cat status)" -ne 124 ]
	assert_eq "$(ls -A tables)" ''
	mkdir tables/{old,new}.strail-tables && touch -d '11 minutes ago' tables/old.strail-tables
	start_long -N2
	cancel_jobs
	wait "$SRUN" || true
	assert_eq "$(ls -A tables) $(find "$XDG_CACHE_HOME" -type f)" 'new.strail-tables '
}

@test "a scratch that is missing, read-only or full is named" {
	assert_one_message 1 'cannot write in nowhere, which --scratch names: No such' strail analyze --scratch=nowhere "$TRACES/small"
	unshare --mount true || skip 'needs mount namespaces'
	mkdir tiny
	# shellcheck disable=SC2016
	local inside='mount -t tmpfs -o "$0" none tiny && exec "$@"' command=(strail analyze --memory=1M --scratch=tiny "$TRACES/hybrid")
	assert_one_message 1 'Read-only file system' unshare --mount sh -c "$inside" ro "${command[@]}"
	assert_one_message 1 'in tiny: No space left on device' unshare --mount sh -c "$inside" size=256k "${command[@]}"
	assert_one_message 1 'No space left on device' unshare --mount sh -c "$inside" size=256k mpirun.openmpi -n 2 "${command[@]}"
}

need_disk() {
	[ "$(stat -f -c %T .)" != tmpfs ] || skip 'needs a directory on a disk'
}

@test "by default the analysis keeps within its cgroup's memory" {
	need_disk
	generate_trace large --events=8000000 --ranks=8
	make_memory_cgroup 56M
	run -0 bounded sh -c "$(confined strail analyze --threads=2 --scratch=. large/traces.otf2)"
	assert_eq "$(oom_kills)" 0
}

@test "tables that a cgroup has no room for stay out of a TMPDIR in memory" {
	need_disk
	generate_trace large --events=8000000 --ranks=8
	make_memory_cgroup 56M
	mount_small tmpfs 1G memory
	run -0 bounded sh -c "$(confined env TMPDIR=memory strail analyze --threads=2 large/traces.otf2)"
	assert_eq "$(oom_kills)" 0
}

@test "tasks that cannot share their tables, as on several nodes, still share their cgroup's memory" {
	need_disk
	unshare --pid --fork true || skip 'needs process namespaces'
	generate_trace large --events=24000000 --ranks=8
	make_memory_cgroup 140M
	run -0 bounded mpirun.openmpi -n 4 --oversubscribe --mca btl self,tcp \
		sh -c "$(confined unshare --pid --fork strail analyze --threads=1 --scratch=. large/traces.otf2)"
	assert_eq "$(oom_kills)" 0
}

@test "in a tight cgroup the tables of many ranks are not read over and over" {
	need_disk
	generate_trace wide --events=8000000 --ranks=512
	make_memory_cgroup 56M
	run -0 bounded sh -c "$(confined strail analyze --threads=2 --scratch=. wide/traces.otf2) >analysis.out &&
		sed -n 's/^read_bytes: //p' /proc/\$\$/io"
	((output)) || skip 'needs a file system whose reads are counted'
	assert_between "$((output / $(du -sb wide | cut -f 1)))" 0 7
}
