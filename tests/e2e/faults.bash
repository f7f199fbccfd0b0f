# Small file systems, a memory cgroup and a cluster for a test to break. Its teardown calls undo_faults.

# mount_small tmpfs|ext4 SIZE DIRECTORY
mount_small() {
	local options=(-t tmpfs -o "size=$2" tmpfs) image=$BATS_TEST_TMPDIR/image.${#MOUNTS[@]}
	mkdir -p "$3"
	if [ "$1" = ext4 ]; then
		truncate -s "$2" "$image"
		PATH=$PATH:/usr/sbin:/sbin mkfs.ext4 -q -m 0 -O ^has_journal "$image" || skip 'needs mkfs.ext4'
		options=(-o loop "$image")
	fi
	mount "${options[@]}" "$3" || skip "needs the right to mount $1"
	MOUNTS+=("$(realpath "$3")")
}

# mount_dead DIRECTORY: a FUSE file system that no daemon serves, as a network file system that has lost its server.
# It fails instead of hanging once the test's shell has gone.
mount_dead() {
	mkdir -p "$1"
	MOUNTS+=("$(realpath "$1")")
	exec {DEAD_FUSE}<>/dev/fuse &&
		mount -i -c -t fuse -o "fd=$DEAD_FUSE,rootmode=40000,user_id=0,group_id=0" dead "${MOUNTS[-1]}" && return
	unset 'MOUNTS[-1]'
	skip 'needs the right to mount FUSE'
}

# freeze DIRECTORY: of mount_small ext4. Writers wait and cannot be killed, until thaw, also if the test is killed.
freeze() {
	FROZEN=$(realpath "$1")
	# shellcheck disable=SC2016
	exec {THAW_SIGN}> >(exec setsid bash -c 'read -rt 180; /usr/sbin/fsfreeze -u "$0"' "$FROZEN" &>/dev/null 3>&- 4>&-)
	/usr/sbin/fsfreeze -f "$FROZEN" || skip 'needs fsfreeze'
}

# Ends both kinds of hang.
thaw() {
	[ -z "${DEAD_FUSE-}" ] || exec {DEAD_FUSE}>&-
	DEAD_FUSE=
	[ -n "${FROZEN-}" ] || return 0
	exec {THAW_SIGN}>&-
	/usr/sbin/fsfreeze -u "$FROZEN" 2>/dev/null || true
	FROZEN=
}

# fill DIRECTORY: takes all the room on its file system.
fill() {
	cat /dev/zero >"$1/filler" 2>/dev/null || [ -s "$1/filler" ]
}

# make_memory_cgroup SIZE: sets MEMORY_CGROUP, below the cgroup that the tests run in.
make_memory_cgroup() {
	local own parent limit=memory.limit_in_bytes
	own=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
	parent=/sys/fs/cgroup/memory$own
	[ -n "$own" ] || parent=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup) limit=memory.max
	[ "$(wc -l </proc/swaps)" -le 1 ] || skip 'needs a machine without swap'
	mkdir "$parent/strail-test-$$" || skip 'needs the right to create a cgroup'
	MEMORY_CGROUP=$parent/strail-test-$$
	echo "$1" >"$MEMORY_CGROUP/$limit" || skip 'needs the memory controller'
}

# confined COMMAND...: the command that runs it in the test's memory cgroup
confined() {
	# shellcheck disable=SC2016
	printf '%q ' sh -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$MEMORY_CGROUP" "$@"
}

oom_kills() {
	sed -n 's/^oom_kill //p' "$MEMORY_CGROUP"/memory.{oom_control,events} 2>/dev/null || true
}

# start_cluster_to_break [OPTIONS]: switches CLUSTER to one with its own copy of the installation, in PARTS.
start_cluster_to_break() {
	CLUSTER=$(mktemp -d -t cluster.XXXXXX)
	BROKEN_CLUSTER=$CLUSTER PARTS=$CLUSTER/build/lib/strail
	mkdir -p "$PARTS"
	cp -r "$BUILD"/lib/strail/* "$PARTS"
	"$ROOT/contrib/cluster" start "$CLUSTER" --build "$CLUSTER/build" "$@" 3>&- 4>&-
	export SLURM_CONF=$CLUSTER/slurm.conf
}

# before_strail_node <<<SCRIPT: runs the script, with the helper's arguments, each time before the real one.
before_strail_node() {
	mv "$PARTS/strail-node" "$PARTS/strail-node.real"
	printf '#!/bin/bash\n%s\nexec "%s" "$@"\n' "$(cat)" "$PARTS/strail-node.real" >"$PARTS/strail-node"
	chmod +x "$PARTS/strail-node"
}

undo_faults() {
	local directory
	cd /
	thaw
	[ -z "${BROKEN_CLUSTER-}" ] || { "$ROOT/contrib/cluster" stop "$BROKEN_CLUSTER" && rm -rf "$BROKEN_CLUSTER"; }
	for directory in "${MOUNTS[@]}"; do
		umount -l "$directory"
	done
	[ -z "${MEMORY_CGROUP-}" ] || wait_until rmdir "$MEMORY_CGROUP"
}
