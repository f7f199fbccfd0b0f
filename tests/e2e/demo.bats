#!/usr/bin/env bats
load helpers

@test "the demo reports on a trace and a profile of the example, and stops its cluster" {
	mkdir build
	ln -s "$BUILD"/{bin,lib,examples} build/
	local temporary
	temporary=$(mktemp -d)
	TMPDIR=$temporary run -0 bounded "$ROOT/contrib/demo" build
	rmdir "$temporary"
	assert_eq "$(grep -c '^step 2400: hottest point' <<<"$output")" 2
	assert_contains "${output#*strail report 1$'\n'}" MPI_Waitall
	load_report build/demo/strail-1
	assert_eq "$(report '.runs[] | [.mode, .messages.count, .messages.bytes]')" '["full",4800,29491200]'
	load_report build/demo/strail-2
	assert_eq "$(report '.runs[] | [.mode, .messages.count, .messages.bytes]')" '["sample",4800,29491200]'
}
