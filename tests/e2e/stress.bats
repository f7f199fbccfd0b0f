#!/usr/bin/env bats
# The programs check their own results. STRESS_MS and STRESS_ROUNDS make the runs longer and repeat them.
load helpers

setup() {
	enter_test_directory
	MILLISECONDS=${STRESS_MS:-300}
}

# assert_unharmed SOURCE MODE COMMAND...
assert_unharmed() {
	local gate=()
	[ "$1" = perf ] || gate=(perf_gate deny)
	STRAIL_SAMPLE_RATE=10000 trace "$2" "${gate[@]}" "${@:3}"
	assert_eq "$(cat job.out)" 'done'
	assert_eq "$(manifest '[.state, (.runs | length), .runs[0].samples.source]')" "[\"complete\",1,\"$1\"]"
	assert_between "$(manifest '.runs[0].samples.count')" 5 1e9
	[ "$2" = sample ] || check_trace
}

# stress COMMAND...: in both modes that sample, and under both sources of ticks
stress() {
	local round
	for ((round = 0; round < ${STRESS_ROUNDS:-1}; round++)); do
		assert_unharmed timer sample "$@"
		assert_unharmed timer full "$@"
		perf_gate allowed || skip "perf events are not allowed here, so only the timer ran"
		assert_unharmed perf sample "$@"
		assert_unharmed perf full "$@"
	done
}

@test "threads load and unload libraries" {
	tee one.so two.so three.so <"$PROGRAMS/stress_plugin" >/dev/null
	stress stress_ticks libraries "$MILLISECONDS" ./one.so ./two.so ./three.so
	load_report
	assert_between "$(report '[.runs[0].functions[] | select(.name == "plugin_sum") | .samples] | add')" 5 1e9
}

@test "threads throw C++ exceptions" {
	stress stress_exceptions "$MILLISECONDS"
}

@test "many threads allocate" {
	stress stress_ticks allocations "$MILLISECONDS"
}

@test "threads fork and exec" {
	# Most of the time goes to the kernel and the children, which give no samples.
	stress stress_ticks forks "$((2 * MILLISECONDS))"
}

@test "poll and nanosleep are not cut short" {
	stress stress_ticks sleeps "$MILLISECONDS"
}

@test "a recursion 100,000 calls deep" {
	stress stress_ticks recursion "$MILLISECONDS"
}

@test "threads fill the smallest stacks before their first tick" {
	stress stress_ticks small_stacks "$MILLISECONDS"
}

@test "a thread all but fills a stack that the program has allocated" {
	stress stress_ticks own_stacks "$MILLISECONDS"
}

@test "a program has its own SIGPROF handler" {
	stress stress_ticks own_profiler "$MILLISECONDS"
}
