/* The time that a location worked in each node between two of its steps, at a cost that does not grow with their
 * distance. */
#pragma once

#include "analyze/model.h"

#define FEWEST_CHECKPOINT_BITS 6

/* A checkpoint has the work in each node so far, and then the waiting. They take at most an eighth of the steps' room.
 */
static inline unsigned checkpoint_bits(const struct timeline *line)
{
	return MAX(g_bit_storage(line->node_count) + 3, FEWEST_CHECKPOINT_BITS);
}

/*
 * One pass over a location's steps, once its waits are known. Writes its checkpoints and activities, and adds its
 * serial time. Also adds those of its longest steps that pass `longest_by_path`, which has the worker's so far.
 */
void survey_steps(const struct analysis *analysis, uint32_t location, const struct timeline *line, unsigned worker,
                  struct column *tallies, struct column *extremes, int64_t *longest_by_path);

/* The steps from `first` to before `end`, and their waits. */
struct interval {
	uint32_t first, end;
	uint32_t first_wait, end_wait;
};

/* What takes an interval's times. These are inlined, so that `sums` can stay in registers. */
struct interval_adder {
	void (*add)(void *sums, uint32_t node, int64_t time);
	void (*take_back)(void *sums, uint32_t node, int64_t time); /* a part of what was added, which was waiting */
};

ALWAYS_INLINE void interval_add_steps(const struct timeline *line, struct interval interval,
                                      struct interval_adder adder, void *sums)
{
	if (interval.first >= interval.end)
		return;
	struct step_walk walk = step_walk_from(&line->steps, interval.first);
	for (uint32_t left = interval.end - interval.first; left; left--) {
		struct stretch next = step_walk_next(&walk);
		adder.add(sums, next.node, next.length);
	}
}

ALWAYS_INLINE int64_t interval_take_waits(const struct timeline *line, struct interval interval,
                                          struct interval_adder adder, void *sums)
{
	const struct steps steps = line->steps;
	const struct wait *waits = line->waits;
	int64_t waiting = 0;
	for (uint32_t i = interval.first_wait; i < interval.end_wait; i++) {
		int64_t length = wait_spreads(waits[i].kind) * (waits[i].end - steps_time(&steps, waits[i].step));
		adder.take_back(sums, steps_node(&steps, waits[i].step), length);
		waiting += length;
	}
	return waiting;
}

/* Adds the work in each node, in any number of parts, and returns the waiting. Nothing is added after it takes back. */
ALWAYS_INLINE int64_t interval_add(const struct timeline *line, struct interval interval, struct interval_adder adder,
                                   void *sums)
{
	unsigned bits =
	        G_LIKELY(interval.end - interval.first < 1U << FEWEST_CHECKPOINT_BITS) ? 0 : checkpoint_bits(line);
	uint32_t from = (interval.first >> bits) + 1, to = interval.end >> bits;
	if (G_LIKELY(!bits || from >= to)) {
		interval_add_steps(line, interval, adder, sums);
		return interval_take_waits(line, interval, adder, sums);
	}
	size_t width = line->node_count + 1;
	const int64_t *before = line->checkpoints + (from - 1) * width, *after = line->checkpoints + (to - 1) * width;
	for (uint32_t node = 0; node < line->node_count; node++)
		adder.add(sums, node, after[node] - before[node]);
	struct interval head = {interval.first, from << bits, interval.first_wait, waits_before(line, from << bits)},
	                tail = {to << bits, interval.end, waits_before(line, to << bits), interval.end_wait};
	interval_add_steps(line, head, adder, sums);
	interval_add_steps(line, tail, adder, sums);
	return after[line->node_count] - before[line->node_count] + interval_take_waits(line, head, adder, sums) +
	       interval_take_waits(line, tail, adder, sums);
}
