/* Compares what the two sides of a wait did since they last met. */
#pragma once

#include "analyze/causes.h"
#include "analyze/intervals.h"
#include "analyze/paths.h"

/* What the late side worked longer in a node than the side that waited. */
struct excess {
	uint32_t node;
	int64_t time;
};

/* One for each worker. */
struct comparer {
	const struct analysis *analysis;
	int64_t *late_times;       /* by node; zero between two comparisons */
	uint32_t *late_nodes;      /* those that have any */
	uint64_t *own_by_likeness; /* only right for the likenesses of those */
	struct excess *excesses;
	uint32_t excess_count;
} __attribute__((aligned(CACHE_LINE_BYTES)));

void comparer_init(struct comparer *comparer, const struct analysis *analysis);
void comparer_clear(struct comparer *comparer);

/*
 * What counts as the same work in the line's wait, by the nodes of all locations. A worker does not know from where its
 * team was forked, but two main threads do, and so are compared by their whole paths.
 */
static inline const uint32_t *comparer_likenesses(const struct analysis *analysis, const struct timeline *line,
                                                  const struct wait *wait)
{
	const struct path_tree *paths = analysis->paths;
	const struct trace_location *places = analysis->trace->locations;
	return paths->likenesses != paths->of_nodes &&
	                       (places[line - analysis->timelines].thread || places[wait->cause].thread)
	               ? paths->likenesses
	               : paths->of_nodes;
}

/* Returns the share of the line's wait at `index`, and leaves the late side's excess in comparer->excesses. */
float comparer_find_share(struct comparer *comparer, const struct timeline *line, uint32_t index, struct meeting met,
                          const struct blame *blame);

PREFETCHER comparer_prefetch(const struct analysis *analysis, const struct wait *wait, struct meeting met,
                             const struct blame *blame)
{
	const struct timeline *other = &analysis->timelines[wait->cause];
	const uint8_t *first = steps_address(&other->steps, met.other + 1),
	              *last = steps_address(&other->steps, wait->cause_step);
	steps_prefetch(&other->steps, met.other + 1);
	__builtin_prefetch(MIN(first + CACHE_LINE_BYTES, last));
	__builtin_prefetch(MIN(first + 2 * CACHE_LINE_BYTES, last));
	__builtin_prefetch(last);
	if (other->waits)
		__builtin_prefetch(other->waits + blame->first_wait);
}
