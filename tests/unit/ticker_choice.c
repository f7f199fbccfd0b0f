#include "runtime/sample/ticker.h"

#include "tests/programs/clock.h"

#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

/* A thread remembers its past, so each scenario needs a new one. Skips where the machine leaves no choice. */
static void choose_in_new_thread(uint32_t rate_hz, void *(*scenario)(void *), enum ticker_source *chosen)
{
	pthread_t thread;

	if (ticker_cheapest(rate_hz) == TICKER_PERF)
		skip();
	assert_int_equal(pthread_create(&thread, NULL, scenario, chosen), 0);
	pthread_join(thread, NULL);
}

static void *sleep_often(void *sources)
{
	enum ticker_source *chosen = sources;

	chosen[0] = ticker_cheapest(100);
	for (int i = 0; i < 600; i++)
		usleep(10);
	chosen[1] = ticker_cheapest(1);
	chosen[2] = ticker_cheapest(100);
	return NULL;
}

static void a_thread_that_switches_often_for_its_rate_leaves_perf_at_its_next_tick(void **state)
{
	enum ticker_source chosen[3];

	(void)state;
	choose_in_new_thread(100, sleep_often, chosen);
	assert_int_equal(chosen[0], TICKER_PERF);
	assert_int_equal(chosen[1], TICKER_PERF);
	assert_int_equal(chosen[2], TICKER_TIMER);
}

static atomic_bool rival_may_end;

static void *yield_until_told(void *unused)
{
	while (!rival_may_end)
		sched_yield();
	return unused;
}

static void be_preempted(long times)
{
	struct rusage before, now;

	getrusage(RUSAGE_THREAD, &before);
	do {
		sched_yield();
		getrusage(RUSAGE_THREAD, &now);
	} while (now.ru_nivcsw - before.ru_nivcsw < times);
}

static enum ticker_source choose_after_ticks(int ticks, int preempted_ticks)
{
	enum ticker_source chosen = TICKER_NONE;

	for (int tick = 0; tick < ticks; tick++) {
		if (tick < preempted_ticks)
			be_preempted(1);
		chosen = ticker_cheapest(10);
	}
	return chosen;
}

/* Gets on the timer, and then has no tick for 64 periods of 10 ms. */
static void miss_ticks(long preemptions_a_period)
{
	choose_after_ticks(48, 0);
	for (int period = 0; period < 64; period++) {
		burn(0.01);
		be_preempted(preemptions_a_period);
	}
}

enum phase {
	NEW,
	BURST,
	SOME,
	STEADY,
	LULL,
	QUIET,
	MISSED,
	MISSED_IN_SHORT_SLICES,
	NOT_ASKED,
	PHASES
};

static void *share_a_processor(void *sources)
{
	enum ticker_source *chosen = sources;
	cpu_set_t one = {0};
	pthread_t rival;

	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	pthread_create(&rival, NULL, yield_until_told, NULL);
	ticker_cheapest(10);
	chosen[NEW] = choose_after_ticks(16, 6);
	be_preempted(40);
	chosen[BURST] = choose_after_ticks(16, 0);
	chosen[SOME] = choose_after_ticks(16, 6);
	chosen[STEADY] = choose_after_ticks(16, 16);
	chosen[LULL] = choose_after_ticks(16, 6);
	chosen[QUIET] = choose_after_ticks(16, 0);
	miss_ticks(1);
	chosen[MISSED] = ticker_cheapest(100);
	/* So many switches in one tick are not those of a thread that yields. */
	miss_ticks(9);
	chosen[MISSED_IN_SHORT_SLICES] = ticker_cheapest(100);
	miss_ticks(1);
	ticker_choose_afresh();
	ticker_cheapest(100);
	chosen[NOT_ASKED] = choose_after_ticks(16, 6);
	rival_may_end = true;
	pthread_join(rival, NULL);
	return NULL;
}

static void steady_preemptions_call_for_perf_and_a_burst_does_not(void **state)
{
	enum ticker_source chosen[PHASES];

	(void)state;
	choose_in_new_thread(100, share_a_processor, chosen);
	assert_int_equal(chosen[NEW], TICKER_TIMER);
	assert_int_equal(chosen[BURST], TICKER_TIMER);
	assert_int_equal(chosen[SOME], TICKER_TIMER);
	assert_int_equal(chosen[STEADY], TICKER_PERF);
	assert_int_equal(chosen[LULL], TICKER_PERF);
	assert_int_equal(chosen[QUIET], TICKER_TIMER);
	assert_int_equal(chosen[MISSED], TICKER_PERF);
	assert_int_equal(chosen[MISSED_IN_SHORT_SLICES], TICKER_PERF);
	assert_int_equal(chosen[NOT_ASKED], TICKER_TIMER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_thread_that_switches_often_for_its_rate_leaves_perf_at_its_next_tick),
	        cmocka_unit_test(steady_preemptions_call_for_perf_and_a_burst_does_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
