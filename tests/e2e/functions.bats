#!/usr/bin/env bats
# The user's own functions: strail cc, filters, named regions and pauses.
load helpers

REGION_MODES=(summary sample full)

setup_file() {
	export SOURCES=$ROOT/tests/programs PATH=$BATS_FILE_TMPDIR:$PATH
	cd "$BATS_FILE_TMPDIR" || return
	strail cc clang -O2 -D_GNU_SOURCE -pthread -o functions_calls_clang "$SOURCES/functions_calls.c"
	strail cc g++ -O2 -o functions_throw "$SOURCES/functions_throw.cpp"
	strail cc clang++ -O2 -o functions_throw_clang "$SOURCES/functions_throw.cpp"
	strail cc gfortran -O1 -fno-inline -o functions_solver "$SOURCES/functions_solver.f90"
}

# record MODE COMMAND...: traces, loads the report and checks the trace.
record() {
	trace "$@"
	load_report
	assert_eq "$(report .state)" complete
	! is_trace_mode "$1" || check_trace
}

# calls FUNCTION...: their calls in the profile, with spaces between them.
calls() {
	jq -r '[$ARGS.positional[] as $name | [.runs[0].functions[] | select(.name == $name) | .calls] | add // 0]
		| join(" ")' --args "$@" <report.json
}

entries_in_trace() {
	otf2-print "$EXPERIMENT/run-0/traces.otf2" | grep -c "^CALLING_CONTEXT_ENTER .* \"$1[\"@]" || true
}

# callers FUNCTION: the function above each of its nodes in the call tree
callers() {
	profile "SELECT above.name FROM path JOIN function ON function.id = path.function
		JOIN path AS parent ON parent.id = path.parent JOIN function AS above ON above.id = parent.function
		WHERE function.name = '$1' ORDER BY 1" | paste -sd ' '
}

dropped() {
	report '[.runs[0].dropped_functions[]?.name] | join(" ")'
}

# filter REGION|FILE RULES: for the runs that follow
filter() {
	printf 'SCOREP_%s_NAMES_BEGIN\n%s\nSCOREP_%s_NAMES_END\n' "$1" "$2" "$1" >'my, rules'
	export STRAIL_FILTER="$PWD/my, rules"
}

@test "gcc's and clang's functions are counted exactly, after inlining" {
	for program in functions_calls functions_calls_clang; do
		for mode in "${REGION_MODES[@]}"; do
			record "$mode" "$program" nested
			assert_eq "$(calls main nested busy branch leaf inlined)" '1 1 20 21 147 0'
			assert_between "$(function_field busy inclusive_s)" 0.2 60
			assert_eq "$(callers branch)" 'busy nested'
		done
		assert_eq "$(entries_in_trace leaf)" 147
	done
}

@test "an instrumented function and its samples are one row and one node" {
	for mode in sample full; do
		record "$mode" functions_calls nested
		assert_eq "$(function_field busy kind)" instrumented
		assert_between "$(function_field busy samples)" 10 60
		assert_eq "$(callers busy)" nested
		assert_eq "$(report '.runs[0].call_tree[] | select(.function == "busy") | .site')" \
			"functions_calls.c:$(($(line_of functions_calls.c 'i < 20;') + 1))"
	done
}

@test "a program that is no task becomes a run at its first function, but not in mode mpi" {
	record summary sh -c 'functions_calls tiny 5; true'
	assert_eq "$(calls tiny)" 5
	trace mpi sh -c 'functions_calls regions; true'
	load_report
	assert_eq "$(report '.runs | length')" 0
}

@test "an instrumented program needs nothing of strail, and leaves no file" {
	for program in functions_calls functions_calls_clang; do
		assert_eq "$(objdump -p "$(command -v "$program")" | awk '$1 == "NEEDED" { print $2 }')" libc.so.6
		"$program" regions && "$program" jumps && "$program" registers
	done
	functions_throw
	functions_solver
	assert_eq "$(ls)" ''
}

@test "arguments, results and errno survive the hooks" {
	record full functions_calls registers
	assert_eq "$(calls weigh turn)" '10000 10000'
}

@test "a tiny, frequent function is dropped and listed" {
	for program in functions_calls functions_calls_clang; do
		for mode in "${REGION_MODES[@]}"; do
			trace "$mode" "$program" tiny 20000000
			load_report
			assert_eq "$(dropped)" tiny
			assert_between "$(report '.runs[0].dropped_functions[0].calls_recorded')" 30000 2000000
			assert_eq "$(function_field tiny calls) $(calls call_tiny leaf)" 'null 1 7'
		done
		assert_contains "$(strail report "$EXPERIMENT" | grep -A 2 '^Dropped as tiny')" '  tiny'
	done
	assert_eq "$(entries_in_trace tiny)" "$(report '.runs[0].dropped_functions[0].calls_recorded')"
}

@test "the more functions have been dropped, the sooner the next one is" {
	for i in {1..40}; do
		echo "void f$i(void) {} void loop$i(void) { for (int i = 0; i < 1000000; i++) f$i(); }"
	done >many.c
	echo "int main(void) { $(printf 'loop%d(); ' {1..40}) }" >>many.c
	strail cc gcc -o many many.c
	record summary ./many
	assert_eq "$(report '.runs[0].dropped_functions | length') $(calls loop40)" '40 1'
	assert_eq "$(report '[.runs[0].dropped_functions[].calls_recorded] | min')" 2048
}

@test "a function that a rule includes by name is not dropped, on any thread" {
	filter REGION 'INCLUDE tiny'
	for mode in summary sample; do
		record "$mode" functions_calls threads 1000000
		assert_eq "$(calls run_thread tiny leaf) [$(dropped)]" '4 4000000 28 []'
	done
	record full functions_calls threads 40000
	assert_eq "$(calls tiny) $(entries_in_trace tiny)" '160000 160000'
}

@test "threads go on unharmed while a function is dropped under them" {
	record summary functions_calls threads 20000000
	assert_eq "$(dropped) $(calls call_tiny leaf)" 'tiny 4 28'
	assert_eq "$(callers branch)" call_tiny
}

@test "a function is dropped or filtered also where its code cannot be changed" {
	filter REGION 'EXCLUDE branch'
	for program in functions_calls functions_calls_clang; do
		record summary "$program" sealed 1000000
		assert_eq "$(dropped) $(calls call_tiny branch leaf) $(callers leaf)" 'tiny 1 0 7 call_tiny'
	done
}

@test "recursion from two sites is counted exactly, and ends when it is dropped" {
	for program in functions_calls functions_calls_clang; do
		record full "$program" wide 15
		assert_eq "$(cat job.out) $(calls fibonacci) $(entries_in_trace fibonacci)" '610 1973 1973'
		record summary "$program" wide 33
		assert_eq "$(cat job.out) $(dropped)" '3524578 fibonacci'
		assert_between "$(function_field wide exclusive_s)" 0.05 60
	done
}

@test "paths through a callback of libc stay apart" {
	record sample functions_calls callbacks
	assert_eq "$(report '[.runs[0].call_tree[] | select(.function == "compare").calls]')" '[100,100]'
}

@test "deep recursion is counted exactly, and what the trace lacks is counted as lost" {
	record full functions_calls deep 200
	assert_eq "$(calls descend) $(entries_in_trace descend) $(report '.runs[0].lost_events')" '200 200 0'
	for mode in "${REGION_MODES[@]}"; do
		trace "$mode" functions_calls deep 50000
		load_report
		assert_eq "$(calls descend) $(callers branch)" '50000 deep'
	done
	assert_eq "$(($(entries_in_trace descend) + $(report '.runs[0].lost_events') / 2))" 50000
}

@test "longjmp leaves regions as it jumps" {
	for program in functions_calls functions_calls_clang; do
		for mode in summary full; do
			record "$mode" "$program" jumps
			assert_eq "$(calls jump_from leaf) $(callers leaf)" '30 10 jumps'
			assert_between "$(function_field jumps inclusive_s) - $(function_field jump_from inclusive_s)" 0.08 60
		done
	done
}

@test "an exception leaves regions as it is caught" {
	for program in functions_throw functions_throw_clang; do
		for mode in summary full; do
			record "$mode" "$program"
			assert_eq "$(calls mesh::refine mesh::fail 'mesh::Guard::~Guard' guarded)" '20 10 10 10'
			assert_eq "$(callers mesh::refine) $(callers 'mesh::Guard::~Guard')" 'main main guarded'
			assert_between "$(function_field main inclusive_s) - $(function_field guarded inclusive_s)" 0.08 60
		done
	done
}

@test "Fortran procedures, regions and pauses are counted exactly" {
	for mode in "${REGION_MODES[@]}"; do
		record "$mode" functions_solver
		assert_eq "$(calls iterate sweep visit smooth solver::relax)" '3 3 15 15 30'
		assert_eq "$(callers visit)" sweep
	done
}

@test "a killed program keeps its open functions" {
	run -137 trace full functions_calls die
	EXPERIMENT=$(echo full.*/strail-*)
	load_report
	assert_eq "$(calls main die leaf)" '1 1 7'
	check_trace
}

@test "a forked child records its own functions and regions" {
	record full functions_calls forks
	assert_eq "$(report '.runs[0].ranks') $(calls forks shared branch)" '2 1 3 2'
}

@test "name rules leave functions and regions out" {
	filter REGION $'EXCLUDE b* step\\ 0\nINCLUDE busy'
	for program in functions_calls functions_calls_clang; do
		for mode in summary full; do
			record "$mode" "$program" regions
			assert_eq "$(calls busy branch leaf 'step 0' 'step 1') [$(dropped)]" '6 0 42 0 3 []'
		done
		assert_eq "$(entries_in_trace branch)" 0
	done
}

@test "rules match C++ signatures, mangled names and Fortran's spellings" {
	filter REGION 'EXCLUDE void\ mesh::refine(double) MANGLED _ZN4mesh4fail* smooth_ DEMANGLED relax'
	record summary functions_throw
	assert_eq "$(calls mesh::refine mesh::fail 'mesh::Guard::~Guard')" '10 0 10'
	record summary functions_solver
	assert_eq "$(calls sweep smooth solver::relax)" '3 0 0'
}

@test "file rules apply to a shared library that was built without -g" {
	echo '__attribute__((noinline)) int helper(int x) { return x + 1; }' >helper.c
	echo 'int helper(int); int library(int x) { return helper(x); }' >library.c
	echo 'int library(int); int main(void) { return library(library(0)) != 2; }' >main.c
	filter FILE 'EXCLUDE */helper.c'
	for compiler in gcc clang; do
		strail cc "$compiler" -O2 -shared -fPIC -o libtwo.so helper.c library.c
		strail cc "$compiler" -O2 -o main main.c "$PWD/libtwo.so"
		record full ./main
		assert_eq "$(calls main library helper)" '1 2 0'
	done
}

@test "the program sees no child while the filter is applied" {
	filter REGION 'EXCLUDE leaf'
	record summary functions_calls childless
	assert_eq "$(calls childless leaf) [$(grep filter job.err)]" '1 0 []'
}

@test "a filter that has gone by run time is reported, and the program is recorded without it" {
	filter REGION 'EXCLUDE leaf'
	record summary sh -c 'rm "my, rules"; functions_calls tiny 1'
	assert_eq "$(calls leaf)" 7
	assert_contains "$(cat job.err)" 'its functions are recorded unfiltered'
}

@test "a bad filter is refused at submission, with its file and line" {
	printf 'SCOREP_REGION_NAMES_BEGIN\r\n\tEXLUDE leaf\r\n' >rules
	run ! bounded sbatch --trace=full --trace-filter=rules --wrap true
	assert_contains "$output" "$PWD/rules:2: 'EXLUDE' belongs to no rule"
	run -2 strail run --trace-filter=rules true
	assert_contains "$output" "$PWD/rules:2:"
}

@test "a filter applies to the ranks on every node of a job" {
	filter REGION 'EXCLUDE exchange'
	step -N 2 -n 2 --trace=full functions_mpi
	load_report
	assert_eq "$(calls start exchange MPI_Sendrecv)" '4 0 8'
	assert_eq "$(scratch_leftovers)" ''
}

@test "named regions may begin and end in other functions, and overlap" {
	for mode in "${REGION_MODES[@]}"; do
		record "$mode" functions_calls regions
		assert_eq "$(calls 'step 0' 'step 1' solve start_timer stop_timer first overlapping)" '3 3 6 6 6 1 1'
		assert_eq "$(callers busy)" 'solve solve'
		assert_between "$(function_field solve inclusive_s)" 0.06 60
		assert_between "$(function_field overlapping inclusive_s)" 0.04 60
	done
}

@test "the end of a region that is not open is reported once" {
	record full functions_calls mismatch
	assert_eq "$(grep -c "ends the region 'never begun'" job.err) $(calls 'never ended')" '1 1'
}

@test "the header and the module's source work without strail cc" {
	gcc -O2 -D_GNU_SOURCE -fno-pic -no-pie -I "$BUILD/include" -pthread -o plain "$SOURCES/functions_calls.c"
	gfortran -o solver "$BUILD/include/strail.f90" "$SOURCES/functions_solver.f90"
	./plain regions && ./solver
	record full ./plain regions
	assert_eq "$(calls solve 'step 1' busy)" '6 3 0'
	assert_contains "$(strail report --tree "$EXPERIMENT" | grep -A 3 ' solve$')" busy
	record summary ./solver
	assert_eq "$(calls iterate sweep)" '3 0'
}

@test "calls in a pause are not counted" {
	for mode in "${REGION_MODES[@]}"; do
		record "$mode" functions_calls pauses
		assert_eq "$(calls around begin_pause busy end_pause branch)" '1 1 0 0 2'
		assert_eq "$(callers branch)" 'around pauses'
		assert_between "$(function_field '[paused]' exclusive_s)" 0.1 60
	done
}

@test "MPI_Pcontrol pauses in every mode, with requests and regions open across its edges" {
	for mode in mpi "${REGION_MODES[@]}"; do
		trace_ranks "$mode" 2 functions_mpi
		assert_eq "$(calls MPI_Sendrecv MPI_Isend MPI_Waitall MPI_Barrier)" '8 4 4 0'
		assert_eq "$(calls all exchange start)" "$([ "$mode" = mpi ] && echo 0 0 0 || echo 2 8 4)"
		assert_between "$(function_field '[paused]' exclusive_s)" 0.2 60
		assert_eq "$(report '[.state, .runs[0].lost_events]')" '["complete",0]'
		is_trace_mode "$mode" || continue
		check_trace 0 --partial
		assert_eq "$(jq -c '[.complete, .events.MeasurementOnOff]' trace.json)" '[false,8]'
	done
}

@test "queries and preprocessing are the compiler's own" {
	printf '#include <stddef.h>\nsize_t size;\n' >unit.c
	for compiler in gcc clang mpicc.openmpi; do
		for query in --version -v -dumpmachine '-E unit.c' '-M unit.c' '-fsyntax-only -Werror unit.c' ''; do
			read -ra words <<<"$query"
			assert_eq "$(strail cc "$compiler" "${words[@]}" 2>&1; echo $?)" "$("$compiler" "${words[@]}" 2>&1; echo $?)"
		done
	done
	assert_eq "$(strail cc mpicc.openmpi --showme)" "$(mpicc.openmpi --showme)"
	run -127 strail cc no-such-compiler unit.c
	assert_contains "$output" 'cannot run no-such-compiler'
}

write_project() {
	echo '__attribute__((noinline)) int twice(int x) { __asm__ volatile(""); return 2 * x; }' >twice.c
	printf '%s\n' '#include <mpi.h>' 'int twice(int);' \
		'int main(void) { MPI_Init(0, 0); return MPI_Finalize() + twice(twice(1)) - 4; }' >app.c
}

@test "strail cc works as CC with make" {
	write_project
	printf 'app: app.o twice.o\n' >Makefile
	MAKEFLAGS='' make CC='strail cc mpicc.openmpi' CFLAGS='-O2 -MMD -Wall -Werror'
	trace_ranks full 2 ./app
	assert_eq "$(calls main twice MPI_Init) $(callers MPI_Init)" '2 4 2 main'
	check_trace
}

@test "strail cc works as CC with CMake" {
	write_project
	cat >CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.13)
		project(app C)
		include(CheckFunctionExists)
		check_function_exists(MPI_Init HAS_INIT)
		check_function_exists(no_such_function HAS_OTHER)
		if(NOT HAS_INIT OR HAS_OTHER OR NOT CMAKE_C_COMPILER_ID STREQUAL GNU)
			message(FATAL_ERROR "a probe went wrong")
		endif()
		add_library(twice STATIC twice.c)
		add_executable(app app.c)
		target_link_libraries(app twice)
	END
	CC='strail cc mpicc.openmpi' MAKEFLAGS='' bounded cmake -B out -DCMAKE_BUILD_TYPE=Release
	MAKEFLAGS='' bounded cmake --build out
	trace_ranks summary 2 out/app
	assert_eq "$(calls main twice)" '2 4'
}

@test "a gcc that cannot instrument after inlining does so before" {
	printf '%s\n' '#!/bin/sh' 'case "$*" in *-minstrument-return*) echo "unknown: -minstrument-return" >&2; esac' \
		'exec gcc "$@"' >old-gcc
	chmod +x old-gcc
	strail cc ./old-gcc -O2 -D_GNU_SOURCE -pthread -o calls "$SOURCES/functions_calls.c"
	for mode in summary full; do
		record "$mode" ./calls tiny 100
		assert_eq "$(calls tiny branch inlined leaf) $(callers inlined)" '100 1 7 7 branch'
	done
}

@test "other ways to compile and link give the same counts" {
	echo '-O2 -c' >options
	strail cc clang -Werror @options -D_GNU_SOURCE -I "$SOURCES" -x c - -o calls.o <"$SOURCES/functions_calls.c"
	# Since Debian 13, gold is no longer part of binutils.
	strail cc clang -Werror -fuse-ld="$(command -v ld.gold >/dev/null && echo gold || echo bfd)" -pthread -o variant0 calls.o
	strail cc gcc -O2 -flto -D_GNU_SOURCE -pthread -fcf-protection -o variant1 "$SOURCES/functions_calls.c"
	strail cc gcc -O1 -fno-pic -no-pie -D_GNU_SOURCE -pthread -o variant2 -x c "$SOURCES/functions_calls.c"
	for program in ./variant{0,1,2}; do
		record summary "$program" jumps
		assert_eq "$(calls jump_from leaf) $(callers leaf)" '30 10 jumps'
	done
}
