# For tests that run on both MPIs. Open MPI is the default.

MPIS=(openmpi mpich)

# use_mpi NAME: from here on, programs and launchers are that MPI's.
use_mpi() {
	echo "MPI $1"
	PATH=$PROGRAMS/$1:$PROGRAMS:$PATH
	export MPIRUN=mpirun.$1
	[ "$1" = mpich ] || return 0
	# Shared memory and loopback only. Hydra would ask DNS for the names of the private cluster's nodes.
	export UCX_TLS=self,sm UCX_NET_DEVICES=lo UCX_LOG_LEVEL=error HYDRA_IFACE=lo RES_OPTIONS=attempts:0
}

# use_modes MODE...: narrows assert_exact to these.
use_modes() {
	# shellcheck disable=SC2034 # ledger.bash reads it
	MODES=("$@")
}

# assert_exact_on_both RANKS 'MESSAGES BYTES' PROGRAM...
assert_exact_on_both() {
	local mpi
	for mpi in "${MPIS[@]}"; do
		use_mpi "$mpi"
		assert_exact "$@"
	done
}

# assert_bytes_in_profile_only: for calls whose bytes are in no MPI event.
assert_bytes_in_profile_only() {
	facts ledger --slurp ledger.*.json >ledger.txt
	facts '.runs[0] | report' report.json | diff -u --label program --label report ledger.txt -
	check_trace
	diff -u <(grep -v 'bytes sent' ledger.txt) <(facts trace trace.json | grep -v 'bytes sent')
}

# What strail said, but for the lines that close every job.
warnings() {
	grep '^strail: ' job.err | grep -vE 'ranks?, [0-9.]+ s|the experiment is in|look at it with' || true
}
