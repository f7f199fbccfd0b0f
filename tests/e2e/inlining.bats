#!/usr/bin/env bats
# A trace names inlined functions as the profile does, in all that is made from it.
load helpers
load analysis

setup() {
	enter_test_directory
	cat >inlines.c <<-'EOF'
		#include "clock.h"
		#include <strail.h>
		#define INLINE static inline __attribute__((always_inline))
		__attribute__((noinline)) void called(void) { burn(0.04); }
		INLINE void inner(void) { burn(0.04); called(); }
		INLINE void in_region(void) { strail_region_begin("region"); burn(0.04); strail_region_end("region"); }
		INLINE void outer(void) { inner(); in_region(); }
		int main(void)
		{
			outer();
		#pragma omp parallel num_threads(2)
			inner();
		}
	EOF
}

# record_with COMPILER...
record_with() {
	"$@" -O2 -g -fno-optimize-sibling-calls -fopenmp -D_GNU_SOURCE -I"$ROOT/include" -I"$ROOT/tests/programs" \
		-o inlines inlines.c
	OMP_WAIT_POLICY=passive trace full ./inlines
	otf2-print -Werror --silent "$EXPERIMENT/run-0/traces.otf2"
	analyse "$EXPERIMENT"
}

# both SQL: the query has the same answer from the profile and the analysis, and that is printed.
both() {
	assert_eq "$(analysis "$1")" "$(profile "$1")" && profile "$1"
}

SAMPLES="SELECT function.name, sum(value) FROM value JOIN path ON path.id = path JOIN function ON function.id = function
	WHERE metric = (SELECT id FROM metric WHERE name = 'samples') AND function.file IS NOT NULL GROUP BY 1 ORDER BY 1"

@test "each sample counts for the same function in the trace as in the profile, however the program is instrumented" {
	for compiler in gcc 'strail cc gcc' 'strail cc clang'; do
		# shellcheck disable=SC2086 # several words
		record_with $compiler
		both "$SAMPLES" >samples.txt
		grep -q '^burn|' samples.txt
	done
}

@test "the analysis and the exports have the inlined callers, with their lines" {
	record_with gcc
	both "SELECT DISTINCT name, site, inlined FROM path JOIN function ON function.id = function
		WHERE name IN ('outer', 'inner', 'called') ORDER BY 1, 2" >calls.txt
	assert_eq "$(xargs <calls.txt)" 'called|inlines.c:5|0 inner|inlines.c:12|1 inner|inlines.c:7|1 outer|inlines.c:10|1'
	assert_contains "$(strail export --format=csv -o - "$EXPERIMENT")" 'main > outer > inner > called > burn'
	strail export -o events.json "$EXPERIMENT"
	assert_eq "$(jq -c '["outer", "inner", "burn"] - [.traceEvents[].name]' events.json)" '[]'
}

@test "an excerpt keeps them, and its unwind distances count only real frames" {
	record_with gcc
	strail export -o cut.tar.zst --from=10ms "$EXPERIMENT"
	tar -xf cut.tar.zst
	analyse ./*-cut
	assert_eq "$(analysis "SELECT count(*) FROM function WHERE name IN ('outer', 'inner', 'burn')")" 3
	otf2-print -Werror -A ./*-cut/run-0/traces.otf2 >cut.txt
	assert_eq "$(awk '
		function number(label) { return match($0, label "[^<]*<[0-9]+>") ? substr($0, RSTART, RLENGTH) : "" }
		function id(text) { sub(/.*</, "", text); return text }
		$1 == "CALLING_CONTEXT" { depth[$2 ">"] = depth[id(number("Parent:"))] + 1 }
		$1 == "CALLING_CONTEXT_SAMPLE" && $2 == 0 {
			match($0, /Unwind Distance: [0-9]+/)
			print substr($0, RSTART + 17, RLENGTH - 17) - depth[id(number("Context:"))]
			exit
		}' cut.txt)" 1
}
