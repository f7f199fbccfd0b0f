#!/usr/bin/env bats
# The guards of docs/security.md, with slurmd as root and two ordinary users.
# shellcheck disable=SC2016,SC2030,SC2031 # quoted variables are the job's, and each test sets its own
# lane: waiting
load helpers
load users

setup_file() {
	can_have_users || return 0
	make_site
	start_site
}

teardown_file() {
	stop_site
}

setup() {
	can_have_users || skip 'needs root'
	enter_homes
}

teardown() {
	[ -z "${TRACER-}" ] || kill "$TRACER" || true
	cp "$BUILD/lib/strail/strail-node" "${SITE:-$BATS_TEST_TMPDIR}/lib/strail/" 2>/dev/null || true
	cancel_jobs
}

outcome() {
	manifest '"\(.state) \(.runs | length)"'
}

# A directory of the user's with one file in it, which nothing may change.
make_keepsake() {
	as "$1" sh -c 'mkdir "$0" && echo precious >"$0/file"' "$PLACE/$1/keep"
}

assert_keepsake() {
	assert_eq "$(ls -A "$PLACE/$1/keep") $(cat "$PLACE/$1/keep/file")" 'file precious'
}

@test "root touches no path of the user's, and starts neither a part of strail nor a shell" {
	command -v strace >/dev/null || skip 'needs strace'
	local slurmd uid log=$BATS_TEST_TMPDIR/strace
	uid=$(id -u "$ALICE")
	slurmd=$(cat "$SITE/cluster/run/slurmd-n1.pid")
	strace -ff -y -s 4096 -e trace=%file,%process,%creds -o "$log" -p "$slurmd" 2>"$log-errors" 3>&- 4>&- &
	TRACER=$!
	wait_until test -s "$log-errors"
	grep -q attached "$log-errors" || skip 'strace cannot attach here'
	as "$ALICE" sh -c 'mkdir -p named/tmp && touch named/filter'
	local user=("$ALICE" env XDG_STATE_HOME="$PWD/named/state" TMPDIR="$PWD/named/tmp")
	local options=(--trace=full --trace-filter=named/filter --trace-set=scratch="$PWD/named/scratch")
	as "${user[@]}" srun --mpi=none "${options[@]}" --trace-dir=named/out busy for 1
	as "${user[@]}" sbatch "${options[@]}" --trace-dir=named/batch <<<'#!/bin/true'
	wait_for_idle
	kill "$TRACER" && wait "$TRACER" || true
	EXPERIMENT=$(echo named/out/strail-*)
	assert_eq "$(outcome)" 'complete 1'
	local thread
	for thread in /proc/"$slurmd"/task/*; do
		/usr/bin/python3 "$ROOT/tests/e2e/root_paths.py" "$log" "${thread##*/}" "$PWD/named"
	done | sort -u >"$log-found"
	assert_eq "$(grep '^touch 0 ' "$log-found")" ''
	assert_contains "$(grep "^touch $uid " "$log-found")" '.pending'
	assert_eq "$(awk '$1 == "start" { sub(".*/", "", $3); print $2 ":" $3 }' "$log-found" | sort -u | xargs)" \
		"0:slurmstepd $uid:busy $uid:slurm_script $uid:strail-job $uid:strail-node"
	assert_eq "$(find named ! -user "$ALICE")" ''
}

@test "a user cannot have strail write where only root can" {
	mkdir -m 755 "$PLACE/roots"
	as "$ALICE" ln -s "$PLACE/roots" link
	batch_as "$ALICE" --trace=full --trace-dir=link <<<'echo ran'
	assert_contains "$(cat job.out job.err)" $'ran\nstrail: cannot create an experiment'
	batch_as "$ALICE" --trace=full <<-EOF
		srun --trace-set=scratch=$PLACE/roots echo ran
		SLURM_STRAIL_EXPERIMENT=\$SLURM_JOB_ID:$PLACE/roots srun echo ran
		SLURM_SPANK_STRAIL_REQUEST=mode=full,state_dir=$PLACE/roots/state srun echo ran
	EOF
	assert_eq "$(xargs <job.out)$(ls -A "$PLACE/roots")" 'ran ran ran'
}

@test "helpers have the user's whole identity, no privilege and a clean environment" {
	cat >"$SITE/lib/strail/strail-node" <<-EOF
		#!/bin/sh
		{ grep -E '^(Uid|Gid|Groups|CapPrm|CapEff):' /proc/\$\$/status | xargs; tr '\0' '\n' </proc/\$\$/environ | cut -d= -f1 | sort | xargs; } >"$PWD/\$1"
	EOF
	bounded setpriv --reuid="$ALICE" --regid="$(id -g "$ALICE")" --init-groups env -i SLURM_CONF="$SLURM_CONF" HOME="$PWD" \
		LD_LIBRARY_PATH="$PWD" TOKEN=x sbatch --trace=summary --wrap 'grep Groups: /proc/self/status | xargs >groups'
	wait_for_idle
	local uid gid identity
	uid=$(id -u "$ALICE") gid=$(id -g "$ALICE")
	identity="Uid: $uid $uid $uid $uid Gid: $gid $gid $gid $gid $(cat groups) CapPrm: 0000000000000000 CapEff: 0000000000000000"
	assert_eq "$(cat collect)" "$identity"$'\nHOME PATH SLURM_CONF'
	assert_eq "$(cat summary)" "$identity"$'\nHOME PATH SLURM_CONF'
	assert_eq "$(cat finish)" "$identity"$'\nPATH SLURM_CONF'
}

@test "names and tags that a shell would run are only text" {
	local text='$(touch ran);`touch ran`'
	batch_as "$ALICE" --trace=summary -J "$text" --trace-tag="$text" --trace-dir=%x --trace-set=scratch="$PWD/%x" <<<'srun busy for 1'
	EXPERIMENT=$PWD/$text/strail-$JOB
	assert_eq "$(outcome) $(manifest .tag)" "complete 1 $text"
	[ ! -e ran ]
}

@test "a link that another user puts in the place of a stage or of scratch leads nowhere" {
	make_keepsake "$ALICE"
	as "$BOB" ln -s "$PLACE/$ALICE/keep" "$PLACE/public/$ALICE"
	batch_as "$ALICE" --trace=summary --trace-set=scratch="$PLACE/public/%u" <<<'srun sh -c "busy for 1600; ls keep"'
	assert_eq "$(cat job.out) $(outcome)" 'file complete 1'
	assert_contains "$(cat job.err)" "strail: $PLACE/public/$ALICE belongs to another user, so the logs go elsewhere"
	submit_as "$ALICE" --trace=summary --trace-set=scratch="$PLACE/public" \
		<<<'echo "$_STRAIL_STAGE" >stage; until [ -L "$_STRAIL_STAGE" ]; do sleep 0.05; done; mpi_blocking ring && echo ran'
	wait_until test -s stage
	as "$BOB" ln -s "$PLACE/$ALICE/keep" "$(cat stage)"
	wait_for_idle
	assert_eq "$(cat job.out)" ran
	assert_contains "$(cat job.err)" 'runs unrecorded'
	assert_keepsake "$ALICE"
}

@test "links inside a stage are neither read nor followed when it is removed" {
	make_keepsake "$ALICE"
	(umask 077 && echo root-only >"$PLACE/secret")
	batch_as "$ALICE" --trace=mpi <<-EOF
		mpi_blocking ring
		ln -s "$PWD/keep" "\$_STRAIL_STAGE/directory"
		ln -s "$PLACE/secret" "\$_STRAIL_STAGE/1-1.facts"
	EOF
	assert_eq "$(outcome) $(cat "$PLACE/secret")" 'complete 1 root-only'
	run -1 grep -r root-only "$EXPERIMENT"
	assert_keepsake "$ALICE"
}

@test "even with umask 0, another user can neither read nor remove logs" {
	umask 0
	submit_as "$ALICE" --trace=mpi -n2 <<<'srun -n1 busy for 1; srun mpi_endings hang 10'
	wait_until test -e hanging
	local directory stages=("$SITE/cluster/scratch/n1/strail-$JOB".1.*)
	for directory in "${stages[0]}" "$EXPERIMENT/raw"; do
		assert_eq "$(stat -c '%U %a' "$directory")" "$ALICE 700"
		run ! as "$BOB" ls "$directory"
		run ! as "$BOB" rm -r "$directory"
	done
	run ! as "$BOB" mv "${stages[0]}" "${stages[0]}.moved"
	run ! as "$BOB" ls "$SITE/cluster/run/strail-n1"
	run -1 strail merge "$EXPERIMENT"
	assert_contains "$output" "$EXPERIMENT/raw belongs to another user"
	scancel "$JOB"
	wait_for_idle
	assert_eq "$(outcome)$(find "$EXPERIMENT" ! -user "$ALICE")" 'partial 2'
}

@test "the first user of a shared scratch gains nothing over the second" {
	local scratch=$PLACE/public/strail
	batch_as "$ALICE" --trace=summary --trace-set=scratch="$scratch" <<<'srun busy for 1'
	assert_eq "$(outcome) $(stat -c '%U %a' "$scratch")" "complete 1 $ALICE 700"
	as "$ALICE" chmod 1777 "$scratch"
	batch_as "$BOB" --trace=summary --trace-set=scratch="$scratch" <<<"srun ls $scratch"
	assert_eq "$(outcome)$(cat job.out)" 'complete 1'
	assert_contains "$(cat job.err)" "strail: $scratch belongs to another user"
}

@test "a job does not join an experiment that another user has forged" {
	submit_as "$ALICE" --trace-dir="$PLACE/public" <<-'EOF'
		srun --trace=summary --trace-dir=model true
		until [ -e go ]; do sleep 0.05; done
		srun --trace=summary busy for 1
	EOF
	local forged=$PLACE/public/strail-$JOB
	wait_until test -e "model/strail-$JOB/experiment.json"
	as "$BOB" sh -c 'mkdir -m 777 "$1" && cp "$0/experiment.json" "$1"' "model/strail-$JOB" "$forged"
	touch go
	wait_for_idle
	EXPERIMENT=$forged.1
	assert_eq "$(outcome) $(ls "$forged")" 'complete 1 experiment.json'
}

@test "no variable but the allow-listed ones reaches scratch or the experiment" {
	export API_TOKEN=hunter2 OMPI_MCA_token=hunter2 SLURM_JWT_COPY=hunter2 UCX_TLS_KEY=hunter2 OMP_PLACES=cores
	batch_as "$ALICE" --trace=full -n2 <<<'srun mpi_blocking ring; mpi_blocking ring; cp -r "$_STRAIL_STAGE" staged'
	assert_eq "$(outcome) $(manifest '.runs[0].environment.OMP_PLACES')" 'complete 2 cores'
	grep -rq OMP_PLACES=cores staged
	run -1 grep -r hunter2 staged "$EXPERIMENT" .local
}
