/* Keeps the readings of a run of any length in a fixed space, evenly spread. */
#pragma once

#include "common/log_counters.h"
#include "runtime/compiler.h"

static inline void series_thin(struct series *series, uint64_t *spacing_ticks)
{
	uint32_t kept = SERIES_READINGS / 2;
	for (uint32_t i = 1; i < kept; i++)
		series->readings[i] = series->readings[2 * i];
	series->readings[kept] = series->readings[SERIES_READINGS - 1];
	keep_order();
	series->count = kept + 1;
	*spacing_ticks = (series->readings[kept - 1].ticks - series->readings[0].ticks) / (kept - 1);
}

/* `*spacing_ticks` is 0 at first. The last reading is replaced until it is that far from the one before. */
static inline void series_add(struct series *series, const struct reading *reading, uint64_t *spacing_ticks)
{
	if (series->count == SERIES_READINGS)
		series_thin(series, spacing_ticks);
	uint32_t count = series->count;
	if (count > 1 && series->readings[count - 1].ticks - series->readings[count - 2].ticks < *spacing_ticks)
		count--;
	series->readings[count] = *reading;
	keep_order();
	series->count = count + 1;
}
