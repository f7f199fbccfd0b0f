#!/usr/bin/env bats
load helpers
load shared_runs

setup() {
	enter_test_directory
}

teardown() {
	:
}

trace_bytes() {
	cat "$EXPERIMENT"/run-0/traces.{otf2,def} "$EXPERIMENT"/run-0/traces/* | wc -c
}

score() {
	jq -cr "$@" score.json
}

# score_of COMMAND...: profiles it, and sets PROFILED.
score_of() {
	trace summary "$@"
	PROFILED=$EXPERIMENT
	strail score --json "$PROFILED" >score.json
}

# assert_predicted MODES COMMAND...
assert_predicted() {
	local mode
	score_of "${@:2}"
	for mode in $1; do
		trace "$mode" "${@:2}"
		assert_near "$(score ".$mode.bytes")" "$(trace_bytes)" 0.2
	done
}

@test "the trace of LAMMPS is predicted within 20%" {
	assert_predicted 'mpi full' mpirun.openmpi -n 2 lmp -in /usr/share/lammps/examples/melt/in.melt -log none
	# Older releases of LAMMPS call MPI_Wtime as often.
	assert_eq "$(score '.runs[0].functions | map(.name) - ["MPI_Wtime"] | .[:3] | sort')" '["MPI_Irecv","MPI_Send","MPI_Wait"]'
}

@test "so are those of OpenMP and of polls between work" {
	OMP_WAIT_POLICY=passive assert_predicted full omp_kernel 3000
	assert_between "$(score .mpi.bytes)" 0 2000
	# Two threads in 3,003 regions.
	assert_near "$(score .full.node_log_bytes)" $((2 * 3003 * 16)) 0.2
	assert_predicted mpi mpirun.openmpi -n 1 mpi_polls overlap 500
}

@test "threads that sleep are not expected to give samples" {
	OMP_WAIT_POLICY=passive score_of mpirun.openmpi -n 2 mpi_planted balanced
	assert_between "$(score '.runs[0].functions[] | select(.name == "[samples]").calls')" 0 100
	score_of sleeping_helpers 0
	assert_between "$(score '.runs[0].functions[] | select(.name == "[samples]").calls')" 50 150
}

@test "bursts of polls between long work are counted as the records that they fold into" {
	score_of mpirun.openmpi -n 1 mpi_timing polls_and_work
	trace mpi mpirun.openmpi -n 1 mpi_timing polls_and_work
	assert_between "$(trace_bytes)" "$(score .mpi.least_bytes)" "$(score .mpi.most_bytes)"
	assert_between "$(score .mpi.bytes)" "$(trace_bytes) * 0.8 - 1024" "$(trace_bytes) * 1.2 + 1024"
	assert_contains "$(strail score "$PROFILED")" 'fold into one record'
}

@test "the range allows for the deep and varied stacks of an interpreter" {
	cat >parse.py <<-'EOF'
		import argparse, ast, inspect, time
		while time.process_time() < 0.4:
		    ast.dump(ast.parse(inspect.getsource(argparse)))
	EOF
	score_of /usr/bin/python3 parse.py
	trace full /usr/bin/python3 parse.py
	assert_between "$(trace_bytes)" "$(score .full.least_bytes)" "$(score .full.most_bytes)"
}

@test "a profile with samples tells what the names of C++ templates take" {
	cat >sorts.cpp <<-'EOF'
		#include <ctime>
		#include <map>
		#include <string>
		#include <vector>
		int main()
		{
			std::map<std::string, std::vector<int>> lists;
			for (int i = 0; std::clock() < CLOCKS_PER_SEC / 4; lists.clear())
				for (int k = 0; k < 9999; k++, i++)
					lists[std::to_string(i % 997)].push_back(i);
		}
	EOF
	g++ -O2 -g -o sorts sorts.cpp
	trace full ./sorts
	strail score --json "$EXPERIMENT" >score.json
	assert_near "$(score .full.bytes)" "$(trace_bytes)" 0.25
}

@test "the filter excludes just the short, frequent calls, whatever their names, and the trace shrinks as promised" {
	assert_predicted full functions_names 3000
	run -0 strail score --shorter-than=1ms --filter=filter "$PROFILED"
	assert_contains "$output" 'The filter excludes 12 functions'
	strail score --shorter-than=1ms --json "$PROFILED" >score.json
	STRAIL_FILTER=$PWD/filter trace full functions_names 3000
	load_report
	assert_eq "$(report '.runs[0].functions | map(select(.kind == "region" or .name == "tiny" and .calls).name)')" \
		'["back\\slash #ax"]'
	assert_between "$(score .filtered.bytes)" "$(trace_bytes) * 0.8 - 4096" "$(trace_bytes) * 1.2 + 4096"
	run -1 strail score --filter=filter "$PROFILED"
	assert_contains "$output" 'filter exists'
}

@test "a new filter keeps the rules that the run had" {
	printf 'SCOREP_REGION_NAMES_BEGIN\r\nEXCLUDE back*' >earlier
	STRAIL_FILTER=$PWD/earlier score_of functions_names 3000
	strail score --shorter-than=1ms --filter=- "$PROFILED" >filter
	STRAIL_FILTER=$PWD/filter trace summary functions_names 3000
	load_report
	assert_eq "$(report '.runs[0].functions | map(select(.kind == "region"))')" '[]'
}

@test "score tells whether max_size would stop the trace" {
	local limit verdict state
	while read -r limit state verdict; do
		export STRAIL_MAX_SIZE=$limit
		score_of functions_names 40000
		assert_contains "$(strail score "$PROFILED" | grep '^  full ')" "$verdict"
		trace full functions_names 40000
		assert_eq "$(manifest .state)" "$state"
	done <<-EOF
		3M partial past 3.00 MiB
		5M complete within 5.00 MiB
	EOF
}

@test "a job's runs add up, and another tool's archive is scored too" {
	score_of bash -c 'for i in 1 2 3 4; do functions_names 1000; done'
	assert_near "$(score .full.bytes)" "$(score '.runs[0].full.bytes * 4')" 0.01
	assert_eq "$(COLUMNS=70 strail score "$PROFILED" | awk '/^  run-/ { runs++ } length > 70 { long++ }
		END { print runs, long + 0 }')" '4 0'
	generate_trace --ranks 2 --events 2000 generated
	assert_contains "$(strail score --top=0 generated)" MPI_Init
}
