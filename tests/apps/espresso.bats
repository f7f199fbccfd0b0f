#!/usr/bin/env bats
# Quantum ESPRESSO on a cell of silicon: Fortran, with ScaLAPACK's C beside it.
load apps

setup() {
	enter_test_directory
	export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
	cat >silicon.in <<-'EOF'
		&control pseudo_dir = '/usr/share/espresso/pseudo', outdir = '.', tprnfor = .true. /
		&system ibrav = 2, celldm(1) = 10.2, nat = 2, ntyp = 1, ecutwfc = 20 /
		&electrons conv_thr = 1d-9 /
		ATOMIC_SPECIES
		Si 28.086 Si.pz-vbc.UPF
		ATOMIC_POSITIONS alat
		Si 0.00 0.00 0.00
		Si 0.26 0.25 0.25
		K_POINTS automatic
		2 2 2 1 1 1
	EOF
}

energies_and_forces() {
	grep -E 'total energy +=|force =' job.out
}

@test "Quantum ESPRESSO finds the energies and forces that it does untraced, and gives a valid trace" {
	assert_traced_like_untraced energies_and_forces -N 2 -n 4 pw.x -npool 2 -in silicon.in
	assert_eq "$(count_calls MPI_Finalize)" 4
	assert_between "$(count_calls MPI_Allreduce)" 1000 1000000
	assert_between "$(count_calls MPI_Alltoall)" 1000 1000000
}
