#!/usr/bin/env bats
# Long and large jobs: the trace is limited in size, time and ranks, and the profile stays whole.
# lane: alone
# shellcheck disable=SC2016 # quoted variables are the job's
load helpers
load faults

teardown() {
	cancel_jobs
	undo_faults
}

# count_events KIND [RUN [LOCATION]]
count_events() {
	otf2-print ${3:+-L "$3"} "$EXPERIMENT/run-${2:-0}/traces.otf2" | grep -c "^$1 " || true
}

@test "at max_size a run goes on with the profile alone, and the report says from when" {
	local mode
	for mode in mpi full; do
		STRAIL_MAX_SIZE=1M trace_ranks "$mode" 1 mpi_limits flood 200000
		assert_eq "$(count_calls MPI_Sendrecv) $(report '.runs[0].messages | [.count, .unmatched]')" '200000 [200000,0]'
		assert_eq "$(grep -c 'reached max_size; the profile goes on' job.err)" 1
		assert_between "$(report '.runs[0].trace_end_s')" 0.001 "$(report '.runs[0].duration_s')"
		assert_contains "$(report '.losses[0].text')" 's on there is only the profile'
		# A call is 24 bytes, and the last buffer of 256 KiB is kept too.
		local traced
		traced=$(count_events MPI_RECV)
		assert_between "$traced" 53000 54614
		assert_between "$(report '.runs[0].lost_events')" $((3 * (200000 - traced) - 3)) $((3 * (200000 - traced) + 100))
		otf2-print -Werror --silent "$EXPERIMENT/run-0/traces.otf2"
		assert_eq "$(scratch_leftovers)" ''
	done
}

@test "max_size counts all ranks and steps of a job on a node, and each node by itself" {
	batch --trace=mpi --trace-set=max_size=3M -N 2 --ntasks-per-node=2 <<-'EOF'
		srun -N 1 -n 2 -w n1 mpi_limits flood 50000
		srun -N 1 -n 2 -w n1 mpi_limits flood 50000
		srun -N 1 -n 2 -w n2 mpi_limits flood 50000
	EOF
	assert_eq "$(manifest '[.runs[] | has("trace_end_s")]')" '[false,true,false]'
	assert_eq "$(grep -c 'has reached max_size' job.err)" 1
	assert_eq "$(scratch_leftovers)" ''
	[ ! -e "$EXPERIMENT/raw" ]
}

@test "where scratch is memory, a trace of any size takes under a megabyte of it" {
	[ "$(stat -f -c %T /dev/shm)" = tmpfs ] || skip "/dev/shm is not memory here"
	[ "$(stat -f -c %T .)" != tmpfs ] || skip "the tests' own directory is memory"
	local scratch
	scratch=$(mktemp -d -p /dev/shm)
	STRAIL_SCRATCH=$scratch trace mpi bash -c "mpirun.openmpi -n 1 mpi_limits flood 200000 && du -sk $scratch | cut -f 1"
	rmdir "$scratch"
	assert_between "$(cat job.out)" 256 1024
	assert_eq "$(manifest .state) $(count_events MPI_RECV)" 'complete 200000'
}

@test "start and duration trace only that window, and cut messages are no fault" {
	step --trace=full --trace-set=start=2s,duration=1s -N 2 mpi_limits pairs 350 10000
	load_report
	assert_eq "$(report '[.state, .runs[0].has_gaps, .runs[0].lost_events, .runs[0].messages.unmatched]')" '["complete",true,0,0]'
	assert_eq "$(count_calls MPI_Waitall)" 700
	otf2-print -Werror --silent "$EXPERIMENT/run-0/traces.otf2"
	local ticks_per_s first last
	ticks_per_s=$(otf2-print -G "$EXPERIMENT/run-0/traces.otf2" | sed -n 's/.*Ticks per Seconds: \([0-9]*\).*/\1/p')
	read -r first last < <(otf2-print -L 0 "$EXPERIMENT/run-0/traces.otf2" | awk -v rate="$ticks_per_s" '
		$1 == "PROGRAM_BEGIN" { begin = $3 }
		$1 == "MPI_ISEND" { last = ($3 - begin) / rate; if (!first) first = last }
		END { print first, last }')
	assert_between "$first" 1.999 2.5
	assert_between "$last" 2.5 3.001
}

@test "ranks traces only those ranks, and profiles the rest" {
	step --trace=mpi --trace-set=ranks=0,2-3,sample_rate=100 -N 2 -n 6 mpi_limits pairs 20 0
	load_report
	assert_eq "$(report '[.state, .runs[0].messages.count, .runs[0].messages.unmatched]')" '["complete",120,0]'
	assert_eq "$(for rank in 0 1 2 3 4 5; do count_events MPI_ISEND 0 "$rank"; done | xargs)" '20 0 20 20 0 0'
	otf2-print -Werror --silent "$EXPERIMENT/run-0/traces.otf2"
}

@test "under mpirun, ranks means MPI's ranks" {
	STRAIL_RANKS=1 trace_ranks mpi 2 mpi_limits pairs 20 0
	assert_eq "$(count_events MPI_ISEND 0 0) $(count_events MPI_ISEND 0 1)" '0 20'
}

@test "a bad list of ranks is refused" {
	local list
	for list in 3-1 1,,2 a 1- '1 2' 99999999999; do
		STRAIL_RANKS=$list run -2 strail run true
		assert_contains "$output" "'$list' is not a list of ranks"
	done
}

@test "over quota, a run goes on with the profile alone" {
	command -v strace >/dev/null || skip "needs strace"
	# No file system here has quotas, so strace gives the kernel's answer in their place.
	trace mpi strace -f -o /dev/null -e trace=pwrite64 -e inject=pwrite64:error=EDQUOT mpi_limits flood 20000
	load_report
	assert_eq "$(count_calls MPI_Sendrecv) $(report .state)" '20000 partial'
	assert_eq "$(grep -c 'Disk quota exceeded; the profile goes on' job.err)" 1
	assert_between "$(count_events MPI_RECV)" 10000 11000
}

@test "where scratch is memory, many programs in a script take a sixteenth of the job's limit" {
	[ "$(stat -f -c %T /dev/shm)" = tmpfs ] || skip "/dev/shm is not memory here"
	[ "$(stat -f -c %T .)" != tmpfs ] || skip "the tests' own directory is memory"
	local scratch
	scratch=$(mktemp -d -p /dev/shm)
	SLURM_MEM_PER_NODE=16 STRAIL_SCRATCH=$scratch trace mpi bash -c \
		"for _ in {1..12}; do mpi_limits flood 10; done; du -sk $scratch | cut -f 1"
	rmdir "$scratch"
	# A mebibyte of maps, and each process's description.
	assert_between "$(cat job.out)" 512 $((1024 + 12 * 64))
	load_report
	assert_eq "$(report '[.state, ([.runs[].messages.count] | add)]')" '["complete",120]'
}

@test "where scratch is memory, they take no more than 4 MiB a CPU of a large limit" {
	[ "$(stat -f -c %T .)" != tmpfs ] || skip "the tests' own directory is memory"
	mount_small tmpfs 64M "$BATS_TEST_TMPDIR/scratch"
	OMPI_MCA_ess_singleton_isolated=1 SLURM_CPUS_ON_NODE=1 SLURM_MEM_PER_CPU=4000 trace mpi bash -c \
		'for _ in {1..16}; do mpi_limits flood 10; done; ls "$_STRAIL_STAGE"/*.map | wc -l'
	assert_eq "$(cat job.out) $(manifest '[.state, (.runs | length)]')" '14 ["complete",16]'
}

@test "strail's sparse memory refuses huge pages, however many threads there are" {
	[ -d /sys/kernel/mm/transparent_hugepage ] || skip 'the kernel has no huge pages'
	# Prints the KiB of private, writable memory that may get them.
	cat >open_to_huge.py <<-'EOF'
		import re, threading, time
		done = threading.Barrier(9)
		def work():
		    while time.thread_time() < 0.03:
		        pass
		    done.wait(60)
		    done.wait(60)
		for _ in range(8):
		    threading.Thread(target=work).start()
		done.wait(60)
		areas = re.findall(r"rw-p \S+ 00:00 0 *\nSize: +(\d+).*?VmFlags:(.*?)\n", open("/proc/self/smaps").read(), re.S)
		print(sum(int(size) for size, flags in areas if " nh" not in flags))
		done.wait(60)
	EOF
	export MALLOC_ARENA_MAX=1
	trace full /usr/bin/python3 open_to_huge.py
	assert_between "$(sqlite3 -readonly "$EXPERIMENT/run-0/profile.sqlite" 'SELECT count(*) FROM location')" 5 9
	assert_between "$(<job.out) - $(/usr/bin/python3 open_to_huge.py)" -512 512
}

# Moves to a directory in memory, and sets NEARLY_ALL to the MiB that leave `mpi_limits grow` 5 of its cgroup's 256.
enter_tight_memory() {
	local own_mib
	make_memory_cgroup 256M
	mount_small tmpfs 64M memory
	mount_small tmpfs 64M "$BATS_TEST_TMPDIR/scratch"
	cd memory || return
	# Without a daemon of its own, the program is alone in the cgroup.
	export OMPI_MCA_ess_singleton_isolated=1
	bounded sh -c "$(confined mpi_limits grow 1 0 1)"
	own_mib=$(($(cat "$MEMORY_CGROUP"/memory.{max_usage_in_bytes,peak} 2>/dev/null | head -n 1) >> 20))
	NEARLY_ALL=$((256 - 5 - own_mib))
}

# without_disk COMMAND...: the command that runs it with /var/tmp in memory
without_disk() {
	printf '%q ' unshare -m sh -c 'mount -t tmpfs tmpfs /var/tmp && exec "$@"' sh "$@"
}

@test "with scratch in memory, a program can take nearly all of its limit at once after much tracing" {
	enter_tight_memory
	[ "$(stat -f -c %T /var/tmp)" != tmpfs ] && [ "$(stat -f -c %T ..)" != tmpfs ] || skip 'needs disks'
	local directory
	# 12 MiB of events, with the experiment in memory and on a disk.
	for directory in . ..; do
		cd "$directory"
		trace mpi sh -c 'echo "${_STRAIL_STAGE##*/}"; '"$(confined mpi_limits grow 500000 "$NEARLY_ALL" 1000)"
		assert_eq "$(oom_kills) $(manifest '[.state, .losses]')" '0 ["complete",[]]'
		assert_between "$(du -k "$EXPERIMENT/run-0/traces/0.evt" | cut -f 1)" 12000 64000
		[ ! -e "/var/tmp/$(<job.out).spill" ]
	done
}

@test "a node without a disk holds 2 MiB of a trace, and the program can still take the rest at once" {
	enter_tight_memory
	trace mpi sh -c "$(without_disk sh -c "$(confined mpi_limits grow 500000 "$NEARLY_ALL" 1000)")"
	load_report
	assert_eq "$(oom_kills) $(count_calls MPI_Sendrecv) $(report '.losses | length')" '0 501000 1'
	assert_contains "$(report '.losses[0].text')" "only the profile, as the trace could not go on: it was held in the job's memory"
	assert_between "$(count_events MPI_RECV)" 98000 99000
}

@test "a trace in memory stops once the job is near its limit, and page cache does not count" {
	enter_tight_memory
	trace mpi sh -c "$(without_disk sh -c "$(confined mpi_limits grow 1 "$NEARLY_ALL" 500000)")"
	load_report
	assert_eq "$(oom_kills) $(count_calls MPI_Sendrecv) $(grep -c 'no room for more of its trace' job.err)" '0 500001 1'
	assert_between "$(count_events MPI_RECV)" 10000 11000

	[ "$(stat -f -c %T ..)" != tmpfs ] || skip "the tests' own directory is memory"
	truncate -s 300M ../holes
	trace mpi sh -c "$(without_disk sh -c "$(confined sh -c 'cat ../holes >/dev/null; mpi_limits flood 50000')")"
	assert_eq "$(manifest .state)" complete
}
