load ../e2e/helpers

# assert_traced_like_untraced RESULTS [SRUN OPTIONS] PROGRAM...: the function RESULTS prints what the program computed.
assert_traced_like_untraced() {
	step "${@:2}" >/dev/null
	"$1" >untraced.txt
	[ -s untraced.txt ]
	step --trace=full "${@:2}" >/dev/null
	"$1" | diff -u untraced.txt -
	load_report
	assert_eq "$(report '[.state, (.runs[] | .lost_events, .messages.unmatched)]')" '["complete",0,0]'
	check_trace
	assert_eq "$(jq '[.pairs[].count] | add // 0' trace.json)" "$(report '.runs[0].messages.count')"
}
