#!/usr/bin/env bats
# The HPC Challenge benchmarks: C with many short calls, polls, wildcards and cancelled receives.
load apps

setup() {
	enter_test_directory
	export OPENBLAS_NUM_THREADS=1
	sed -E 's/^2( +Ps)/1\1/; s/^1000( +Ns)/200\1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
}

verdicts_and_residuals() {
	grep -E '^(Success|HPL_(Rnorm|Anorm|Xnorm|Bnorm)[1I]|MPIFFT_maxErr|MPIRandomAccess(_LCG)?_Errors)=' hpccoutf.txt
	rm hpccoutf.txt
}

@test "hpcc has the residuals that it has untraced, and gives a valid trace" {
	assert_traced_like_untraced verdicts_and_residuals -N 1 -n 2 hpcc
	assert_contains "$(cat untraced.txt)" Success=1
	assert_between "$(report '.runs[0].messages.count')" 1000 10000000
}
