#!/usr/bin/env bats
# Programs that bring their own tools, or that strail cannot record, run as they would without it.
load helpers
load ledger
load mpis

SERIAL_OUTPUT='size 1, sum 2.5, time 12.5, errors 0'

setup() {
	enter_test_directory
	PATH=$PROGRAMS/beside:$PATH
}

# assert_serial_ran COMMAND...
assert_serial_ran() {
	local status=0
	"$@" || status=$?
	assert_eq "$(cat job.out), $status" "$SERIAL_OUTPUT, 3"
}

assert_both_tools_saw_everything() {
	assert_eq "$(cat job.out)" 'the tool saw 4 sends'
	assert_eq "$(count_calls MPI_Send) $(count_calls MPI_Recv) $(count_calls MPI_Finalize)" '4 4 2'
	assert_eq "$(report '[.state, (.runs[].messages | .count, .bytes, .unmatched)]')" '["complete",4,1052580,0]'
	check_trace
}

@test "a PMPI tool behind strail, linked or preloaded, sees every call and adds none" {
	trace_ranks mpi 2 tool_linked sizes
	assert_both_tools_saw_everything
	assert_matches_ledger
	trace_ranks mpi 2 sh -c "LD_PRELOAD=\$LD_PRELOAD:$PROGRAMS/beside/libtool.so exec mpi_blocking sizes"
	assert_both_tools_saw_everything
	assert_matches_ledger
}

@test "a PMPI tool ahead of strail, built in or preloaded, leaves it every call" {
	trace_ranks mpi 2 tool_built_in sizes
	assert_both_tools_saw_everything
	LD_PRELOAD=$PROGRAMS/beside/libtool.so trace_ranks mpi 2 mpi_blocking sizes
	assert_both_tools_saw_everything
}

@test "a program with serial MPI stubs is a run without MPI" {
	assert_serial_ran trace full serial
	load_report
	assert_eq "$(report '[.state, (.runs | length)]') $(count_calls MPI_Allreduce) $(warnings)" '["complete",1] 0 '
}

@test "an unknown MPI runs unharmed, and one line says that it is not recorded" {
	assert_serial_ran trace full serial_unknown
	assert_eq "$(warnings)" \
		'strail: serial_unknown uses an MPI that this strail has no back end for; its MPI calls are not recorded.'
	assert_contains "$(manifest '.losses[].text')" 'MPI calls were not recorded'
}

@test "a statically linked program runs unharmed, and the user is told why there is no run" {
	local line='strail: serial_static is statically linked, so it runs unrecorded. Link it dynamically to record it'
	assert_serial_ran trace full serial_static
	assert_eq "$(warnings | head -n 1)" "$line"
	step --trace=full -N 2 -n 3 serial_static || true
	assert_eq "$(uniq -c job.out | xargs)" "3 $SERIAL_OUTPUT"
	assert_eq "$(grep 'is statically' job.err)" "$line"
}

@test "a job without any run names the likely causes" {
	batch --trace=full <<<serial_static
	assert_eq "$(cat job.out)" "$SERIAL_OUTPUT"
	assert_contains "$(cat job.err)" 'strail: no program was recorded'
	assert_contains "$(cat job.err)" 'Statically linked or setuid'
}

@test "a setgid program runs unharmed, and the user is told why there is no run" {
	local group
	group=$([ "$(id -u)" -eq 0 ] && echo 65534 || id -G | cut -s -d ' ' -f 2)
	[ -n "$group" ] || skip 'the user has only one group'
	install -g "$group" -m 2755 "$(type -P printenv)" privileged
	[ -z "$(LD_PRELOAD=libm.so.6 ./privileged LD_PRELOAD)" ] || skip 'setgid has no effect here'
	step --trace=full ./privileged HOME
	assert_eq "$(cat job.out)" "$HOME"
	assert_contains "$(warnings)" 'strail: privileged is setuid, setgid or has capabilities, so it runs unrecorded'
}

@test "an ASan program starts however it is launched, also with defaults or options of its own" {
	assert_serial_ran trace full serial_asan
	assert_serial_ran trace full serial_asan_defaults
	assert_serial_ran step --trace=full serial_asan_defaults
	batch --trace=full <<-'EOF'
		serial_asan_defaults
		ASAN_OPTIONS=detect_leaks=0 serial_asan
		srun --export=NONE "$(type -P serial_asan_defaults)"
	EOF
	assert_eq "$(uniq -c job.out | xargs)" "3 $SERIAL_OUTPUT"
	assert_eq "$(bounded salloc -Q --trace=full serial_asan_defaults)" "$SERIAL_OUTPUT"
}

@test "the user's ASAN_OPTIONS hold" {
	ASAN_OPTIONS=help=1 assert_serial_ran trace summary serial_asan
	assert_contains "$(cat job.err)" 'Available flags for AddressSanitizer'
}

@test "an MPI program with ASan is recorded exactly, and the leaks that it finds are not strail's" {
	use_modes full
	ASAN_OPTIONS=exitcode=0 assert_exact 2 '48 384' requests_asan forms
	# Open MPI has leaks of its own. Frame 1 is the caller of malloc().
	assert_contains "$(cat job.err)" 'detected memory leaks'
	assert_eq "$(grep -E '^ +#1 .*( runtime/|libstrail)' job.err)" ''
}
