#!/usr/bin/env bats
# GROMACS on a box of water: C++ with MPI and OpenMP.
load apps

setup() {
	enter_test_directory
	export GMX_MAXBACKUP=-1 OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive
	bounded gmx -quiet solvate -cs spc216 -box 3 -o water.gro
	cat >water.top <<-EOF
		#include "oplsaa.ff/forcefield.itp"
		#include "oplsaa.ff/spce.itp"
		[ system ]
		water
		[ molecules ]
		SOL $(grep -c OW water.gro)
	EOF
	printf '%s\n' 'nsteps = 200' 'dt = 0.001' 'coulombtype = PME' 'rcoulomb = 0.9' 'rvdw = 0.9' >water.mdp
	bounded gmx -quiet grompp -f water.mdp -c water.gro -p water.top -o water.tpr
}

final_positions() {
	cat confout.gro && rm confout.gro
}

@test "GROMACS moves every atom as it does untraced, and gives a valid trace of ranks and threads" {
	assert_traced_like_untraced final_positions -N 2 -n 2 -c 2 gmx_mpi mdrun -s water.tpr -reprod -pin off
	assert_between "$(report '.runs[0].messages.count')" '200 * 4' 100000
	assert_between "$(report '.runs[0].threads')" 4 16
	assert_between "$(jq .events.ThreadFork trace.json)" '200 * 2' 1000000
}
