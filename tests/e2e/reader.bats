#!/usr/bin/env bats
# The other tests trust the independent reader, so it has to be seen to refuse something.
load helpers

read_with_flaw() {
	/usr/bin/python3 "$BATS_TEST_DIRNAME/flawed_trace.py" "$1" "$1"
	/usr/bin/python3 "$BATS_TEST_DIRNAME/reader" "$1/traces.otf2"
}

assert_refused() {
	run -1 read_with_flaw "$1"
	assert_contains "$output" "$2"
}

@test "the reader accepts a sound trace" {
	assert_eq "$(read_with_flaw none | jq -c .pairs)" '[{"sender":0,"receiver":1,"count":1,"bytes":8}]'
}

@test "the reader refuses a flawed trace, and says why" {
	assert_refused unbalanced 'never left: MPI_Recv'
	assert_refused request 'requests never completed: 1'
	assert_refused tag received
	assert_refused length 'lengths differ'
	assert_refused collective 'rank 1 disagrees'
	assert_refused node_class 'not on a node'
}
