#!/usr/bin/env bats
# What becomes a run, however it is started.
# lane: waiting
load helpers
load ledger

runs() {
	report '[.runs[] | "\(.command[0] | sub(".*/"; "")) \(.ranks)"] | join(", ")'
}

@test "srun records across two nodes in every mode" {
	local mode
	for mode in "${MODES[@]}"; do
		step --trace="$mode" -N 2 -n 4 --ntasks-per-node=2 mpi_random traffic 3 50
		load_report
		assert_eq "$(runs), $(report '.runs[0].mode')" "mpi_random 4, $mode"
		assert_matches_ledger
	done
	assert_eq "$(jq -c .nodes trace.json)" '["n1","n1","n2","n2"]'
	assert_between "$(jq .reversed_s trace.json)" 0 0.0001
}

@test "mpirun in a script is one run, although its ranks are in two steps" {
	batch --trace=full -N 2 --ntasks-per-node=2 <<<'mpirun.openmpi mpi_random traffic 4 50'
	load_report
	assert_eq "$(runs)" 'mpi_random 4'
	assert_matches_ledger
	assert_eq "$(jq -c .nodes trace.json)" '["n1","n1","n2","n2"]'
}

@test "an MPI program that the script starts directly is a run of one rank" {
	batch --trace=mpi <<<'mpi_blocking ring'
	load_report
	assert_eq "$(runs)" 'mpi_blocking 1'
	assert_matches_ledger
}

@test "a program behind a wrapper script is the run, and the wrapper is none" {
	step --trace=mpi -N 2 -n 2 bash -c 'hostname >/dev/null; mpi_blocking modes; true'
	load_report
	assert_eq "$(runs)" 'mpi_blocking 2'
	assert_matches_ledger
}

@test "several launches are separate runs, in the order of their starts" {
	local run
	batch --trace=mpi -N 2 --ntasks-per-node=2 <<-'EOF'
		mkdir 0 1 2 3 4
		cd 0 && srun mpi_blocking ring
		cd ../1 && mpirun.openmpi -n 3 mpi_collectives blocking
		cd ../2 && mpirun.openmpi -n 2 mpi_requests forms
		cd ../3 && mpi_blocking ring
		cd ../4 && srun -n 2 mpi_requests cancel
	EOF
	load_report
	assert_eq "$(runs)" 'mpi_blocking 4, mpi_collectives 3, mpi_requests 2, mpi_blocking 1, mpi_requests 2'
	for run in 0 1 2 3 4; do
		assert_matches_ledger "$run" "$run"
	done
}

@test "two worlds at the same time stay apart" {
	batch --trace=mpi -n 4 -N 1 <<-'EOF'
		mkdir 0 1
		# Two of them race to create the directory that they share.
		(cd 0 && OMPI_MCA_orte_tmpdir_base=$PWD PRTE_MCA_prte_tmpdir_base=$PWD mpirun.openmpi -n 2 mpi_random traffic 5 500) &
		(cd 1 && OMPI_MCA_orte_tmpdir_base=$PWD PRTE_MCA_prte_tmpdir_base=$PWD mpirun.openmpi -n 2 mpi_random traffic 6 500) &
		wait
	EOF
	load_report
	assert_eq "$(runs)" 'mpi_random 2, mpi_random 2'
	assert_matches_ledger 0 "$(report '.runs[0].command[2] | tonumber - 5')"
	assert_matches_ledger 1 "$(report '.runs[1].command[2] | tonumber - 5')"
}

@test "a report in the script, right after each launch, has that launch in full" {
	batch --trace=full -N 2 --ntasks-per-node=2 <<-'EOF'
		srun mpi_blocking ring
		strail report --json >1.json
		mpirun.openmpi mpi_blocking wildcards
		strail report --json >2.json
		mpi_blocking ring
		strail report --json >3.json
	EOF
	assert_eq "$(jq -c '[.runs[].messages.count]' 1.json 2.json 3.json | xargs)" '[12] [12,6] [12,6,3]'
	load_report
	assert_eq "$(report '[.state, .runs[].messages.count]')" '["complete",12,6,3]'
	check_trace 0
	check_trace 1
	check_trace 2
}

@test "shells and short commands make no run and no file" {
	batch --trace=full -N 2 <<-'EOF'
		for i in {1..20}; do sh -c 'date | sort | cat' >/dev/null; done
		busy for 100
		find "$CLUSTER/scratch" -mindepth 2
	EOF
	assert_eq "$(cat job.out)" ''
	assert_eq "$(manifest '.runs | length')" 0
	assert_eq "$(ls "$EXPERIMENT")" experiment.json
}

@test "a program without MPI in the script becomes a run after a second of CPU time" {
	batch --profile=sample <<-'EOF'
		busy for 100
		busy for 1600
		sleep 1.2
	EOF
	load_report
	assert_eq "$(report '[.runs[].command[1:]]')" '[["for","1600"]]'
}

@test "a step's own task is a run, however short" {
	step --profile=summary -N 2 -n 2 busy for 1
	load_report
	assert_eq "$(runs)" 'busy 2'
}
