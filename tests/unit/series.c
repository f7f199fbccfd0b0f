#include "runtime/sample/series.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

static void fill(struct series *series, uint64_t readings)
{
	uint64_t spacing_ticks = 0;
	for (uint64_t ticks = 1; ticks <= readings; ticks++)
		series_add(series, &(struct reading){ticks, {[COUNTER_CPU_NS] = 7 * ticks}}, &spacing_ticks);
}

static void a_short_run_keeps_every_reading(void **state)
{
	(void)state;
	struct series series = {0};
	fill(&series, SERIES_READINGS);
	assert_int_equal(series.count, SERIES_READINGS);
	for (uint32_t i = 0; i < series.count; i++)
		assert_int_equal(series.readings[i].ticks, i + 1);
}

static void a_long_run_keeps_its_ends_and_an_even_spread(void **state)
{
	(void)state;
	for (uint64_t readings = SERIES_READINGS + 1; readings < 3000000; readings = readings * 3 + 1) {
		struct series series = {0};
		fill(&series, readings);
		assert_in_range(series.count, SERIES_READINGS / 2, SERIES_READINGS);
		assert_int_equal(series.readings[0].ticks, 1);
		assert_int_equal(series.readings[series.count - 1].ticks, readings);
		for (uint32_t i = 1; i < series.count; i++) {
			const struct reading *reading = &series.readings[i];
			assert_in_range(reading->ticks - reading[-1].ticks, 1, 3 * readings / SERIES_READINGS);
			assert_int_equal(reading->values[COUNTER_CPU_NS], 7 * reading->ticks);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_short_run_keeps_every_reading),
	        cmocka_unit_test(a_long_run_keeps_its_ends_and_an_even_spread),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
