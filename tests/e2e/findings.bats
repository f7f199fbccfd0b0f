#!/usr/bin/env bats
# Each finding on a program with that one fault. The programs' work lasts a fixed time, however busy the machine is.
# shellcheck disable=SC2016
# lane: alone
load helpers
load report

setup() {
	enter_test_directory
	export OMP_WAIT_POLICY=passive OMP_NUM_THREADS=1
}

# assert_leading KIND PART...: of the loaded report. Ranks that share this machine's few CPUs may be a finding too.
assert_leading() {
	local finding part
	report '.runs[0].findings[].text'
	finding=$(report --arg kind "$1" '.runs[0].findings | map(select(.kind == $kind or .kind != "oversubscription"))[0]')
	assert_eq "$(jq -r .kind <<<"$finding")" "$1"
	for part in "${@:2}"; do
		assert_contains "$(jq -r .text <<<"$finding")" "$part"
	done
	assert_eq "$(report '.runs[0] | (.findings | map(.cost_s) | . == (sort | reverse)) and
		(.waits == null or all(.findings[].worst; .end_s > .begin_s and .rank >= 0 and .thread >= 0 and .location >= 0))')" true
}

# The same from the trace, and then from the profile alone.
assert_leading_in_both() {
	assert_leading "$@"
	strail report --json --no-analysis "$EXPERIMENT" >report.json
	assert_leading "$@"
}

site_of() {
	echo "mpi_planted.c:$(line_of mpi_planted.c "$1")"
}

first_cpu() {
	taskset -pc $$ | sed 's/.*: //; s/[-,].*//'
}

@test "a balanced hybrid program has no finding, from a trace or a profile" {
	trace_ranks full 2 mpi_planted balanced
	assert_eq "$(report '.runs[0].findings')" '[]'
	assert_between "$(report '.runs[0].efficiency.parallel')" 0.9 1
	assert_between "$(report '.runs[0].efficiency | .mpi.parallel * .openmp.parallel / .parallel')" 0.999 1.001
	assert_contains "$(first_screen "$EXPERIMENT")" 'No findings'
	assert_eq "$(strail report --json --no-analysis "$EXPERIMENT" | jq -c '.runs[0].findings')" '[]'
}

@test "imbalance names who waits where, and the rank, function and line that are late" {
	trace_ranks full 2 mpi_planted imbalance
	assert_between "$(report '.runs[0].efficiency.load_balance')" 0.6 0.75
	assert_contains "$(first_screen "$EXPERIMENT")" 'Spread that work'
	assert_leading_in_both imbalance 'Rank 0 waits' "in MPI_Allreduce ($(site_of MPI_Allreduce))" 'because rank 1 spends' \
		'(mpi_planted.c:' assemble
}

@test "imbalance is found without samples too, and a key that the mode cannot give is absent" {
	trace_ranks mpi 2 mpi_planted imbalance
	assert_leading imbalance 'because rank 1 spends' 'in the code between'
	assert_between "$(report '.runs[0].findings[0].cost_s')" 0.15 0.6
	assert_eq "$(report '.runs[0].functions | map(select(.kind == "between") | keys) | unique')" \
		'[["critical_path_s","delay_cost_s","kind","name"]]'
	assert_eq "$(report '.runs[0].waits | [has("wait_at_nxn_s"), has("omp_barrier_s")]')" '[true,false]'
	trace_ranks summary 2 mpi_planted imbalance
	assert_leading imbalance 'Rank 0 waits' 'because rank 1 spends'
	assert_eq "$(report '.runs[0] | [(.efficiency | keys), has("waits"), has("critical_path_s"), .findings[0].worst]')" \
		'[["communication","load_balance","parallel","run_s"],false,false,null]'
}

@test "a pause on some ranks is no imbalance, and hides none among the others" {
	trace_ranks mpi 2 mpi_planted paused
	for option in --wide --no-analysis --from=1ms; do
		assert_eq "$(strail report --json "$option" "$EXPERIMENT" | query_json /dev/stdin '.runs[0] | [.efficiency.load_balance,
			any(.findings[]; .kind == "imbalance"), any(.notes[]; test("leave out rank 0,"))]')" '[1,false,true]'
	done
	trace_ranks summary 3 mpi_planted paused
	assert_leading imbalance 'Rank 1 waits' 'because rank 2 spends'
}

@test "a rank that is not traced does not stretch the run, or the critical path, of those that are" {
	bounded strail run --trace=mpi --trace-set=ranks=0-1 -- mpirun.openmpi -n 3 mpi_planted imbalance </dev/null
	strail report --json --from=1us strail-local-* >report.json
	assert_eq "$(report '.runs[0] | [any(.notes[]; test("leave out rank 2,")), (.functions[] |
		select(.name == "MPI_Allreduce").critical_path_s > 0)]')" '[true,true]'
}

@test "an inlined function is named by a trace as by a profile" {
	trace_ranks full 2 "$BUILD/examples/heat" 800
	for option in --wide --no-analysis; do
		assert_contains "$(strail report --json "$option" "$EXPERIMENT" | jq -r '.runs[0].findings[].text')" \
			'only rank 0 spends time in react (heat.c:'
	done
}

@test "work that one rank does alone is a serial section" {
	trace_ranks full 3 mpi_planted serial_rank
	assert_leading_in_both serial_section 'Ranks 1-2 wait' MPI_Bcast 'only rank 0' prepare
}

@test "ranks that work one after another are serialised, not imbalanced" {
	trace_ranks mpi 3 mpi_planted chain
	assert_leading serialisation 'one after another' 'Send results'
	assert_between "$(report '.runs[0].efficiency.serialisation')" 0.3 0.5
	assert_between "$(report '.runs[0].efficiency.load_balance')" 0.85 1
	strail report --json --no-analysis "$EXPERIMENT" >report.json
	assert_leading communication 'Even the busiest rank'
}

@test "many small messages" {
	trace_ranks mpi 2 mpi_planted small_messages
	for option in --wide --no-analysis; do
		assert_contains "$(strail report --json "$option" "$EXPERIMENT" | jq -r '.runs[0].findings[] |
			select(.kind == "small_messages").text')" "from MPI_Send ($(site_of 'MPI_Send(&value')). Pack them"
	done
}

@test "small puts and gets are one-sided operations, not collectives" {
	trace_ranks summary 2 mpi_planted small_one_sided
	assert_eq "$(report '.runs[0].findings | map(.kind | select(startswith("small_")))')" '["small_one_sided"]'
	assert_contains "$(report '.runs[0].findings[].text')" \
		"$(report '[.runs[0].functions[] | select(.name | IN("MPI_Put", "MPI_Get")).calls] | add') one-sided operations of 8 bytes"
}

@test "making communicators is not moving data" {
	trace_ranks mpi 1 mpi_planted communicators
	assert_leading transfer "MPI's own work" 'the most in MPI_Comm_' 'reuse communicators'
}

@test "a call in a stripped program is named by its address" {
	strip -o stripped "$PROGRAMS/mpi_planted"
	trace_ranks mpi 2 "$PWD/stripped" small_messages
	for option in --wide --no-analysis; do
		assert_contains "$(strail report --json "$option" "$EXPERIMENT" | jq -r '.runs[0].findings[].text')" \
			'from MPI_Send (stripped+0x'
	done
}

@test "slow I/O" {
	trace_ranks full 2 mpi_planted small_writes
	assert_leading_in_both slow_io 'Rank 0 spends' "write ($(site_of 'write(file'))" '200000 calls of 8 bytes' planted.out
}

@test "an uneven OpenMP team" {
	trace_ranks full 1 mpi_planted thread_imbalance
	assert_leading_in_both openmp_imbalance '!$omp implicit barrier' 'thread 1 spends' assemble
}

@test "a team that waits for one thread's MPI call is not told to change its schedule" {
	trace_ranks full 2 mpi_planted funnelled
	for option in --wide --no-analysis; do
		assert_contains "$(strail report --json "$option" "$EXPERIMENT" | jq -r '.runs[0].findings[].text')" \
			"thread 0 of rank 0 comes late from MPI_Allreduce ($(site_of MPI_Allreduce)). Shorten that call"
	done
}

@test "a serial section between parallel regions" {
	trace_ranks full 1 mpi_planted serial_section
	assert_leading_in_both serial_section 'only the main thread' prepare
}

@test "a main thread that waits for a plain thread is no serial section" {
	trace_ranks full 1 mpi_planted plain_thread
	assert_eq "$(report '[.runs[0].findings[] | select(.kind == "serial_section")]')" '[]'
}

@test "forks that only compute count as ranks, and their sleeping parent is not blamed" {
	cat >forks.c <<-'EOF'
		#include "clock.h"
		#include <sys/wait.h>
		#include <unistd.h>
		int main(void)
		{
			for (int i = 0; i < 2; i++, wait(NULL))
				if (!fork())
					burn(0.15), _exit(0);
		}
	EOF
	gcc -D_GNU_SOURCE -I"$ROOT/tests/programs" -o forks forks.c
	trace full ./forks
	for option in --wide --no-analysis; do
		strail report --json "$option" "$EXPERIMENT" >report.json
		assert_between "$(report .runs[0].efficiency.load_balance)" 0.4 0.9
		assert_eq "$(report '[.runs[0].findings[].kind | select(. == "serial_section" or . == "imbalance")]')" '[]'
	done
}

@test "a contended lock" {
	trace_ranks full 1 mpi_planted lock
	assert_leading_in_both lock_contention '!$omp critical @mpi_planted.c'
	assert_eq "$(report '.runs[0].findings | length')" 1
}

@test "more ranks than the job has CPUs" {
	trace sample taskset -c "$(first_cpu)" mpirun.openmpi -n 3 mpi_planted compute
	manifest '.job.cpus = 1' >manifest.json
	mv manifest.json "$EXPERIMENT/experiment.json"
	load_report
	assert_leading oversubscription 'Ranks 0-2 share 1 CPU' 'ask for more CPUs'
	# A sample in a region's own code does not make all of the region's time running time.
	sqlite3 "$EXPERIMENT/run-0/profile.sqlite" "INSERT OR IGNORE INTO value SELECT path.id, 0, metric.id, 1
		FROM path JOIN function ON function.id = function, metric WHERE kind = 'openmp' AND metric.name = 'samples'"
	load_report
	assert_leading oversubscription 'Ranks 0-2 share 1 CPU' 'ask for more CPUs'
}

@test "threads that are bound to one of the job's CPUs" {
	[ "$(nproc --all)" -gt 1 ] || skip "needs two CPUs"
	for mode in full summary; do
		OMP_NUM_THREADS=3 trace_ranks "$mode" 1 taskset -c "$(first_cpu)" mpi_planted compute
		assert_leading binding 'The 3 threads of rank 0 share 1 CPU' --cpus-per-task
	done
}

@test "time in MPI that other programs took is oversubscription, not transfer" {
	[ "$(env -u OMP_NUM_THREADS nproc)" -gt 1 ] || skip "needs two CPUs"
	local cpus hogs=()
	cpus=$(/usr/bin/python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2], sep=",")')
	for _ in 1 2 3 4; do
		taskset -c "$cpus" timeout 60 sh -c 'while :; do :; done' 3>&- 4>&- &
		hogs+=($!)
	done
	trace full taskset -c "$cpus" mpirun.openmpi -n 2 "$BUILD/examples/heat" 150 || true
	kill "${hogs[@]}"
	for option in --wide --no-analysis; do
		strail report --json "$option" "$EXPERIMENT" >report.json
		assert_contains "$(report '.runs[0].notes')" 'Oversubscribed: other work had the CPUs'
		assert_between "$(report '.runs[0] | ([.findings[] | select(.kind | IN("transfer", "communication")).cost_s]
			| add // 0) / .efficiency.run_s')" 0 0.4
	done
}

@test "a slow node of the cluster" {
	step --trace=mpi -N 2 --ntasks-per-node=2 mpi_planted slow_node
	load_report
	assert_leading_in_both slow_node 'Ranks 0-1 wait' 'node n2 seems slow' --exclude=n2
}

@test "a node is slow only if all its ranks are, in all that they do" {
	stepped slow 3 30,20 30,20 45,30 45,30 30,20 30,20
	assert_leading slow_node 'node n2 seems slow: its ranks 2-3 take 1.5 times as long'
	assert_eq "$(report '.runs[0].findings | length')" 1
	stepped one_rank_a_node 3 30,20 45,30 30,20
	assert_leading slow_node 'node n2'
	stepped one_function 3 30,20 30,20 60,20 60,20 30,20 30,20
	assert_leading imbalance 'ranks 2-3 spend 2.0 times as long in assemble'
	stepped one_rank 2 30,20 30,20 30,20 45,30
	assert_leading imbalance 'rank 3 spends'
	stepped rising 2 10,10 20,20 30,30 40,40
	assert_leading imbalance
}

@test "a rank that is slow in every kernel is one finding, with the cost of all" {
	generate_trace slow --ranks 8 --slow-rank 2 --functions 6 --pattern halo --events 30000
	load_report slow
	assert_leading imbalance 'rank 2 spends 2.0 times as long in kernel_' 'and 5 other functions'
	assert_eq "$(report '.runs[0].findings | length')" 1
	assert_between "$(report '.runs[0] | .findings[0].cost_s / .efficiency.run_s')" 0.38 0.48
	stepped unlike 1 30,20 30,20 30,20 42,80
	assert_leading imbalance '4.0 times as long in solve'
	assert_eq "$(report '.runs[0].findings | length')" 2
}

@test "of ranks whose steps vary at random, only those of a pipeline work one after another" {
	need_references
	load_report "$REFERENCES/scorep7-mix"
	assert_eq "$(report '.runs[0].findings | map(.text | select(test("one after another")) | test("under pipeline"))')" '[true]'
	assert_leading serialisation 'take turns to be late in assemble' 'Balance each step'
}

@test "a run that hangs is not taken for slow communication" {
	trace mpi mpirun.openmpi --timeout 3 -n 2 mpi_stuck ring || true
	load_report
	assert_leading stuck 'MPI_Recv (mpi_stuck.c:' 'never returns'
	assert_eq "$(report '.runs[0].findings | map(select(.kind == "transfer"))')" '[]'
}

@test "the first screen of another tool's CUDA archive says that device work is left out" {
	need_references
	assert_contains "$(first_screen "$REFERENCES/casita-cuda")" 'is not analysed. The host spent 13%'
}

@test "with CUDA loaded, the first screen says what is missing, and its time is not useful work" {
	cp "$PROGRAMS/mock_cudart" libcudart.so.12
	trace_ranks full 1 mpi_planted device "$PWD/libcudart.so.12"
	for option in --wide --no-analysis; do
		assert_contains "$(first_screen "$option" "$EXPERIMENT")" 'Device work was not recorded (CUDA loaded)'
		strail report --json "$option" "$EXPERIMENT" >report.json
		assert_between "$(report '.runs[0].efficiency.offload')" 0.05 0.995
		assert_between "$(report '.runs[0].efficiency | .load_balance * .communication * .offload / .parallel')" 0.999 1.001
	done
	trace_ranks summary 1 mpi_planted device "$PWD/libcudart.so.12"
	assert_contains "$(report '.runs[0].notes[0]')" 'cannot tell time in those libraries from useful work'
}
