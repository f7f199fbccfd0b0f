#include "common/filter.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>
#include <fnmatch.h>
#include <glib.h>

#define REGIONS(rules) "SCOREP_REGION_NAMES_BEGIN\n" rules "\nSCOREP_REGION_NAMES_END\n"
#define FILES(rules) "SCOREP_FILE_NAMES_BEGIN\n" rules "\nSCOREP_FILE_NAMES_END\n"
#define NAMED(...) ((struct filter_subject){.names = {__VA_ARGS__}})
#define PICK(random, array) ((array)[g_rand_int_range(random, 0, G_N_ELEMENTS(array))])

static enum filter_verdict judge(const char *text, struct filter_subject subject)
{
	struct filter_fault fault;
	struct filter *filter = filter_parse(text, strlen(text), &fault);
	if (!filter)
		fail_msg("line %u: %s in\n%s", fault.line, fault.text, text);
	enum filter_verdict verdict = filter_judge(filter, &subject);
	filter_free(filter);
	return verdict;
}

static bool excludes(const char *text, const char *name)
{
	return judge(text, NAMED(name)) == FILTER_EXCLUDES;
}

static bool excludes_file(const char *text, const char *file)
{
	return judge(text, (struct filter_subject){.names = {"f"}, .file = file}) == FILTER_EXCLUDES;
}

static void assert_refused(const char *text, unsigned line, const char *part)
{
	struct filter_fault fault;
	assert_null(filter_parse(text, strlen(text), &fault));
	assert_int_equal(fault.line, line);
	if (!strstr(fault.text, part))
		fail_msg("no '%s' in: %s", part, fault.text);
}

static void the_last_matching_rule_wins(void **state G_GNUC_UNUSED)
{
	const char *text = REGIONS("EXCLUDE *\nINCLUDE solve*\n  main\nEXCLUDE solve_[xy]");
	assert_int_equal(judge(text, NAMED("other")), FILTER_EXCLUDES);
	assert_int_equal(judge(text, NAMED("main")), FILTER_INSISTS);
	assert_int_equal(judge(text, NAMED("solve_z")), FILTER_INSISTS);
	assert_int_equal(judge(text, NAMED("solve_x")), FILTER_EXCLUDES);
	assert_int_equal(judge("", NAMED("main")), FILTER_PASSES);
}

static void including_everything_insists_on_nothing(void **state G_GNUC_UNUSED)
{
	assert_int_equal(judge(REGIONS("EXCLUDE f INCLUDE *"), NAMED("f")), FILTER_PASSES);
	assert_int_equal(judge(REGIONS("INCLUDE f INCLUDE *"), NAMED("f")), FILTER_INSISTS);
}

static void mangled_lasts_until_demangled_or_the_next_rule(void **state G_GNUC_UNUSED)
{
	struct filter_subject f = {.names = {"f", "f(int)"}, .mangled = "_Z1fi"};
	assert_int_equal(judge(REGIONS("EXCLUDE MANGLED g\n_Z1fi"), f), FILTER_EXCLUDES);
	assert_int_equal(judge(REGIONS("EXCLUDE MANGLED f"), f), FILTER_PASSES);
	assert_int_equal(judge(REGIONS("EXCLUDE _Z1fi"), f), FILTER_PASSES);
	assert_int_equal(judge(REGIONS("EXCLUDE MANGLED g DEMANGLED f(int)"), f), FILTER_EXCLUDES);
	assert_int_equal(judge(REGIONS("INCLUDE MANGLED g EXCLUDE f"), f), FILTER_EXCLUDES);
	assert_true(excludes(REGIONS("EXCLUDE MANGLED region"), "region"));
}

static void a_return_type_is_ignored(void **state G_GNUC_UNUSED)
{
	const char *text = REGIONS("EXCLUDE unsigned\\ int\\ mesh::count(int,\\ char\\*)");
	assert_true(excludes(text, "mesh::count(int, char*)"));
	assert_false(excludes(text, "mesh::count(int)"));
}

static void a_function_in_an_excluded_file_stays_out(void **state G_GNUC_UNUSED)
{
	const char *text = REGIONS("INCLUDE f") FILES("EXCLUDE */lib/* INCLUDE */lib/core.c");
	assert_true(excludes_file(text, "/src/lib/util.c"));
	assert_false(excludes_file(text, "/src/lib/core.c"));
	assert_false(excludes_file(FILES("EXCLUDE *"), NULL));
}

static void a_relative_file_pattern_matches_whole_last_components(void **state G_GNUC_UNUSED)
{
	assert_true(excludes_file(FILES("EXCLUDE util.c"), "/src/lib/util.c"));
	assert_true(excludes_file(FILES("EXCLUDE lib/u*.c"), "/src/lib/util.c"));
	assert_false(excludes_file(FILES("EXCLUDE l*"), "/src/lib/util.c"));
	assert_false(excludes_file(FILES("EXCLUDE til.c /util.c"), "/src/lib/util.c"));
}

static void a_backslash_protects_blanks_and_comment_signs(void **state G_GNUC_UNUSED)
{
	const char *text = REGIONS("EXCLUDE time\\ step a\\#b c#d e");
	assert_true(excludes(text, "time step") && excludes(text, "a#b") && excludes(text, "c"));
	assert_false(excludes(text, "time") || excludes(text, "e"));
}

static void a_function_may_be_named_like_a_keyword(void **state G_GNUC_UNUSED)
{
	const char *text = REGIONS("EXCLUDE a include b\n  mangled\ninclude a");
	assert_true(excludes(text, "include") && excludes(text, "b") && excludes(text, "mangled"));
	assert_false(excludes(text, "a") || excludes(text, "B"));
}

static void the_end_of_the_file_ends_a_block(void **state G_GNUC_UNUSED)
{
	assert_true(excludes("SCOREP_REGION_NAMES_BEGIN EXCLUDE f", "f"));
}

static void a_fault_has_its_line_and_a_remedy(void **state G_GNUC_UNUSED)
{
	assert_refused("# rules\r\n\r\nEXCLUDE f", 3, "Begin one with SCOREP_REGION_NAMES_BEGIN");
	assert_refused(REGIONS("EXLUDE f"), 2, "'EXLUDE' belongs to no rule");
	assert_refused(REGIONS("MANGLED f"), 2, "Put INCLUDE or EXCLUDE before it");
	assert_refused(REGIONS("EXCLUDE f \\\n g"), 2, "backslash");
	assert_refused(REGIONS(FILES("")), 2, "End that with SCOREP_REGION_NAMES_END");
	assert_refused(FILES("EXCLUDE MANGLED f"), 2, "does not apply to files");
	assert_refused(REGIONS("") "f", 4, "outside any block");
}

static void what_is_no_text_file_is_refused(void **state G_GNUC_UNUSED)
{
	struct filter_fault fault;
	assert_null(filter_parse("\xff\xfeS\0C\0", 6, &fault));
	assert_non_null(strstr(fault.text, "UTF-16"));
	assert_null(filter_read("/dev/zero", &fault));
	assert_non_null(strstr(fault.text, "not a regular file"));
}

static const char *const patterns[] = {"a", "ab", "a*", "*b", "?", "[ab]c", "*", "a\\ b", "\\#*"};
static const char *const names[] = {"a", "b", "ab", "bc", "a b", "#1", "zz"};

static void add_gap(GString *text, GRand *random, const char *newline)
{
	static const char *const blanks[] = {" ", "\t", "  \t "};
	static const char *const line_ends[] = {"", " ", "# EXCLUDE *", "\t#SCOREP_REGION_NAMES_END \\"};
	if (g_rand_boolean(random))
		g_string_append_printf(text, "%s%s", PICK(random, line_ends), newline);
	g_string_append(text, PICK(random, blanks));
}

/* Returns a file in a random style, and sets `excluded` to what it says of each name. */
static GString *random_file(GRand *random, bool *excluded)
{
	static const char *const newlines[] = {"\n", "\r\n", "\r"};
	const char *newline = PICK(random, newlines);
	bool in_capitals = g_rand_boolean(random);
	GString *text = g_string_new(g_rand_boolean(random) ? "\xef\xbb\xbf" : "");
	g_string_append(text, in_capitals ? "SCOREP_REGION_NAMES_BEGIN" : "Scorep_region_names_begin");
	for (int rules = g_rand_int_range(random, 0, 6); rules; rules--) {
		static const char *const keywords[2][2] = {{"include", "Exclude"}, {"INCLUDE", "EXCLUDE"}};
		bool is_exclusion = g_rand_boolean(random);
		add_gap(text, random, newline);
		g_string_append(text, keywords[in_capitals][is_exclusion]);
		for (int count = g_rand_int_range(random, 0, 4); count; count--) {
			const char *pattern = PICK(random, patterns);
			add_gap(text, random, newline);
			g_string_append(text, pattern);
			for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
				excluded[i] = fnmatch(pattern, names[i], 0) ? excluded[i] : is_exclusion;
		}
	}
	add_gap(text, random, newline);
	return g_string_append(text, "SCOREP_REGION_NAMES_END");
}

static void the_style_of_a_file_changes_no_verdict(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 5000; round++) {
		bool excluded[G_N_ELEMENTS(names)] = {0};
		g_autoptr(GString) text = random_file(random, excluded);
		for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
			if (excludes(text->str, names[i]) != excluded[i])
				fail_msg("round %d is wrong about '%s':\n%s", round, names[i], text->str);
	}
}

static void a_damaged_file_is_read_or_refused_at_one_of_its_lines(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	int refused = 0;
	for (int round = 0; round < 5000; round++) {
		g_autoptr(GString) text = random_file(random, (bool[G_N_ELEMENTS(names)]){0});
		g_string_truncate(text, g_rand_int_range(random, 1, (int)text->len + 1));
		text->str[g_rand_int_range(random, 0, (int)text->len)] = (char)g_rand_int_range(random, 1, 256);
		unsigned lines = 1;
		for (const char *at = text->str; *at; at++)
			lines += *at == '\n' || *at == '\r';
		struct filter_fault fault;
		struct filter *filter = filter_parse(text->str, text->len, &fault);
		if (filter)
			assert_in_range(filter_judge(filter, &NAMED("ab")), FILTER_PASSES, FILTER_INSISTS);
		else
			assert_in_range(fault.line, 1, lines);
		refused += !filter;
		filter_free(filter);
	}
	assert_in_range(refused, 500, 4500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(the_last_matching_rule_wins),
	        cmocka_unit_test(including_everything_insists_on_nothing),
	        cmocka_unit_test(mangled_lasts_until_demangled_or_the_next_rule),
	        cmocka_unit_test(a_return_type_is_ignored),
	        cmocka_unit_test(a_function_in_an_excluded_file_stays_out),
	        cmocka_unit_test(a_relative_file_pattern_matches_whole_last_components),
	        cmocka_unit_test(a_backslash_protects_blanks_and_comment_signs),
	        cmocka_unit_test(a_function_may_be_named_like_a_keyword),
	        cmocka_unit_test(the_end_of_the_file_ends_a_block),
	        cmocka_unit_test(a_fault_has_its_line_and_a_remedy),
	        cmocka_unit_test(what_is_no_text_file_is_refused),
	        cmocka_unit_test(the_style_of_a_file_changes_no_verdict),
	        cmocka_unit_test(a_damaged_file_is_read_or_refused_at_one_of_its_lines),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
