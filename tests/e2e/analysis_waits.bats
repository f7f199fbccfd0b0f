#!/usr/bin/env bats
# The waits that the analysis finds in real programs. Lateness is planted with sleeps, in units of 0.3 s.
# lane: alone
load helpers
load shared_runs
load analysis

setup() {
	enter_test_directory
	export OMP_WAIT_POLICY=passive
}

# No job is submitted.
teardown() {
	true
}

# planted MODE SCENARIO
planted() {
	trace "$1" mpirun.openmpi -n 3 mpi_waits "$2"
	analyse "$EXPERIMENT"
}

# inside PROGRAM FUNCTION: a condition on the site of a call
inside() {
	awk -v file="$1.c" -v name="$2" '/^[A-Za-z].*\)$/ { is_in = index($0, " " name "(") || index($0, "*" name "(") }
		is_in { sites = sites ", \047" file ":" NR "\047" } END { print "site IN (" substr(sites, 3) ")" }' \
		"$ROOT/tests/programs/$1.c"
}

# assert_waits KIND CONDITION [UNITS]
assert_waits() {
	assert_between "$(total "$1" "$2") / 0.3" "0.6 * ${3:-1}" "1.9 * ${3:-1}" && return
	echo "units of $1 where ${2:0:200}"
	return 1
}

@test "each kind of MPI waiting is found at its call, with the rank that caused it" {
	local place kind calls where
	planted mpi every_kind
	while read -r place kind calls; do
		where="$(inside mpi_waits "$place") AND rank = 0 AND instr('$calls ', function || ' ')"
		assert_waits "$kind" "$where"
		assert_eq "$(analysis "SELECT cause FROM worst_wait JOIN metric ON metric.id = worst_wait.metric WHERE
			name = '$kind' AND path IN (SELECT path FROM cell WHERE $where) ORDER BY end - begin DESC LIMIT 1")" 2
	done <<-'EOF'
		late_sender late_sender MPI_Recv
		wildcard late_sender MPI_Recv
		wrong_order late_sender MPI_Recv
		wrong_order late_sender_wrong_order MPI_Recv
		wait_for_all late_sender MPI_Waitall
		late_receiver late_receiver MPI_Ssend
		test_loop polling MPI_Test
		probe_loop polling MPI_Iprobe
		probe late_sender MPI_Probe
		probe_then_work late_sender MPI_Probe
		matched_probe late_sender MPI_Mprobe
		persistent late_sender MPI_Wait
		barrier wait_at_barrier MPI_Barrier
		allreduce wait_at_nxn MPI_Allreduce
		broadcast late_broadcast MPI_Bcast
		reduce early_reduce MPI_Reduce
		nonblocking nonblocking_collective MPI_Wait
		creation wait_at_creation MPI_Comm_split
		scan early_scan MPI_Scan
		part_broadcast late_broadcast MPI_Bcast
		inter_message late_sender MPI_Recv
		inter_broadcast late_broadcast MPI_Bcast
		inter_barrier wait_at_barrier MPI_Barrier
		fence rma_sync MPI_Win_fence
		put_in_epoch rma_sync MPI_Win_start MPI_Win_complete
		put_in_epoch rma_sync MPI_Win_wait
		window_lock rma_sync MPI_Win_lock MPI_Win_unlock
		main wait_at_finalize MPI_Finalize
	EOF
	assert_waits late_sender_wrong_order 1
	assert_eq "$(total late_broadcast "rank = 1 AND NOT $(inside mpi_waits broadcast)") $(total early_reduce 'rank > 0')" '0.0 0.0'
	assert_between "$(total barrier_completion)" 1e-9 1
	assert_between "$(total nxn_completion)" 1e-9 1
	assert_eq "$(fact unmatched_messages) $(fact clock_violations)" '0 0'
	assert_no_flaws
	assert_laws
}

@test "threads that call MPI wait each for their own message, also for one that another thread asked for" {
	planted full threads
	assert_waits late_sender "$(inside mpi_waits own_tag) AND rank = 0 AND thread > 0"
	assert_waits late_sender "$(inside mpi_waits handed_over) AND rank = 0 AND thread > 0"
	assert_eq "$(fact messages) $(fact unmatched_messages)" '3 0'
	assert_no_flaws
	assert_laws
}

@test "OpenMP barriers, tasks, locks, idle threads and nested teams, on libgomp and libomp" {
	local program
	for program in omp_waits omp_waits_clang; do
		trace full "$program"
		analyse "$EXPERIMENT"
		assert_waits omp_barrier "$(inside omp_waits explicit_barrier) AND thread = 0"
		assert_waits omp_barrier "function LIKE '%implicit%:$(line_of omp_waits.c '/* implicit_barrier')' AND thread = 1"
		assert_waits omp_barrier "$(inside omp_waits barrier_with_task)"
		assert_waits omp_lock "$(inside omp_waits lock) AND thread = 1"
		assert_waits omp_lock "$(inside omp_waits critical) AND thread = 1"
		assert_waits omp_idle 'thread = 1'
		assert_no_flaws
		assert_laws
		trace full "$program" nested
		analyse "$EXPERIMENT"
		assert_waits omp_barrier "function LIKE '% barrier%' AND $(inside omp_waits nested)"
		assert_waits omp_barrier "function LIKE '%implicit%' AND thread = 0" 3
		assert_no_flaws
		assert_laws
	done
}

# The function and rank with the highest delay cost, of those of a kind.
leading_cause() {
	analysis "SELECT function, rank FROM cell WHERE metric = 'delay_cost' AND function IN
		(SELECT name FROM function WHERE kind = '$1') GROUP BY function, rank ORDER BY total(value) DESC LIMIT 1"
}

@test "in an unmodified program samples name the function and line that the others waited for" {
	planted full culprit
	assert_eq "$(leading_cause sampled)" 'burn|2'
	# Two ranks wait for 0.3 s of CPU time. On a busy machine samples explain up to four times that.
	assert_between "$(total delay_cost "function = 'burn' AND path IN (SELECT inlined.id FROM path AS inlined
		JOIN path AS host ON host.id = inlined.parent JOIN function ON function.id = host.function WHERE name = 'assemble')")" 0.4 3
	assert_eq "$(analysis 'SELECT file, line FROM delay_line ORDER BY cost DESC LIMIT 1' | sed 's|.*/||')" \
		"clock.h|$(line_of clock.h 'for (int i')"
	assert_laws
}

@test "without samples the calls around that code name it" {
	planted mpi culprit
	local before after
	before=$(line_of mpi_waits.c 'before the work') after=$(line_of mpi_waits.c 'after the work')
	assert_eq "$(leading_cause between)" "between mpi_waits.c:$before and mpi_waits.c:$after|2"
	assert_between "$(total delay_cost "function LIKE 'between%' AND rank = 2")" "0.8 * $(total wait_at_nxn)" 100
}

@test "of two paths to one parallel region, the one in which a rank was late has the cost" {
	planted full two_callers
	assert_eq "$(analysis "WITH RECURSIVE below(id, phase) AS (
			SELECT path.id, name FROM path JOIN function ON function.id = function WHERE name LIKE '%even'
			UNION SELECT path.id, phase FROM path JOIN below ON parent = below.id)
		SELECT phase FROM delay JOIN below ON below.id = path GROUP BY phase ORDER BY total(total) DESC LIMIT 1")" uneven
	assert_laws
}

@test "a killed and a deadlocked run keep the waits that came before their end" {
	local ending
	for ending in killed deadlock; do
		run ! trace mpi mpirun.openmpi -n 3 mpi_waits "$ending"
		analyse "$PWD"/mpi.*
		assert_waits late_sender "$(inside mpi_waits late_sender)"
		assert_between "$(fact critical_path_s)" "0.5 * $(fact duration_s)" 100
		# The network is not to blame for the call that never returned.
		assert_between "$(fact ideal_s)" "0.7 * ($(fact end_s) - $(fact begin_s))" 100
		assert_laws
		rm -r mpi.*
	done
}

# A receive that was matched with the next round's send would wait for a unit.
assert_nothing_false() {
	assert_eq "$(fact has_gaps) $(fact clock_repaired)" '1 0'
	assert_between "$(fact messages)" 1 23
	assert_eq "$(analysis "SELECT count(*) FROM worst_wait JOIN metric ON metric.id = metric
		WHERE name LIKE 'late%' AND end - begin > 0.15")" 0
	assert_no_flaws
	assert_laws
	load_report
	assert_between "$(report '.runs[0].efficiency.parallel')" 0.75 1
	assert_contains "$(report '.runs[0].notes')" 'The trace has gaps'
}

@test "pauses, a window of time and a choice of ranks bring no flaws, waits or losses of efficiency" {
	planted mpi paused
	assert_nothing_false
	STRAIL_RANKS=0-1 planted mpi even
	assert_nothing_false
	STRAIL_START=1 planted mpi even
	assert_nothing_false
}
