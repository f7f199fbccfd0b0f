/* How a query's items are shared out. */
#include "view/team.h"

#include "common/parallel.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include <cmocka.h>

#define MOST_ITEMS 40
#define SLOW_US 300

struct record {
	unsigned sleep_us, by_caller;
	atomic_uint runs[MOST_ITEMS], at_work[TEAM_MEMBERS];
	atomic_bool is_wrong, was_helped;
};

static void note(unsigned item, unsigned member, void *context)
{
	struct record *record = context;
	if (member >= TEAM_MEMBERS || record->at_work[member]++ || (!member && item != record->by_caller++))
		record->is_wrong = true;
	if (record->sleep_us)
		g_usleep(record->sleep_us);
	record->runs[item]++;
	record->was_helped |= member > 0;
	record->at_work[member]--;
}

static void *run_jobs(void *seed)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(GPOINTER_TO_UINT(seed));
	bool is_wrong = false;
	for (int job = 0; job < 30; job++) {
		struct record record = {.sleep_us = g_rand_int_range(dice, 0, 3) * SLOW_US / 2};
		unsigned items = g_rand_int_range(dice, 0, MOST_ITEMS + 1);
		team_run(items, note, &record);
		for (unsigned item = 0; item < MOST_ITEMS; item++)
			is_wrong |= record.is_wrong || record.runs[item] != (item < items);
	}
	return GUINT_TO_POINTER(is_wrong);
}

static void each_item_runs_once_also_when_queries_compete_for_helpers(G_GNUC_UNUSED void **state)
{
	GThread *queries[4];
	for (unsigned i = 0; i < G_N_ELEMENTS(queries); i++)
		queries[i] = g_thread_new(NULL, run_jobs, GUINT_TO_POINTER(i));
	for (unsigned i = 0; i < G_N_ELEMENTS(queries); i++)
		assert_null(g_thread_join(queries[i]));
}

static void a_long_job_gets_help_if_there_is_another_cpu(G_GNUC_UNUSED void **state)
{
	bool was_helped = false, has_helpers = parallel_cpus() > 1;
	for (int job = 0; job < (has_helpers ? 1000 : 1) && !was_helped; job++) {
		struct record record = {.sleep_us = SLOW_US};
		team_run(MOST_ITEMS, note, &record);
		was_helped = record.was_helped;
	}
	assert_int_equal(was_helped, has_helpers);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(each_item_runs_once_also_when_queries_compete_for_helpers),
	        cmocka_unit_test(a_long_job_gets_help_if_there_is_another_cpu),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
