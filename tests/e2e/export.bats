#!/usr/bin/env bats
load helpers
load shared_runs

setup_file() {
	record ring full mpirun.openmpi -n 3 mpi_polls spin 40
	record heat full mpirun.openmpi -n 2 "$BUILD/examples/heat" 150
	record names full functions_names 1
	record two summary bash -c 'functions_names 1; functions_loop 10'
	record dropped summary functions_loop 10000
	/usr/bin/python3 "$BATS_TEST_DIRNAME/awkward_trace.py" "$RUNS/awkward"
	generate_trace --ranks 4 --threads 2 --events 6000 "$RUNS/generated"
}

setup() {
	enter_test_directory
}

teardown() {
	:
}

# read_export FORMAT FILE: the independent reader's totals go to export.json.
read_export() {
	/usr/bin/python3 "$ROOT/tests/e2e/exports.py" "$@" >export.json
}

# export_as FORMAT OPTION... TARGET
export_as() {
	bounded strail export --force --format="$1" -o exported "${@:2}"
	read_export "$1" exported
}

exported() {
	query_json export.json "$@"
}

@test "the tests' Cube reader reads Score-P's files" {
	need_references
	read_export cube "$REFERENCES/casita-late-sender/profile.cubex"
	assert_eq "$(exported '[.locations, .metrics.visits.functions.main]')" '[4,4]'
	assert_near "$(exported .metrics.time.functions.main)" 80.1 0.01
	read_export cube "$REFERENCES/sstmacro-collectives/profile.cubex"
	assert_eq "$(exported '.metrics.visits.functions.MPI_Finalize == .locations')" true
}

@test "a Cube file has the report's calls and waits, in a tree of metrics" {
	load_report "$RUNS/generated"
	export_as cube "$RUNS/generated"
	assert_eq "$(exported .locations)" 8
	assert_eq "$(exported -S '.metrics.visits.functions')" \
		"$(report -S '.runs[0].functions | map(select(.calls > 0) | {(.name): .calls}) | add')"
	assert_eq "$(exported '.metrics | [.late_sender_wrong_order, .late_sender, .mpi, .omp_barrier | .parent]')" \
		'["late_sender","mpi","time","openmp"]'
	assert_near "$(exported .metrics.late_sender.total)" "$(report '.runs[0].waits.late_sender_s')" 1e-4
	assert_near "$(exported .metrics.time.total)" "$(report '[.runs[0].functions[].exclusive_s] | add')" 1e-4
	# Cube shows a metric less its children, which must leave something on every rank and in every function.
	# shellcheck disable=SC2016 # jq's variables
	assert_eq "$(exported '.metrics as $all | [$all | to_entries[] | .key as $name | ("ranks", "functions") as $by |
		[$all[] | select(.parent == $name) | .[$by] | to_entries[]] | group_by(.key)[] |
		(map(.value) | add) <= $all[$name][$by][.[0].key] + 1e-9] | unique')" '[true]'
}

@test "a Cube file has a count only where the report has one, so no visits of a dropped function" {
	local run
	for run in awkward dropped; do
		load_report "$RUNS/$run"
		export_as cube "$RUNS/$run"
		assert_eq "$(exported '.metrics | [.visits, .bytes_sent, .bytes_received | .total // 0]')" \
			"$(report '.runs[0].functions | [map(.calls), map(.bytes_sent), map(.bytes_received) | add // 0]')"
	done
	assert_eq "$(report '.runs[0].functions[] | select(.name == "measured").kind')" dropped
}

@test "--ranks keeps each rank's own values, and --no-analysis takes the profile" {
	EXPERIMENT=$RUNS/ring
	export_as cube --ranks=2,0 --no-analysis "$RUNS/ring"
	assert_eq "$(exported '.metrics | [has("late_sender"), (.visits.ranks | to_entries | map("\(.key)|\(.value)"))[]]')" \
		"[false,$(profile "SELECT rank, sum(value) FROM value JOIN location ON location.id = location
			JOIN metric ON metric.id = metric WHERE name = 'calls' AND rank != 1 GROUP BY rank" | jq -R . | paste -sd,)]"
}

@test "Perfetto gets every call, and an arrow from call to call for each message" {
	load_report "$RUNS/ring"
	export_as perfetto "$RUNS/ring"
	assert_eq "$(exported '[.calls.MPI_Send, .calls.MPI_Test, .flows]')" \
		"[120,$(count_calls MPI_Test),{\"MPI_Send>MPI_Test\":120}]"
	load_report "$RUNS/heat"
	export_as perfetto "$RUNS/heat"
	assert_eq "$(exported .flows)" "{\"MPI_Isend>MPI_Waitall\":$(report '.runs[0].messages.count')}"
	assert_near "$(exported '.waits["late sender"]')" "$(report '.runs[0].waits.late_sender_s')" 1e-3
	assert_contains "$(exported .sampled)" ';main;'
	assert_contains "$(exported '.counters | keys')" 'resident_memory (bytes)'
}

@test "a region that spans a pause is one call in Perfetto, as in the report" {
	OMP_WAIT_POLICY=passive trace full omp_constructs paused
	load_report
	export_as perfetto "$EXPERIMENT"
	assert_eq "$(exported -S .calls)" "$(report -S '.runs[0].functions | map(select(.calls > 0) | {(.name): .calls}) | add')"
}

@test "Perfetto's slices begin and end at the edges of an excerpt" {
	export_as perfetto --from=2ms --to=0.003 --ranks=1-2 "$RUNS/generated"
	assert_eq "$(exported '[.span_s, .calls.main, (.processes | map(.[:6]))]')" '[[0.002,0.003],2,["Rank 1","Rank 2"]]'
	assert_eq "$(exported '.flows | length > 0 and (keys | all(test("^MPI_.*>MPI_")))')" true
}

@test "Perfetto's slices nest and its arrows join the right calls, however short, late or deep these are" {
	export_as perfetto "$RUNS/awkward"
	assert_eq "$(exported '.flows | to_entries[] | "\(.key) \(.value)"' | LC_ALL=C sort)" "$(printf '%s\n' \
		'MPI_Bsend>MPI_Mrecv 1' 'MPI_Rsend>MPI_Sendrecv 1' 'MPI_Send>MPI_Recv 2' 'MPI_Ssend>MPI_Sendrecv_replace 1' \
		'sent>MPI_Recv 1' 'sent>received 1')"
	assert_eq "$(exported '[.calls.recurse, .calls.MPI_Comm_rank, .waits["late sender"] > 0]')" '[511,1,true]'
	export_as perfetto --from=35us --to=45us "$RUNS/awkward"
	assert_eq "$(exported .flows)" '{"MPI_Send>MPI_Recv":1}'
}

@test "a counter has its value in Perfetto from the start of an excerpt to its end" {
	local options expected
	while IFS='|' read -r options expected; do
		# shellcheck disable=SC2086 # several words
		export_as perfetto $options "$RUNS/awkward"
		assert_eq "$(exported '.counters | [.["level (m)"], .["way (m/s)"]]')" "$expected"
	done <<-EOF
		|[[[0,1],[25,26],[55,86]],[[0,1000000],[25,2000000]]]
		--from=10us --to=40us|[[[10,1],[25,26]],[[10,1000000],[25,2000000]]]
		--from=35us --to=45us|[[[35,26]],[[35,2000000]]]
		--from=60us|[null,null]
	EOF
}

@test "folded stacks and CSV add up to the profile, over all runs" {
	load_report "$RUNS/two"
	local total_s
	total_s=$(report '[.runs[].functions[].exclusive_s] | add')
	export_as folded "$RUNS/two"
	assert_near "$(exported 'map(.us) | add / 1e6')" "$total_s" 0.01
	export_as csv "$RUNS/two"
	assert_near "$(exported 'map(.time_s | tonumber) | add')" "$total_s" 1e-4
	assert_eq "$(exported '.[] | select(.function == "measured") | [.run, .calls, .late_sender_s]')" '["run-1","110",""]'
}

@test "a time range of a profile format covers just that time" {
	export_as csv --from=2ms --to=3ms --ranks=3 "$RUNS/generated"
	assert_near "$(exported 'map(select(.thread == "0") | .time_s | tonumber) | add')" 0.001 0.001
	assert_eq "$(exported 'map(.rank) | unique')" '["3"]'
}

# assert_names JQ NAME...: the list has each, and all that no format needs to change.
assert_names() {
	# shellcheck disable=SC2016 # jq's variable
	assert_eq "$(jq -c --args "\$ARGS.positional - ($1)" 'say "hi", it'\''s' 'größe 時間' 'back\slash #*[x]' \
		"${@:2}" <export.json)" '[]'
}

@test "names stay text in each format" {
	local formula="=cmd|' /C calc'!A0"
	export_as cube "$RUNS/names"
	assert_names '.metrics.visits.functions | keys' 'a;b' '<&>&amp;' 'two lines' "$formula" 'bad� '
	assert_eq "$(tar -xOf exported anchor.xml | LC_ALL=C tr -d '\n -~')" ''
	export_as perfetto "$RUNS/names"
	assert_names '.calls | keys' 'a;b' '<&>&amp;' $'two\nlines' "$formula" $'bad�\x01'
	export_as folded "$RUNS/names"
	assert_names 'map(.frames) | add' 'a:b' '<&>&amp:' 'two lines' "$formula" 'bad�'
	export_as csv "$RUNS/names"
	assert_names 'map(.function)' 'a;b' '<&>&amp;' $'two\nlines' "'$formula" "' @SUM(1)"
	assert_eq "$(exported '[.[][] | select(test("^ *[-=+@]"))]')" '[]'
}

@test "no name in folded stacks passes for a count or the end of a line" {
	export_as folded --from=60us --ranks=1 "$RUNS/awkward"
	assert_eq "$(exported '.[] | "\(.frames[-1]) \(.us)"' | LC_ALL=C sort)" \
		"$(printf '%s 1\n' '1 2_3' 'array<int, 3>' level_3. 'line break' 'new paragraph' phase_2.5 step_1)"
}

@test "the format follows from the file's name, and the name from the target" {
	strail export -o OUT.CSV "$RUNS/names"
	assert_eq "$(head -c 9 OUT.CSV)" run,rank,
	run -0 strail export --format=Cube "$RUNS/two"
	assert_contains "$output" 'the longest of 2 runs'
	strail export --format=folded "$RUNS/two/run-1"
	assert_eq "$(LC_ALL=C ls -A)" $'OUT.CSV\ntwo-run-1.folded\ntwo.cubex'
	assert_eq "$(strail export --format=folded -o - "$RUNS/two/run-1")" "$(cat two-run-1.folded)"
}

@test "a file is replaced only with --force, and only by a whole one" {
	echo mine >out.json
	run -1 strail export -o out.json "$RUNS/heat"
	assert_contains "$output" 'out.json exists'
	local format
	for format in cube perfetto csv archive; do
		run -1 prlimit --fsize=2000 strail export --force --no-analysis --format="$format" -o out.json "$RUNS/heat"
		assert_contains "$output" 'File too large'
	done
	cp -r "$RUNS/generated" ../damaged
	truncate -s 100 ../damaged/traces/2.evt
	run -1 strail export --force -o out.json ../damaged
	assert_contains "$output" '2.evt is truncated'
	assert_eq "$(ls -A) $(cat out.json)" 'out.json mine'
}

has_scratch() {
	[ -n "$(ls -A tmp)" ]
}

@test "a signal leaves nothing behind" {
	mkdir tmp
	mkfifo pipe
	TMPDIR=$PWD/tmp strail export --format=perfetto -o pipe "$RUNS/generated" 3>&- &
	local pid=$! status=0 reader
	exec {reader}<pipe
	wait_until has_scratch
	kill "$pid"
	wait "$pid" || status=$?
	exec {reader}<&-
	assert_eq "$status $(ls -A tmp)" '143 '
}

@test "a wrong call or an impossible export names its cause" {
	local expected options cause
	while IFS='|' read -r expected options cause; do
		# shellcheck disable=SC2086 # several words
		run "-$expected" strail export $options "$RUNS/two"
		assert_contains "$output" "$cause"
	done <<-EOF
		2||needs --format with one of cube, perfetto
		2|-o out.txt|does not tell the format
		2|--format=pdf|'pdf' is not a format
		2|-o a.csv --from=soon|'soon' is not a time
		2|-o a.csv --from=2 --to=1|--to must be later than --from
		2|-o a.csv --ranks=3-1|not a list of ranks
		1|-o a.csv --ranks=7|whose last is 0
		1|-o a.json|has no trace
		1|-o a.csv --to=1|has no trace
		1|-o nowhere/a.csv|cannot write in nowhere
	EOF
	run -1 strail export -o a.json --from=1h "$RUNS/heat"
	assert_contains "$output" 'past the end of the trace'
	assert_eq "$(ls -A)" ''
}

# unpack OPTION... TARGET: sets EXPERIMENT.
unpack() {
	rm -rf unpacked && mkdir unpacked
	bounded strail export --format=archive -o - "$@" | tar --zstd -x -C unpacked
	EXPERIMENT=$(echo "$PWD"/unpacked/*)
}

@test "an archive gives the same report, and holds only strail's own files" {
	cp -r "$RUNS/heat" heat
	echo secret | tee heat/notes heat/run-0/notes >heat/run-0/traces/notes
	unpack heat
	assert_eq "$EXPERIMENT" "$PWD/unpacked/heat-copy"
	assert_eq "$(find unpacked -name notes)" ''
	local facts='.runs[0] | [.functions, .waits, .messages]'
	assert_eq "$(strail report --json "$EXPERIMENT" | jq -c "$facts")" "$(strail report --json heat | jq -c "$facts")"
	ln -sf ../../notes heat/run-0/traces/0.def
	run -1 strail export -o out.tar.zst heat
	assert_contains "$output" '0.def is a link'
	jq '.runs[0].profile = "notes"' "$RUNS/heat/experiment.json" >heat/experiment.json
	run -1 strail export -o out.tar.zst heat
	assert_contains "$output" 'that strail did not put there'
}

@test "the report of a cut archive says what is left, also after a second cut" {
	unpack --from=10ms --to=50ms --ranks=0 "$RUNS/heat"
	assert_contains "$(strail report "$EXPERIMENT")" 'The trace is cut: it has ranks 0 from 10.0 ms to 50.0 ms'
	mv "$EXPERIMENT" once
	unpack --from=5ms once
	assert_contains "$(strail report "$EXPERIMENT")" 'The trace is cut: it has ranks 0 from 15.0 ms to 50.0 ms'
}

@test "a cut archive is reported like that part of the whole, and its profile only on request" {
	local figures='.runs[0] | [(.functions[] | select(.name == "MPI_Irecv") | .calls, .spread.min_s > 0), .counters]' edges
	export_as perfetto --no-analysis "$RUNS/heat"
	read -ra edges < <(jq -r '[.traceEvents[] | select(.name == "MPI_Irecv").ts] | sort |
		"--from=\(.[20] - 0.001)us --to=\(.[90] - 0.001)us"' exported)
	unpack "${edges[@]}" --ranks=1 "$RUNS/heat"
	load_report
	assert_eq "$(report "$figures")" "[$(otf2-print "$EXPERIMENT/run-0/traces.otf2" | grep -c 'ENTER .*"MPI_Irecv"'),true,null]"
	assert_eq "$(report '.runs[0] | [.efficiency.load_balance, .efficiency.run_s < .cut.to_s - .cut.from_s + 1e-6]')" '[1,true]'
	assert_eq "$(strail report --json --no-analysis "$EXPERIMENT" | jq -c "$figures")" \
		"$(strail report --json "$RUNS/heat" | jq -c "$figures")"
	assert_eq "$(strail diff --json "$RUNS/heat" "$EXPERIMENT" | jq -c '[.series[0].functions[].change_s + 0] | unique')" '[0]'
	run -1 strail report --rank=0 "$EXPERIMENT"
	assert_contains "$output" 'the trace has nothing of that rank'
}

@test "wherever a trace is cut, it is valid and its messages and collectives still match" {
	local run from to
	for run in ring heat; do
		export_as perfetto --no-analysis "$RUNS/$run"
		# Times of events in the midst of the traffic.
		while read -r from to; do
			unpack --from="${from}us" --to="${to}us" "$RUNS/$run"
			check_trace 0 --partial
			load_report
			assert_eq "$(report '.runs[0] | [.has_gaps, (.cut.from_s * 1e9 | round)]')" "[true,$(jq -n "$from * 1e3 | round")]"
			export_as perfetto "$EXPERIMENT"
			assert_eq "$(exported '.flows | add')" "$(otf2-print "$EXPERIMENT/run-0/traces.otf2" | grep -cE '^MPI_I?SEND ')"
			assert_between "$(exported '.span_s[1]')" 0 "($to - $from) / 1e6 + 1e-8"
		done < <(jq -r '[.traceEvents[] | select(.name == "MPI_Irecv").ts] | sort |
			"\(.[20]) \(.[61])", "\(.[33] + 0.5) \(.[90] + 3)"' exported)
	done
}

@test "a cut that begins as threads leave a barrier keeps their later barriers in step" {
	OMP_WAIT_POLICY=passive trace full omp_constructs work
	local whole=$EXPERIMENT from
	export_as perfetto --no-analysis "$whole"
	for from in $(jq '[.traceEvents[] | select(.ph == "B" or .ph == "E")] | . as $all |
		[range(length - 1) | select($all[.].name // "" | test("barrier")) | $all[. + 1].ts + 0.01] | sort[:8][]' exported); do
		unpack --from="${from}us" "$whole"
		load_report
		assert_eq "$(sqlite3 "$EXPERIMENT/run-0/analysis.sqlite" "SELECT value FROM fact WHERE name = 'clock_violations'")" 0
	done
}

@test "a cut to some ranks keeps all of theirs" {
	unpack --ranks=1 "$RUNS/ring"
	check_trace 0 --partial
	assert_eq "$(manifest '.runs[0].cut')" '{"ranks":"1"}'
	export_as perfetto "$EXPERIMENT"
	assert_eq "$(exported '.calls | [.MPI_Init, .MPI_Send]')" '[1,40]'
}

@test "other tools' archives are exported in every format, and cut" {
	need_references
	local name format length_s
	for name in scorep7-mix scorep9-hybrid casita-cuda; do
		for format in cube perfetto folded csv; do
			export_as "$format" "$REFERENCES/$name"
		done
		load_report "$REFERENCES/$name"
		length_s=$(report '.runs[0].duration_s')
		unpack --from="$(jq -n "$length_s * 0.6")" --to="$(jq -n "$length_s * 0.9")" "$REFERENCES/$name"
		otf2-print -Werror --silent "$EXPERIMENT/traces.otf2"
		load_report
		assert_eq "$(report '.runs[0] | [.messages.unmatched // 0, .flaws // []]')" '[0,[]]'
		assert_near "$(report '.runs[0].duration_s')" "$length_s * 0.3" 0.01
	done
}

@test "the manual's queries run, and it names every table" {
	local query table analysis=$RUNS/heat/run-0/analysis.sqlite count=0
	load_report "$RUNS/heat"
	while read -r -d ';' query; do
		[ -n "$(sqlite3 -bail -readonly "$analysis" <<<"$query;")" ]
		count=$((count + 1))
	done < <(awk '/^```/ { is_sql = /sql$/; next } is_sql' "$ROOT/docs/formats.md")
	assert_eq "$count" 5
	for table in $(sqlite3 -readonly "$analysis" .tables); do
		assert_contains "$(cat "$ROOT/docs/formats.md")" "| \`$table\` |"
	done
}

@test "a packed experiment is no target, and the message says how to make it one" {
	touch help.tar.zst
	run bounded strail report help.tar.zst
	assert_eq "$status" 1
	assert_contains "$output" 'Unpack it with tar -xf'
}
