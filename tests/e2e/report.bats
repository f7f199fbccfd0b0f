#!/usr/bin/env bats
# Reports on traces: any archive as a target, the stored analysis, and the options.
# shellcheck disable=SC2016,SC2154
load helpers
load report

setup_file() {
	BATS_TEST_TMPDIR=$BATS_FILE_TMPDIR enter_test_directory
	BATS_TEST_TMPDIR=$BATS_FILE_TMPDIR trace full mpirun.openmpi -n 2 mpi_planted imbalance
	export RECORDED=$EXPERIMENT
}

setup() {
	enter_test_directory
	unset COLUMNS
	cp -r "$RECORDED" strail-1
	EXPERIMENT=$PWD/strail-1
}

uneven() {
	stepped uneven 1 30,20 30,20 30,20 70,20
}

list_files() {
	find "$1" -printf '%p %i %T@\n' | sort
}

@test "an archive gives exact figures, and its first screen answers how, what, where and what next" {
	uneven
	assert_eq "$(report '.runs[0] | [.ranks, .duration_s, .critical_path_s, .waits.wait_at_barrier_s, .flaws, has("mode")]')" \
		'[4,0.36,0.36,0.48,[],false]'
	assert_eq "$(report '.runs[0].efficiency | [.parallel, .load_balance, .communication, .serialisation, .transfer] |
		map(. * 1000 | round)')" '[667,667,1000,1000,1000]'
	assert_eq "$(report '.runs[0].functions[0] | [.name, .exclusive_s, .critical_path_s, .delay_cost_s]')" \
		'["assemble",0.64,0.28,0.48]'
	assert_eq "$(report '.runs[0].findings | map([.kind, .cost_s, (.worst | (.end_s - .begin_s) * 1000 | round)])')" \
		'[["imbalance",0.12,40]]'
	screen=$(first_screen uneven)
	assert_contains "$screen" 'Parallel efficiency: 67%'
	assert_contains "$screen" 'Ranks 0-2 wait 44% of the run in MPI_Barrier because rank 3 spends 2.3 times as long in assemble (mesh.c:140). Spread'
	assert_eq "$(grep -oE '^(Wait states|Root causes|Critical path|Functions)' report.txt | xargs)" \
		'Wait states Root causes Critical path Functions'
}

@test "an archive is named by its file or its directory, is never written to, and is analysed once" {
	uneven
	rm -r "$XDG_CACHE_HOME"
	before=$(list_files uneven)
	assert_eq "$(strail show --json uneven | jq -c '.runs | map(.ranks)')" '[4]'
	[ ! -e "$XDG_CACHE_HOME" ]
	load_report uneven/traces.otf2
	assert_contains "$(report '.runs[0].analysis')" "$XDG_CACHE_HOME/strail/"
	cached=$(list_files "$XDG_CACHE_HOME")
	strail report --json uneven | cmp - report.json
	assert_eq "$(list_files "$XDG_CACHE_HOME")" "$cached"
	assert_eq "$(list_files uneven)" "$before"
	for command in rm merge; do
		run -1 strail "$command" ./uneven
	done
	cp uneven/traces.otf2 uneven/other.otf2
	run -1 strail report uneven
	assert_contains "$output" 'holds several OTF2 archives'
}

@test "an archive that is written anew is analysed anew, and a truncated one is an error" {
	uneven
	rm -r uneven
	stepped uneven 1 30,20 30,20
	assert_eq "$(report '.runs[0] | [.ranks, .findings]')" '[2,[]]'
	rm -r "$XDG_CACHE_HOME"
	truncate -s 40 uneven/traces/1.evt
	run -1 --separate-stderr strail report --json uneven
	assert_eq "$output" ''
	assert_contains "$stderr" '1.evt'
	run -1 strail report uneven
	assert_eq "$(grep -c '^More:\|^Timelines:' <<<"$output")" 0
}

@test "an experiment keeps its analysis, unless it is read-only, and rm knows those files" {
	chmod a-w strail-1/run-0
	load_report
	assert_contains "$(report '.runs[0].analysis')" "$XDG_CACHE_HOME/strail/"
	chmod u+w strail-1/run-0
	load_report
	assert_eq "$(report '.runs[0].analysis')" "$(pwd -P)/strail-1/run-0/analysis.sqlite"
	assert_between "$(report '.runs[0] | ([.functions[].critical_path_s] | add) / .critical_path_s')" 0.999 1.001
	touch strail-1/run-0/view-index
	strail rm strail-1
	[ ! -e strail-1 ]
}

@test "a failed analysis leaves the profile's report" {
	truncate -s 40 strail-1/run-0/traces/1.evt
	run -1 --separate-stderr strail report strail-1
	assert_contains "$stderr" 'run-0 is reported without its trace'
	assert_contains "$output" 'Functions by own time'
	run -0 strail report --no-analysis strail-1
}

@test "of 200 runs only the one that is shown is analysed" {
	jq '.runs = [range(200) as $i | .runs[0] | .name = "run-\($i)" |
		if $i == 0 then .duration_s = 99 else .trace = "missing.otf2" end]' "$RECORDED/experiment.json" >strail-1/experiment.json
	run -0 --separate-stderr strail report strail-1
	assert_eq "$stderr" ''
	assert_contains "$output" 'Wait states'
}

@test "--rank limits the tables, and --from and --to the time" {
	uneven
	stored=$(list_files "$XDG_CACHE_HOME")
	assert_eq "$(strail report --json --rank=3 uneven | query_json /dev/stdin '.runs[0] | [.rank, .waits.wait_at_barrier_s,
		.functions[0].exclusive_s, (.findings | length)]')" '[3,0,0.28,1]'
	assert_eq "$(strail report --json --from=90ms --to=0.27 uneven | query_json /dev/stdin '.runs[0] | [.waits.wait_at_barrier_s,
		.functions[0].exclusive_s, .efficiency.run_s]')" '[0.24,0.32,0.18]'
	assert_eq "$(list_files "$XDG_CACHE_HOME")" "$stored"
	assert_contains "$(strail report --rank=1 --to=0.5 strail-1)" 'The rest is of rank 1 alone'
	for case in '1:--rank=4:has no rank 4' '1:--from=9:past the end' '2:--rank=-1:one rank' '2:--from=soon:is not a time' \
		'2:--to=0:later than' '2:--no-analysis:no profile'; do
		IFS=: read -r expected option text <<<"$case"
		run "-$expected" strail report "$option" uneven
		assert_contains "$output" "$text"
	done
}

@test "a delay that has no cost is no direct part of a root cause" {
	strail report "$EXPERIMENT" >before.txt
	# The ranks can enter MPI_Finalize in one tick of the clock, so the wait there is planted too.
	sqlite3 "$EXPERIMENT/run-0/analysis.sqlite" <<-'EOF'
		INSERT OR IGNORE INTO value (path, location, metric, value) SELECT path.id, 0, metric.id, 1e-9
		FROM path JOIN function ON function.id = path.function, metric
		WHERE function.name = 'MPI_Finalize' AND metric.name = 'wait_at_finalize';
		INSERT INTO delay SELECT delay.location, delay.path, value.path, 99, 99 FROM delay, value
		WHERE metric = (SELECT id FROM metric WHERE name = 'wait_at_finalize') ORDER BY total DESC LIMIT 1;
	EOF
	assert_eq "$(sqlite3 "$EXPERIMENT/run-0/analysis.sqlite" 'SELECT max(direct) FROM delay')" 99.0
	assert_eq "$(strail report "$EXPERIMENT" | sed -n '/^Root causes/,/^$/p')" "$(sed -n '/^Root causes/,/^$/p' before.txt)"
}

@test "--no-clock-repair leaves the stored analysis alone" {
	SKEW_MS=10 stepped skewed 2 30,20 70,20
	assert_eq "$(report '.runs[0].clock_repair | [.violations > 0, .repaired]')" '[true,true]'
	assert_eq "$(strail report --json --no-clock-repair skewed | jq -c '.runs[0] | [.clock_repair.repaired, .analysis]')" '[false,null]'
	strail report --json skewed | cmp - report.json
}

@test "--callers and --lines" {
	run -0 strail report --callers=mpi_allreduce strail-1
	[[ $output =~ \ 6\ +reduce\ mpi_planted.c:$(line_of mpi_planted.c MPI_Allreduce)\ +imbalance\ \<\ main ]]
	run -1 strail report --callers=Allred strail-1
	assert_contains "$output" 'These are alike: MPI_Allreduce'
	run -0 strail report --lines strail-1
	[[ $output =~ Hot\ lines.*Delay\ cost.*mpi_planted.c:[0-9]+\ +spin ]]
	assert_eq "$(strail report --lines --json strail-1 | jq -r '.runs[0].lines[0].function')" spin
}

@test "reports, comparisons and scores fit a narrow terminal, and keep each row's share and name" {
	generate_trace --ranks 4 --threads 2 --slow-rank 1 --events 6000 hybrid
	local columns words
	for columns in 40 53 66 79; do
		for words in 'report --top=0 strail-1' 'report --threshold=0 --rank=1 --to=1 strail-1' 'report hybrid' \
			'report --lines strail-1' 'report --callers=MPI_Allreduce strail-1' 'diff strail-1 hybrid' 'score strail-1'; do
			# shellcheck disable=SC2086 # several words
			COLUMNS=$columns strail $words
		done >report.txt
		assert_eq "$(awk -v most="$columns" 'length > most && !/strail view/' report.txt)" ''
		assert_contains "$(sed -n '/^Functions by own/,/^$/p' report.txt | grep -E '^ +[0-9.]+% ')" spin
	done
}

@test "every reference archive gives a report that fits, and what is wrong with one is said" {
	need_references
	for archive in "$REFERENCES"/*/; do
		echo "$archive"
		assert_contains "$(first_screen "$archive")" 'Parallel efficiency'
		assert_between "$(LC_ALL=C.UTF-8 wc -L <report.txt)" 40 80
		run -1 grep -iwE 'nan|inf|\(null\)' report.txt
		load_report "$archive"
		assert_between "$(report '.runs[0].efficiency.parallel')" 0 1
	done
	assert_contains "$(first_screen "$REFERENCES/eztrace-lammps")" 'Flaw: '
	screen=$(first_screen "$REFERENCES/scorep7-mix")
	assert_contains "$screen" assemble
}
