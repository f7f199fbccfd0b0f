#include "merge/deadlock.h"

#include "merge/ending.h"

#include <setjmp.h>
#include <stdint.h>

#include <cmocka.h>

/* "1&2" waits for both, "1|2" for either, and "-" for nobody. */
static struct wait *parse_wait(const char *text)
{
	if (*text == '-')
		return NULL;
	struct wait *wait = g_new(struct wait, 1);
	*wait = (struct wait){.ranks = rank_set_new(), .needs_all = !strchr(text, '|')};
	for (; *text; text++)
		if (g_ascii_isdigit(*text))
			rank_set_add(wait->ranks, *text - '0');
	return wait;
}

static void check(const char *graph, const char *deadlocked, const char *cycle)
{
	g_auto(GStrv) words = g_strsplit(graph, " ", -1);
	guint32 count = g_strv_length(words);
	g_autofree struct wait **waits = g_new(struct wait *, count);
	for (guint32 rank = 0; rank < count; rank++)
		waits[rank] = parse_wait(words[rank]);
	g_autoptr(GArray) found = deadlock_find(waits, count);
	g_autoptr(GArray) chain = deadlock_cycle(waits, count, found);
	g_autofree char *ranks = rank_set_format(found);
	g_autoptr(GString) digits = g_string_new(NULL);
	for (guint i = 0; i < chain->len; i++)
		g_string_append_printf(digits, "%u", rank_set_at(chain, i));
	for (guint32 rank = 0; rank < count; rank++)
		if (waits[rank]) {
			g_array_unref(waits[rank]->ranks);
			g_free(waits[rank]);
		}
	assert_string_equal(ranks, deadlocked);
	assert_string_equal(digits->str, cycle);
}

static void a_cycle_starts_at_its_lowest_rank_and_blocks_its_tail(void **state G_GNUC_UNUSED)
{
	check("3 2 3 1 - 0", "0-3,5", "123");
	check("0", "0", "0");
}

static void a_chain_that_ends_at_a_free_or_unknown_rank_is_none(void **state G_GNUC_UNUSED)
{
	check("1 2 3 -", "", "");
	check("- 0 1 2", "", "");
	check("1 9", "", "");
}

static void a_collective_is_blocked_by_any_one_member(void **state G_GNUC_UNUSED)
{
	check("1&2 - 0", "0,2", "02");
}

static void candidates_block_only_together_and_make_no_cycle(void **state G_GNUC_UNUSED)
{
	check("1|2 0 -", "", "");
	check("1|2 0 0", "0-2", "");
	check("1|2 2 1", "0-2", "12");
}

static void a_long_list_of_ranks_is_cut(void **state G_GNUC_UNUSED)
{
	g_autoptr(GArray) ranks = rank_set_new();
	for (guint32 rank = 0; rank < 100000; rank += 2)
		rank_set_add(ranks, rank);
	g_autofree char *text = rank_set_format(ranks);
	assert_true(g_str_has_prefix(text, "0,2,4,") && g_str_has_suffix(text, ",..."));
	assert_in_range(strlen(text), 100, 250);
}

static void slurms_cause_explains_only_the_runs_that_it_cut_short(void **state G_GNUC_UNUSED)
{
	g_autoptr(json_t) manifest = json_loads(
	        "{\"job\": {\"state\": \"OUT_OF_MEMORY\", \"end_time\": 1000}, \"runs\": ["
	        "{\"start_time\": 0, \"duration_s\": 10, \"ending\": \"early\", \"reason\": \"early\"},"
	        "{\"start_time\": 10, \"duration_s\": 989},"
	        "{\"start_time\": 10, \"duration_s\": 989, \"ending\": \"killed\", \"reason\": \"killed\"}]}",
	        0, NULL);
	ending_explain_runs(manifest);
	ending_explain_runs(manifest);
	const json_t *runs = json_object_get(manifest, "runs");
	assert_string_equal(experiment_get_text(json_array_get(runs, 0), "reason"), "early");
	assert_null(experiment_get_text(json_array_get(runs, 1), "reason"));
	assert_string_equal(experiment_get_text(json_array_get(runs, 2), "reason"),
	                    "the job ran out of memory; killed");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_cycle_starts_at_its_lowest_rank_and_blocks_its_tail),
	        cmocka_unit_test(a_chain_that_ends_at_a_free_or_unknown_rank_is_none),
	        cmocka_unit_test(a_collective_is_blocked_by_any_one_member),
	        cmocka_unit_test(candidates_block_only_together_and_make_no_cycle),
	        cmocka_unit_test(a_long_list_of_ranks_is_cut),
	        cmocka_unit_test(slurms_cause_explains_only_the_runs_that_it_cut_short),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
