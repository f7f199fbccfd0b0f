#!/usr/bin/env bats
# lane: alone
load helpers

MIB=1048576

counter() {
	report ".runs[0].counters.$1"
}

# readings FILTER: on the list of the trace's metric events
readings() {
	jq -cr ".readings | $1" trace.json
}

assert_phases() {
	load_report
	assert_between "$(counter peak_memory.max_bytes)" "128 * $MIB" "140 * $MIB"
	assert_between "$(counter cpu_s)" "$(cat job.out) - 0.05" "$(cat job.out) + 0.02"
	assert_between "$(counter cpu_use) * $(report '.runs[0].duration_s')" "$(cat job.out) * 0.9" "$(cat job.out) * 1.2"
	assert_between "$(counter voluntary_switches)" 100 200
	assert_eq "$(profile "SELECT min(resident_bytes) < 16 * $MIB, max(resident_bytes) >= 64 * $MIB FROM counter")" '1|1'
	assert_eq "$(profile "SELECT resident_bytes < 16 * $MIB FROM counter ORDER BY time DESC LIMIT 1")" 1
}

@test "a sampled profile has memory, CPU use and context switches over time" {
	trace sample counters_load phases
	assert_phases
	assert_eq "$(report '.runs[0].counters | has("instructions")')" false
	run -0 strail report "$EXPERIMENT"
	grep -Eq '^  Peak memory: 1[23][0-9] MiB$' <<<"$output"
	grep -Eq '^  CPU use: 0\.[0-9]{2} CPUs$' <<<"$output"
	grep -Eq '^  Context switches: 1[0-9]{2} voluntary, .* involuntary$' <<<"$output"
}

@test "a full trace has them as metrics" {
	trace full counters_load phases
	assert_phases
	check_trace
	assert_between "$(readings 'map(.resident_memory) | max')" "64 * $MIB" "140 * $MIB"
	assert_between "$(readings 'last.resident_memory')" 1 "16 * $MIB"
	assert_between "$(readings 'last.cpu_time / 1e9')" "$(cat job.out) - 0.02" "$(cat job.out) + 0.02"
	assert_between "$(readings 'last.voluntary_switches')" 100 200
	assert_between "$(readings length)" 5 "$(report '.runs[0].duration_s') * 11 + 3"
}

@test "the modes without samples have no counters" {
	local mode
	for mode in summary mpi; do
		trace "$mode" busy for 10
		load_report
		assert_eq "$(report '.runs[0] | has("counters")')" false
	done
}

@test "counters advance while a rank spins in one MPI call" {
	OMPI_MCA_mpi_yield_when_idle=0 trace_ranks full 2 counters_mpi
	check_trace
	local inside='map(select(.process == "MPI Rank 1" and .inside == "MPI_Recv") | .cpu_time)'
	assert_between "$(readings "$inside | unique | length")" 4 1000
	assert_between "$(profile 'SELECT count(DISTINCT cpu_time) FROM counter WHERE rank = 1')" 6 100
	assert_contains "$(strail report "$EXPERIMENT")" ' CPUs a rank'
}

@test "a kill keeps the readings up to it" {
	trace full counters_load killed || assert_eq $? 137
	load_report
	check_trace 0 --partial
	assert_between "$(counter peak_memory.max_bytes)" "64 * $MIB" "76 * $MIB"
	assert_between "$(readings last.resident_memory)" "64 * $MIB" "76 * $MIB"
}

# The program puts software events in the place of the hardware's, which few virtual machines have.
@test "instructions and cycles are counted on every thread, without a descriptor" {
	perf_gate allowed || skip "perf events are not allowed here"
	PLAY_HARDWARE=1 trace full counters_load descriptors
	load_report
	check_trace
	assert_between "$(counter instructions)" 10000 10500
	assert_between "$(counter 'cycles / 1e9')" "$(counter cpu_s) - 0.2" "$(report '.runs[0].duration_s')"
	assert_eq "$(readings 'map(select(.instructions)) | group_by(.thread) | map(last.instructions / 1000 | floor)')" '[5,5]'
	assert_contains "$(strail report "$EXPERIMENT")" '  Instructions: 10'
}
