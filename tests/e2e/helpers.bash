# Every .bats file starts with `load helpers`. setup_suite.bash exports ROOT, BUILD, PROGRAMS and CLUSTER (nodes n1 and
# n2), and puts strail and the programs of tests/programs on PATH.
bats_require_minimum_version 1.8.0

# A file with a setup or teardown of its own calls these two from there.
enter_test_directory() {
	mkdir -p "$BATS_TEST_TMPDIR"/{work,scratch}
	cd "$BATS_TEST_TMPDIR/work" || return
	export XDG_STATE_HOME=$BATS_TEST_TMPDIR/state XDG_CONFIG_HOME=$BATS_TEST_TMPDIR/config
	export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache
}

# Sets REFERENCES, or skips the test. They are copied here, so that no output depends on where the checkout is.
need_references() {
	[ -d "$ROOT/../shared/traces" ] || skip 'there are no reference traces in ../shared/traces'
	export REFERENCES=references
	cp -RH --no-preserve=mode "$ROOT/../shared/traces" "$REFERENCES"
}

# What a failed test leaves running would hold the nodes for the next one.
cancel_jobs() {
	local jobs
	mapfile -t jobs < <(squeue -h -o %A)
	[ ${#jobs[@]} -eq 0 ] || scancel "${jobs[@]}" || true
	wait_for_idle
}

setup() {
	enter_test_directory
}

teardown() {
	cancel_jobs
}

# assert_eq ACTUAL EXPECTED
assert_eq() {
	[ "$1" = "$2" ] && return
	printf 'expected: %s\n  actual: %s\n' "$2" "$1" >&2
	return 1
}

# assert_contains TEXT PART
assert_contains() {
	[[ $1 == *"$2"* ]] && return
	printf 'expected: %s\n      in: %s\n' "$2" "$1" >&2
	return 1
}

# assert_between NUMBER LOW HIGH, both included
assert_between() {
	jq -en "($1 | type) == \"number\" and $1 >= $2 and $1 <= $3" >/dev/null && return
	echo "expected $1 to be between $2 and $3" >&2
	return 1
}

# Runs a command that could hang.
bounded() {
	timeout -k 5 "${LIMIT_S:-120}" "$@" 3>&- 4>&-
}

# Repeats a command until it succeeds, within the same limit.
wait_until() {
	local deadline=$((SECONDS + ${LIMIT_S:-120}))
	until "$@"; do
		[ "$SECONDS" -lt "$deadline" ] || {
			echo "gave up waiting for: $*" >&2
			return 1
		}
		sleep 0.05
	done
}

queue_is_empty() {
	[ -z "$(squeue -h -o %A)" ]
}

# srun and `sbatch --wait` return while the job is still completing, which is when it is merged.
wait_for_idle() {
	wait_until queue_is_empty
}

# Slurm 26.05 gives the script a step id. Open MPI 4 then takes a program that the script starts itself for a task of
# srun, and aborts it, traced or not.
job_script() {
	echo '#!/bin/bash'
	awk '!/^#/ && !past_directives++ { print "unset SLURM_STEP_ID SLURM_STEPID" } 1'
}

# submit [SBATCH OPTIONS] <<<SCRIPT: submits a bash script that writes to job.out and job.err. Sets JOB and EXPERIMENT.
submit() {
	job_script >job.sh
	JOB=$(bounded sbatch --parsable -o job.out -e job.err "$@" job.sh)
	EXPERIMENT=$PWD/strail-$JOB
}

# The same, and waits until the job has left the cluster. `sbatch --wait` would poll only every few seconds.
batch() {
	submit "$@"
	wait_for_idle
	cat job.out job.err
}

# step [SRUN OPTIONS] PROGRAM...: a job of one step, with output in job.out and job.err. Sets JOB and EXPERIMENT, and
# returns srun's status.
step() {
	local status=0
	bounded srun "$@" >job.out 2>job.err </dev/null || status=$?
	wait_for_idle
	cat job.out job.err
	JOB=$(squeue -h -t all -o %A | sort -n | tail -n 1)
	EXPERIMENT=$PWD/strail-$JOB
	return "$status"
}

# trace MODE COMMAND...: `strail run` without Slurm, with output in job.out and job.err. Sets EXPERIMENT, and returns
# the command's status.
trace() {
	local mode=$1 status=0 parent
	shift
	parent=$(mktemp -d "$PWD/$mode.XXXXXX")
	TMPDIR=$BATS_TEST_TMPDIR/scratch bounded strail run --trace="$mode" --trace-dir="$parent" -- "$@" \
		>job.out 2>job.err </dev/null || status=$?
	cat job.out job.err
	EXPERIMENT=$(find "$parent" -mindepth 1 -maxdepth 1)
	return "$status"
}

# trace_ranks MODE RANKS PROGRAM...: the same under mpirun; also loads the report.
trace_ranks() {
	trace "$1" "${MPIRUN:-mpirun.openmpi}" -n "${@:2}"
	load_report
}

# Keeps `strail report --json` of the target, by default EXPERIMENT, in report.json for the functions below.
load_report() {
	bounded strail report --json "${1:-$EXPERIMENT}" >report.json
}

# query_json FILE [OPTION...] FILTER: the result of a jq filter, on one line and without quotes around a string.
# jq 1.7 spells a number as the file does until it computes with it; adding 0 makes 1.0 into 1 in every release.
query_json() {
	jq -cr "${@:2:$#-2}" "(${!#}) | (.. | numbers) += 0" "$1"
}

report() {
	query_json report.json "$@"
}

manifest() {
	query_json "$EXPERIMENT/experiment.json" "$@"
}

# count_calls FUNCTION [RUN]
count_calls() {
	report "[.runs[${2:-0}].functions[] | select(.name == \"$1\") | .calls] | add // 0"
}

# function_field FUNCTION KEY: of the first run
function_field() {
	report ".runs[0].functions[] | select(.name == \"$1\") | .$2"
}

# profile SQL: queries the profile of the first run.
profile() {
	sqlite3 -readonly "$EXPERIMENT/run-0/profile.sqlite" "$1"
}

# line_of FILE TEXT: the number of the line of a test program that holds the text
line_of() {
	grep -nF "$2" "$ROOT/tests/programs/$1" | cut -d: -f1
}

# check_trace [RUN [--partial]]: fails unless otf2-print and the independent reader accept the trace. The reader's totals
# go to trace.json.
check_trace() {
	local anchor=$EXPERIMENT/run-${1:-0}/traces.otf2
	otf2-print -Werror --silent "$anchor" >/dev/null
	bounded /usr/bin/python3 "$ROOT/tests/e2e/reader" "${@:2}" "$anchor" >trace.json
}

is_trace_mode() {
	[ "$1" = mpi ] || [ "$1" = full ]
}

# Prints every file and directory that is left in the nodes' scratch under strail's name.
scratch_leftovers() {
	find "$CLUSTER/scratch" "$BATS_TEST_TMPDIR/scratch" -name 'strail*'
}
