#!/usr/bin/env bats
# Every shape of job gives its runs.
# shellcheck disable=SC2016,SC2030,SC2031 # quoted variables are the job's, and each test sets its own
# lane: waiting
load helpers
load users

teardown() {
	cancel_jobs
	stop_site
}

# The state, and for each run how many of its ranks were recorded.
outcome() {
	manifest '.losses[].text, .runs[].reason // empty' >&2
	manifest '[.state, (.runs[] | "\(.ranks_recorded)/\(.ranks)")] | join(" ")'
}

# Writes app.c, whose barrier is called from the function APP.
write_app() {
	cat >app.c <<-'EOF'
		#include <mpi.h>
		void APP(void) { MPI_Barrier(MPI_COMM_WORLD); }
		int main(void) { MPI_Init(0, 0); APP(); return MPI_Finalize(); }
	EOF
}

# callers RUN: which of the functions named version_* the run's report has
callers() {
	strail report --tree --threshold=0 --wide "$EXPERIMENT/run-$1" | grep -o 'version_[a-z]*' | sort -u | xargs
}

@test "an array's id gives a row for each task, and a task's name its report" {
	submit --trace=summary --array=2,9,10 -n2 -o 'job.%a.out' <<-'EOF'
		srun mpi_blocking ring
		[ "$SLURM_ARRAY_TASK_ID" != 9 ] || { srun -n1 sleep 0; exit 3; }
	EOF
	wait_for_idle
	load_report "$JOB"
	assert_eq "$(report '[.job_id, .state, (.tasks[] | .name, .run_count, .ranks, .job.exit_code)] | join(" ")')" \
		"$JOB complete ${JOB}_2 1 2 0 ${JOB}_9 2 2 3 ${JOB}_10 1 2 0"
	run -0 strail report "$JOB"
	assert_eq "${lines[0]}" "Array $JOB: 3 tasks"
	assert_eq "$(awk '$1 ~ /^[0-9]+_/ { print $1, $2 }' <<<"$output" | xargs)" "${JOB}_2 1 ${JOB}_9 2 ${JOB}_10 1"
	assert_contains "$output" 'failed with exit status 3'
	assert_eq "$(XDG_STATE_HOME=$PWD/none strail show "$JOB")" "$output"
	load_report "${JOB}_10"
	assert_eq "$(report '[.job.array_task_id, .runs[].messages.count]')" '["10",6]'
}

@test "a heterogeneous job lists all its nodes, and its steps are runs whichever components they span" {
	batch --trace=summary -n1 -w n1 : -n2 -w n2 <<-'EOF'
		srun --mpi=none --het-group=0 busy for 1
		srun --mpi=none --het-group=1 busy for 1
		srun --mpi=none --het-group=0,1 busy for 1
	EOF
	assert_eq "$(manifest '.job | [.nodes, .node_count, .cpus]')" '["n[1-2]",2,3]'
	assert_eq "$(outcome)" 'complete 1/1 2/2 3/3'
	assert_eq "$(manifest '[.runs[2].hosts[] | .node, .ranks[].rank]')" '["n1",0,"n2",1,2]'
	assert_eq "$(echo strail-*)$(scratch_leftovers)" "strail-$JOB"
}

@test "an MPI world that spans the components of a heterogeneous job is one run" {
	# Under PMIx, Slurm 22.05 hangs about one such step in seven, traced or not.
	local program="--mpi=pmi2 $PROGRAMS/mpich/mpi_blocking ring"
	UCX_TLS=self,sm UCX_NET_DEVICES=lo LIMIT_S=60 batch --trace=mpi -n1 -w n1 : -n2 -w n2 <<<"srun $program : $program"
	assert_eq "$(outcome)" 'complete 3/3'
	check_trace
}

@test "show looks into every component of a running heterogeneous job" {
	local program="--mpi=pmi2 $PROGRAMS/mpich/mpi_stuck ring"
	UCX_TLS=self,sm UCX_NET_DEVICES=lo submit --trace=summary -n1 -w n1 : -n2 -w n2 \
		<<<"srun $program : $program"
	wait_until test -e ready.0 -a -e ready.1 -a -e ready.2
	sleep 1.6
	bounded strail show --json "$JOB" >show.json 2>show.err
	assert_eq "$(cat show.err)$(jq -c '[.live[] | .ranks_recorded, (.stuck[] | .call, .peer)]' show.json)" \
		'[3,"MPI_Recv",1,"MPI_Recv",2,"MPI_Recv",0]'
}

@test "concurrent steps stay apart" {
	batch --trace=mpi -N2 -n4 --ntasks-per-node=2 <<-'EOF'
		for name in a b; do
			srun --exact -N2 -n2 sh -c "touch $name; until [ -e a -a -e b ]; do sleep 0.05; done; exec mpi_blocking ring" &
		done
		wait
	EOF
	load_report
	assert_eq "$(report '[.state, ([.runs[].step] | sort), .runs[].messages.count]')" '["complete",["0","1"],6,6]'
}

@test "200 steps are 200 runs, in their order" {
	LIMIT_S=400 batch --trace=summary <<<'for i in {0..199}; do srun --overlap --mpi=none true "$i"; done'
	assert_eq "$(manifest '[.state, [.runs[].command[1] | tonumber] == [range(200)]]')" '["complete",true]'
	assert_eq "$(scratch_leftovers)" ''
	assert_contains "$(strail report "$JOB")" '200 runs'
}

@test "with --chdir and --export=NONE the experiment is in the submit directory" {
	mkdir elsewhere
	submit --trace=summary --chdir=elsewhere --export=NONE <<<". $CLUSTER/env; srun --export=ALL --chdir=/ $PROGRAMS/busy for 1"
	wait_for_idle
	assert_eq "$(outcome) $(manifest .job.work_dir)" "complete 1/1 $PWD/elsewhere"
}

@test "nodes can share one scratch directory" {
	batch --trace=mpi -N2 --trace-set=scratch="$PWD/shared" <<<'srun mpi_blocking ring; mpirun.openmpi -n 2 mpi_blocking ring'
	assert_eq "$(outcome)$(ls -A shared)" 'complete 2/2 2/2'
}

@test "a job id that comes again gets a directory of its own, and names the latest" {
	local round
	for round in 1 2; do
		make_site
		start_site
		batch --trace=summary <<<"srun busy for $round"
		assert_eq "$JOB" 1
		stop_site
		# The submit time tells the jobs apart, and counts in seconds.
		sleep 1
	done
	# shellcheck source=/dev/null
	source "$CLUSTER/env"
	assert_eq "$(jq -r '.runs[].command[2]' strail-1{,.1}/experiment.json | xargs)" '1 2'
	load_report 1 2>warning
	assert_eq "$(report '.runs[].command[2]')" 2
	assert_contains "$(cat warning)" 'job 1 has 2 experiments'
}

@test "a binary that is rebuilt between launches keeps the names of each version" {
	write_app
	batch --trace=summary -N2 <<-'EOF'
		for version in one two; do mpicc.openmpi -g -DAPP=version_$version -o app app.c && srun ./app; done
		for version in three four; do mpicc.openmpi -g -DAPP=version_$version -o app app.c && mpirun.openmpi ./app; done
		rm app
	EOF
	assert_eq "$(outcome)" 'complete 2/2 2/2 2/2 2/2'
	assert_eq "$(callers 0) $(callers 1) $(callers 2) $(callers 3)" 'version_one version_two version_three version_four'
}

@test "names and paths can hold spaces, quotes and any letters" {
	local odd="ü 'a' \"b\" \$c 日本"
	mkdir "$odd" && cd "$odd"
	write_app
	mpicc.openmpi -g -DAPP=version_one -o "$odd" app.c
	ODD=$odd batch --trace=full -N2 -J "$odd" --trace-tag="$odd" --trace-dir='%x out' --trace-set=scratch="$PWD/s %x" \
		<<<'srun "./$ODD" "$ODD"'
	EXPERIMENT="$PWD/$odd out/strail-$JOB"
	assert_eq "$(outcome) $(callers 0)$(ls -A "s $odd")" 'complete 2/2 version_one'
	load_report "$JOB"
	assert_eq "$(report '[.job.name, .tag, .runs[0].command[1], (.runs[0].binary | sub(".*/"; ""))] | unique[]')" "$odd"
	check_trace
}

@test "every rank is recorded where the script replaces or unsets LD_PRELOAD" {
	batch --trace=summary -N2 <<-'EOF'
		export LD_PRELOAD=libm.so.6
		srun mpi_blocking ring
		mpirun.openmpi mpi_blocking ring
		printenv LD_PRELOAD
		unset LD_PRELOAD
		mpirun.openmpi -x LD_PRELOAD=libm.so.6 mpi_blocking ring
		srun sh -c 'unset LD_PRELOAD; mpi_blocking ring; true'
		srun env -u LD_PRELOAD mpi_blocking ring
		srun env -i "$(command -v busy)" for 1
	EOF
	assert_eq "$(outcome)" 'complete 2/2 2/2 2/2 2/2 2/2 2/2'
	assert_eq "$(cat job.out)" "libm.so.6:$BUILD/lib/strail/libstrail.so"
}

@test "the runtime is handed on by vfork and posix_spawn, whose errors stay as they are" {
	trace summary /usr/bin/python3 -c '
import os, subprocess
command = ["printenv", "LD_PRELOAD"]
subprocess.run(command, env={})
os.waitpid(os.posix_spawnp(command[0], command, {}), 0)
os.waitpid(os.posix_spawn("/usr/bin/printenv", command, {"LD_PRELOAD": "libm.so.6"}), 0)
for start in os.posix_spawn, os.execve:
    try:
        start("/missing", command, {})
    except OSError as error:
        print(error.errno)'
	local runtime=$BUILD/lib/strail/libstrail.so
	assert_eq "$(xargs <job.out)" "$runtime $runtime libm.so.6:$runtime 2 2"
}

@test "strail run --trace=off frees a command of the runtime" {
	batch --trace=summary <<<'strail run --trace=off -- sh -c "env | grep -cE \"^(LD_PRELOAD|_STRAIL_)\""'
	assert_eq "$(cat job.out)" 0
}

@test "a task prolog that replaces or unsets LD_PRELOAD costs no rank" {
	printf '#!/bin/sh\necho export LD_PRELOAD=libm.so.6\n' >replace
	printf '#!/bin/sh\necho unset LD_PRELOAD\n' >remove
	chmod +x replace remove
	make_site
	start_site --conf "TaskProlog=$PWD/replace"
	batch --trace=summary -n2 <<<'mpi_blocking ring; srun --task-prolog=$PWD/remove mpi_blocking ring; srun -n1 printenv LD_PRELOAD'
	assert_eq "$(outcome)" 'complete 1/1 2/2 1/1'
	assert_eq "$(cat job.out)" "libm.so.6:$SITE/lib/strail/libstrail.so"
}

@test "ranks that escape the runtime are counted, with the likely causes" {
	batch --trace=mpi -N2 -n4 <<<'srun sh -c "[ \$SLURM_PROCID -lt 2 ] || exec strail run --trace=off mpi_blocking ring; exec mpi_blocking ring"'
	assert_eq "$(outcome)" 'partial 2/4'
	assert_contains "$(cat job.err)" 'strail: mpi_blocking: 2 of 4 ranks, '
	assert_contains "$(strail merge "$JOB" 2>&1)" 'strail: mpi_blocking: 2 of 4 ranks, '
	run -0 env COLUMNS=300 strail report "$JOB"
	assert_contains "$output" "only 2 of 4 ranks left a log; the others ran without strail's library"
}

@test "tasks without MPI that escape the runtime are counted, and the others keep their numbers" {
	batch --trace=full -N2 -n4 <<-'EOF'
		srun sh -c 'case $SLURM_PROCID in 1 | 3) exec strail run --trace=off busy for 1 ;; esac; exec busy for 1'
		srun --preserve-env -N1 -n2 busy for 1
		srun -n2 sh -c '[ $SLURM_PROCID = 1 ] || { busy for 1600; touch worked; }
			until [ -e worked ]; do sleep 0.05; done; exec mpi_blocking ring'
	EOF
	assert_eq "$(outcome) $(manifest '[.runs[0].hosts[].ranks[].rank]')" 'partial 2/4 2/2 1/1 2/2 [0,2]'
	run -0 env COLUMNS=300 strail report "$JOB/run-0"
	assert_contains "$output" "only 2 of 4 ranks left a log; the others ran without strail's library"
	otf2-print -Werror --silent "$EXPERIMENT/run-0/traces.otf2" >/dev/null
}

need_mounts() {
	can_have_users || skip 'needs root'
	unshare --mount true || skip 'needs mount namespaces'
}

start_site_with_private_tmp() {
	need_mounts
	make_site
	printf 'AutoBasePath=true\nBasePath=%s\n' "$SITE/containers" >"$SITE/cluster/job_container.conf"
	start_site --conf JobContainerType=job_container/tmpfs --conf PrologFlags=Contain
	sed -i 's/ scratch=[^ ]*//' "$SITE/cluster/plugstack.conf"
	enter_homes
}

@test "with a private /tmp and /dev/shm, jobs are recorded by default, cancelled ones too" {
	start_site_with_private_tmp
	batch_as "$ALICE" --trace=mpi -n2 <<-'EOF'
		stat -c %U /tmp
		srun mpi_blocking ring
		TMPDIR=/dev/shm srun mpi_blocking ring
		srun --trace-set=scratch=/tmp/mine mpi_blocking ring
		mpirun.openmpi mpi_blocking ring
	EOF
	assert_eq "$(cat job.out) $(outcome)" "$ALICE complete 2/2 2/2 2/2 2/2"
	submit_as "$ALICE" --trace=mpi -n2 <<<'srun mpi_endings hang 10'
	wait_until test -e hanging
	scancel "$JOB"
	wait_for_idle
	load_report
	assert_eq "$(manifest .job.state) $(outcome) $(count_calls MPI_Send)" 'CANCELLED partial 2/2 20'
	assert_eq "$(find /var/tmp -maxdepth 1 -name 'strail-*' -user "$ALICE" -newer "$SITE/cluster/env")" ''
}

@test "where a private /tmp hides the runtime the job runs untraced, without a loader error" {
	start_site_with_private_tmp
	local hidden
	hidden=$(mktemp -d /tmp/hidden.XXXXXX)
	cp -a "$SITE/lib" "$hidden" && chmod 755 "$hidden"
	sed -i "s|$SITE/lib|$hidden/lib|" "$SITE/cluster/plugstack.conf"
	batch_as "$ALICE" --trace=mpi <<<'/bin/echo ran'
	rm -r "$hidden"
	assert_eq "$(cat job.out)" ran
	assert_contains "$(head -n 1 job.err)" "strail: cannot read $hidden/lib/strail/libstrail.so"
	run -1 grep ld.so job.err
}

@test "where neither scratch nor /var/tmp will do, the logs are staged in the experiment" {
	need_mounts
	SITE=$(mktemp -d -t site.XXXXXX)
	unshare --mount sh -c 'mount -t tmpfs -o mode=777 none /var/tmp && exec "$@"' - \
		"$ROOT/contrib/cluster" start "$SITE/cluster" --build "$BUILD" --nodes 1 3>&- 4>&-
	export SLURM_CONF=$SITE/cluster/slurm.conf
	mkdir -m 777 open
	step --trace=mpi -n2 --trace-set=scratch="$PWD/open" sh -c 'dirname "$_STRAIL_STEP_STAGE"; exec mpi_blocking ring'
	assert_eq "$(sort -u job.out) $(outcome) $(cd "$EXPERIMENT" && echo *)" "$EXPERIMENT/raw complete 2/2 experiment.json run-0"
	assert_eq "$(grep -c 'lets anybody rename its files' job.err)" 2
}

# Debian has none, so it comes from conda-forge, into a cache that ordinary users can read.
need_apptainer() {
	local prefix=/var/cache/strail-tests/apptainer
	command -v apptainer >/dev/null && return
	command -v micromamba >/dev/null || skip 'needs apptainer, or micromamba to install it'
	(umask 022 && mkdir -p "${prefix%/*}" && bounded flock "$prefix.lock" sh -c '[ -e "$0/installed" ] ||
		{ rm -rf "$0" && micromamba create -q -y -p "$0" -c conda-forge apptainer && touch "$0/installed"; }' "$prefix") ||
		skip 'micromamba cannot install apptainer'
	PATH=$PATH:$prefix/bin
}

# Apptainer runs as an ordinary user, as it does on a cluster.
start_site_with_apptainer() {
	can_have_users || skip 'needs root'
	need_apptainer
	make_site
	start_site
	enter_homes
}

# make_image PROGRAM...: a sandbox in ./image with these programs in /bin, and with the host's libraries that they link
make_image() {
	mkdir -p image/{bin,etc,dev,proc,sys,tmp,var/tmp,.singularity.d/env}
	touch image/etc/{passwd,group,resolv.conf}
	cp /bin/sh "$@" image/bin
	ldd /bin/sh "$@" | grep -o '[[:space:]]/[^ ]*' | sort -u | xargs cp -L --parents -t image
	chown -R "$ALICE" image
	as "$ALICE" apptainer -q exec image sh -c : || skip 'apptainer cannot start containers here'
}

glibc_versions() {
	objdump -p "$@" | grep -o 'GLIBC_[0-9.]*' | sort -u
}

# Takes a symbol version that the runtime needs, and the image's programs do not, from its libc, as if that were older.
age_libc() {
	local version
	version=$(comm -23 <(glibc_versions "$SITE/lib/strail/libstrail.so") <(glibc_versions image/bin/*) | tail -n 1)
	LC_ALL=C sed -i "s/$version\x00/X${version#G}\x00/" "$(find image -name libc.so.6)"
}

@test "a program under Apptainer is recorded, with the names of files that only the image has" {
	start_site_with_apptainer
	write_app
	mpicc.openmpi -g -DAPP=version_one -o app app.c
	mv app only_inside
	make_image only_inside "$PROGRAMS/busy"
	rm only_inside
	batch_as "$ALICE" --trace=full -n2 <<-'EOF'
		export OMPI_MCA_btl_vader_single_copy_mechanism=none
		srun apptainer -q exec --bind "/usr,/lib,/etc/openmpi,$SITE/cluster" image /bin/only_inside
		mpirun.openmpi apptainer -q exec --bind "/usr,/lib,/etc/openmpi,$SITE/cluster" image /bin/only_inside
		srun apptainer -q exec image /bin/busy for 1
		srun apptainer -q exec --containall image /bin/busy for 1
	EOF
	assert_eq "$(outcome) $(callers 0) $(callers 1)" 'complete 2/2 2/2 2/2 2/2 version_one version_one'
	assert_eq "$(manifest '[.runs[].command[0]]')" '["/bin/only_inside","/bin/only_inside","/bin/busy","/bin/busy"]'
	assert_eq "$(grep -vE '^(strail|srun): ' job.err)$(find "$SITE/cluster/scratch" -name 'strail*')" ''
	check_trace
}

@test "a container that cannot take the runtime runs unharmed, and one line says why" {
	start_site_with_apptainer
	make_image /bin/echo
	age_libc
	batch_as "$ALICE" --trace=full <<-'EOF'
		srun apptainer -q exec image /bin/echo ran 2>old.err
		srun apptainer -q exec --writable --no-mount home,cwd,bind-paths --pwd / image /bin/echo ran 2>writable.err
	EOF
	assert_eq "$(xargs <job.out)" 'ran ran'
	assert_eq "$(cut -d, -f1 old.err)" "strail: the image's /bin/sh cannot load libstrail.so"
	assert_eq "$(cut -d, -f1 writable.err)" 'strail: cannot mount libstrail.so in this container'
}
