#!/usr/bin/env bats
# OpenMP under libgomp (omp_constructs) and LLVM's runtime (omp_constructs_clang). The programs check their own results.
# shellcheck disable=SC2016 # the names of constructs begin with !$omp
# lane: alone
load helpers

REGION_MODES=(summary sample full)
COMPILED=(omp_constructs omp_constructs_clang)

setup() {
	enter_test_directory
	# Teams have more threads than there may be CPUs.
	export OMP_WAIT_POLICY=passive
}

# Prints the calls of each kind of construct, whatever its line, as "barrier=30 for=60 ...".
counts() {
	report '[.runs[0].functions[] | select(.kind == "openmp") | .name |= (ltrimstr("!$omp ") | sub(" @.*"; "") | gsub(" "; "_"))]
		| group_by(.name) | map("\(.[0].name)=\(map(.calls) | add)") | join(" ")'
}

# at CONSTRUCT COMMENT: the name of the construct whose directive has that comment
at() {
	echo "!\$omp $1 @omp_constructs.c:$(line_of omp_constructs.c "/* $2 */")"
}

# seconds PREFIX: the own time of the functions whose names begin so
seconds() {
	report --arg prefix "$1" '[.runs[0].functions[] | select(.name | startswith($prefix)) | .exclusive_s] | add'
}

# threads KEY: what the independent reader found
threads() {
	jq -c ".threads.$1" trace.json
}

# record MODE COMMAND...: a complete recording and, in `full`, a valid trace
record() {
	trace "$@"
	load_report
	assert_eq "$(report .state)" complete
	[ "$1" != full ] || check_trace
}

WORK='barrier=30 for=90 implicit_barrier=120 ordered=70 ordered_sblock=70 parallel=60 sections=30 single=30'

@test "regions, loops, sections and barriers have the same counts and lines under both runtimes" {
	local mode program
	for program in "${COMPILED[@]}"; do
		for mode in "${REGION_MODES[@]}"; do
			record "$mode" "$program" work
			assert_eq "$(counts)" "$WORK"
			assert_eq "$(count_calls "$(at parallel sharing)") $(count_calls "$(at parallel 'combined loop')")" '30 30'
			assert_eq "$(count_calls "$(at 'implicit barrier' 'combined loop')")" 30
			assert_eq "$(count_calls "$(at barrier 'explicit barrier')")" 30
			assert_eq "$(report '.runs[0].threads')" 3
		done
		assert_eq "$(threads teams) $(threads begun)" '{"3":20} 0'
	done
}

LOCKS='critical=60 critical_sblock=60 implicit_barrier=5 omp_set_lock=30 omp_set_nest_lock=30 omp_test_lock=2'
LOCKS+=' omp_test_nest_lock=30 omp_unset_lock=31 omp_unset_nest_lock=60 parallel=5'

@test "critical sections and locks are counted, and acquired in order" {
	local mode program
	for program in "${COMPILED[@]}"; do
		for mode in "${REGION_MODES[@]}"; do
			record "$mode" "$program" locks
			assert_eq "$(counts)" "$LOCKS"
			assert_eq "$(count_calls "$(at 'critical sblock' 'unnamed critical')")" 30
			assert_eq "$(report '.runs[0].call_sites[] | select(.function == "omp_set_lock") | .site')" \
				"omp_constructs.c:$(line_of omp_constructs.c '/* set lock */')"
		done
		assert_eq "$(threads locks)" '[30,30,30,31]'
	done
}

TASKS='implicit_barrier=3 parallel=3 task=25 taskgroup=2 taskwait=1'

@test "plain, dependent, untied and loop tasks are each created and run once" {
	local mode program
	for program in "${COMPILED[@]}"; do
		for mode in "${REGION_MODES[@]}"; do
			record "$mode" "$program" tasks
			assert_eq "$(counts)" "$TASKS"
			assert_eq "$(count_calls "$(at task 'plain task')")" 10
		done
		assert_eq "$(threads tasks)" '{"created":25,"completed":25}'
	done
}

@test "recursive tasks share a few call paths" {
	local program
	for program in "${COMPILED[@]}"; do
		record summary "$program" recursion 22
		assert_eq "$(counts)" 'implicit_barrier=3 parallel=3 task=57312 taskwait=28656'
		assert_between "$(profile 'SELECT count(*) FROM path')" 5 30
		record full "$program" recursion 12
		assert_eq "$(threads tasks)" '{"created":464,"completed":464}'
	done
}

@test "nested and varying teams have their own members" {
	local mode program
	for program in "${COMPILED[@]}"; do
		for mode in "${REGION_MODES[@]}"; do
			record "$mode" "$program" teams
			assert_eq "$(count_calls "$(at parallel 'varying region')") $(count_calls "$(at parallel 'outer region')")" \
				'100 20'
			assert_eq "$(count_calls "$(at parallel 'inner region')")" 60
			assert_eq "$(counts)" 'implicit_barrier=170 parallel=180'
		done
		assert_eq "$(threads teams)" '{"1":10,"2":20,"3":30,"4":10}'
	done
}

@test "a teams construct adds no region of its own" {
	local program teams
	for program in "${COMPILED[@]}"; do
		record full "$program" league
		teams=$(cat job.out)
		assert_eq "$(counts)" "implicit_barrier=6 parallel=$((6 + teams))"
		assert_eq "$(count_calls "$(at parallel 'region in a league')")" "$teams"
		assert_eq "$(threads teams)" "{\"1\":$teams,\"3\":2}"
	done
}

@test "a worker waits in the last barrier until the join, and is idle after it" {
	local program
	for program in "${COMPILED[@]}"; do
		record full "$program" waits
		# The program prints how long its regions and the gaps after them took.
		assert_between "$(seconds '!$omp implicit barrier')" 0.1 "2 * $(jq .regions_s job.out) - 0.2"
		assert_between "$(seconds '[OpenMP idle]')" "0.99 * $(jq .gaps_s job.out)" "$(report '.runs[0].duration_s') - 0.1"
	done
}

@test "a team that comes again and again has all its events, at the profile's times" {
	local program share
	for program in omp_kernel omp_kernel_clang; do
		record full "$program" 420
		assert_eq "$(counts) $(threads teams)" 'implicit_barrier=882 parallel=882 {"2":441}'
		assert_eq "$(jq -c '.events | [.ThreadTeamBegin, .ThreadTeamEnd, .ThreadJoin]' trace.json)" '[882,882,441]'
		share=$(otf2-print "$EXPERIMENT/run-0/traces.otf2" | awk '
			/^CALLING_CONTEXT_ENTER/ { entered[$2, $7] = $3 }
			/^CALLING_CONTEXT_LEAVE/ { ticks[$7] += $3 - entered[$2, $7] }
			END { printf "%.9f", ticks["implicit"] / ticks["parallel"] }')
		assert_between "$(seconds '!$omp implicit barrier') / $(report '.runs[0].functions[]
			| select(.name | startswith("!$omp parallel")) | .inclusive_s')" "$share - 0.0001" "$share + 0.0001"
	done
}

@test "the samples of all threads lie below one region, and a spinning worker has none between regions" {
	local program
	for program in "${COMPILED[@]}"; do
		OMP_WAIT_POLICY=active record full "$program" samples
		jq -r '.samples | keys[]' trace.json >paths
		assert_eq "$(grep -cv '^_start;\|^!$omp parallel' paths)" 0
		# Outside a region, the runtime's own start may be sampled.
		assert_eq "$(grep -F '!$omp' paths | grep -c 'kmp_invoke\|kmp_fork\|GOMP_parallel\|start_thread')" 0
		assert_eq "$(profile "SELECT count(DISTINCT path.id), count(DISTINCT location) FROM path
			JOIN function ON function.id = path.function JOIN value ON value.path = path.id
			WHERE function.name = '$(at parallel 'sampled region')'")" '1|2'
		assert_eq "$(grep -c '^!$omp parallel.*;!$omp for [^;]*;[^;]*;compute$' paths)" 1
	done
}

@test "cancelled loops and regions stay balanced" {
	local program
	for program in "${COMPILED[@]}"; do
		OMP_CANCELLATION=true record full "$program" cancel
		assert_contains "$(counts)" 'for=15 '
		assert_eq "$(threads teams)" '{"3":2}'
	done
}

@test "SIGKILL in a critical section of a task leaves counts and a balanced trace" {
	local program
	for program in "${COMPILED[@]}"; do
		trace full "$program" killed || assert_eq "$?" 137
		load_report
		assert_eq "$(report .state)" partial
		assert_contains "$(counts)" 'critical=1 critical_sblock=1 for=6'
		assert_contains "$(counts)" 'parallel=6 sections=3 single=3 task=1'
		check_trace 0 --partial
		assert_eq "$(threads teams) $(threads locks) $(threads tasks)" '{"3":2} [1] {"created":1,"completed":0}'
	done
}

@test "a pause between regions or inside one leaves a balanced trace" {
	local program
	for program in "${COMPILED[@]}"; do
		trace full "$program" paused
		load_report
		assert_contains "$(counts)" 'critical=7 critical_sblock=7 '
		assert_contains "$(counts)" 'parallel=8 task=7'
		check_trace 0 --partial
		assert_eq "$(threads teams) $(threads locks) $(threads tasks)" '{"2":4} [7] {"created":7,"completed":6}'
	done
}

@test "a forked child has teams of its own" {
	local program
	for program in "${COMPILED[@]}"; do
		record full "$program" forked
		assert_eq "$(report '.runs[0] | [.ranks, .threads]') $(threads teams)" '[2,6] {"1":1,"3":2}'
	done
}

@test "libgomp's old entry points, task reductions, copied data and detached tasks work" {
	record full omp_constructs libgomp
	assert_eq "$(counts)" 'barrier=3 implicit_barrier=9 parallel=6 single=3 task=7 taskgroup=1 taskwait=1'
	assert_eq "$(threads teams) $(threads tasks)" '{"3":2} {"created":7,"completed":7}'
}

@test "gcc's code on LLVM's runtime is recorded once" {
	local preloaded='LD_PRELOAD=$LD_PRELOAD:libomp.so.5 exec omp_constructs "$0"'
	record full sh -c "$preloaded" locks
	assert_eq "$(counts) $(threads locks)" "$LOCKS [30,30,30,31]"
	record full sh -c "$preloaded" tasks
	assert_eq "$(counts)" "$TASKS"
	assert_contains "$(manifest '.runs[0].libraries[].path')" libomp
}

@test "gfortran's constructs and locks are counted in every mode" {
	local mode expected='critical=30 critical_sblock=30 for=30 implicit_barrier=60 omp_set_lock=30 omp_set_nest_lock=30'
	for mode in "${REGION_MODES[@]}"; do
		record "$mode" omp_fortran
		assert_eq "$(counts)" "$expected omp_test_nest_lock=30 omp_unset_lock=30 omp_unset_nest_lock=60 parallel=30"
		assert_eq "$(count_calls "!\$omp parallel @omp_fortran.f90:$(line_of omp_fortran.f90 '!$omp parallel')")" 30
	done
	assert_eq "$(threads teams) $(threads locks)" '{"3":10} [30,30,30]'
}

@test "libraries that Python loads each keep their own runtime" {
	cat >load.py <<-EOF
		import ctypes
		private = ctypes.CDLL("$PROGRAMS/omp_plugin_private")
		llvm = ctypes.CDLL("$PROGRAMS/omp_plugin_clang")
		shared = ctypes.CDLL("$PROGRAMS/omp_plugin", ctypes.RTLD_GLOBAL)
		print(private.sum_of_ranks(), llvm.sum_of_ranks(), shared.sum_of_ranks())
	EOF
	record full /usr/bin/python3 load.py
	assert_eq "$(cat job.out)" '6 6 6'
	assert_eq "$(counts)" 'critical=24 critical_sblock=24 implicit_barrier=24 parallel=24'
	assert_eq "$(threads teams) $(threads locks)" '{"4":6} [8,8,8]'
	trace mpi /usr/bin/python3 load.py
	assert_eq "$(cat job.out)" '6 6 6'
}

@test "another OMPT tool keeps working, and the user is told" {
	local setting
	for setting in OMP_TOOL_LIBRARIES=@ 'LD_PRELOAD=$LD_PRELOAD:@' 'LD_PRELOAD=@:$LD_PRELOAD'; do
		trace summary sh -c "${setting/@/$PROGRAMS/omp_tool} exec omp_constructs_clang work"
		assert_eq "$(cat job.out)" '20 regions'
		assert_contains "$(cat job.err)" 'has another OpenMP tool'
		load_report
		assert_contains "$(report '.losses[0].text')" 'OpenMP is not recorded'
		assert_eq "$(counts)" ''
	done
}

@test "a script's command becomes a run at its first region, except in mode mpi" {
	local program
	for program in "${COMPILED[@]}"; do
		record summary sh -c "$program work; true"
		assert_eq "$(counts)" "$WORK"
		record mpi sh -c "$program work; true"
		assert_eq "$(report '.runs | length')" 0
	done
}

@test "a hybrid step has teams on every rank, beside MPI's communicators" {
	local mode
	for mode in mpi "${REGION_MODES[@]}"; do
		step --trace="$mode" -N 2 -n 2 omp_hybrid
		load_report
		assert_eq "$(report .state) $(count_calls MPI_Allreduce) $(count_calls MPI_Barrier)" 'complete 20 20'
		[ "$mode" = mpi ] || assert_eq "$(counts)" 'barrier=40 critical=40 critical_sblock=40 implicit_barrier=40 parallel=40'
		[ "$mode" != mpi ] || assert_eq "$(counts)" ''
	done
	check_trace
	assert_eq "$(threads teams) $(threads locks)" '{"2":20} [20,20]'
}
