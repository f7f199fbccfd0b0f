/* Totals of any range of a series: the difference of two checkpoints, and the records between those and its ends. */
#pragma once

#include "view/index_checkpoints.h"

/* A message's bucket is the number of bits in its size. */
#define SIZE_BUCKETS 65

static inline uint32_t message_key(uint64_t receiver, uint64_t bytes)
{
	return receiver * SIZE_BUCKETS + (bytes ? 64 - __builtin_clzll(bytes) : 0);
}

/*
 * Adds `sign` times what a step changes, from the one before it. Returns the depth of the stack that they share.
 * Inline, as both building and queries spend their time here.
 */
static inline unsigned totals_take_step(struct totals *by_function, const struct stored_path *paths,
                                        const struct step *before, const struct step *step, uint64_t sign)
{
	uint32_t from = before->path, to = step->path;
	uint64_t time = sign * step->time;
	if (from)
		by_function[paths[from].function].values[TOTAL_EXCLUSIVE] += time - sign * before->time;
	if (to)
		by_function[paths[to].function].values[TOTAL_CALLS] += sign * step->calls;
	while (from != to) {
		const struct stored_path *frame = &paths[MAX(from, to)];
		uint64_t *values = by_function[frame->function].values, edge = frame->is_outermost ? time : 0;
		if (from > to) {
			values[TOTAL_INCLUSIVE] += edge;
			from = frame->parent;
		} else {
			values[TOTAL_INCLUSIVE] -= edge;
			values[TOTAL_ENTRIES] += sign;
			to = frame->parent;
		}
	}
	return paths[to].depth;
}

/* Where totals are added up. Their TOTAL_ENTRIES mean nothing. */
struct function_totals {
	struct totals *by_function;
	uint32_t count;
};

/* Adds the steps' totals in a range. */
void totals_of_steps(const struct series *series, int64_t from, int64_t to, const struct function_totals *sums);

/* Likewise from all steps on the way; if `to` is the earlier, it subtracts them. */
void totals_by_replay(struct series_cursor *cursor, int64_t from, int64_t to, struct totals *by_function);

/* Reads steps in order. */
struct replay {
	const struct series *series;
	struct step last; /* the time that it has reached, and the path then */
	uint64_t leaf_first;
	unsigned next, count;
	struct step steps[LEAF_RECORDS + 1];
	struct series_node twig;
};

/* The cursor must last as long. */
void replay_start(struct replay *replay, struct series_cursor *cursor, int64_t time);

/* INT64_MAX if no step is left. */
int64_t replay_next_time(const struct replay *replay);

/* The calls that are open at either end count from or up to there. */
void replay_until(struct replay *replay, int64_t time, struct totals *by_function, uint64_t sign);

/* Adds `sign` times all that came before it. */
void totals_of_checkpoint(const struct series *series, const struct stored_checkpoint *checkpoint,
                          const struct function_totals *sums, uint64_t sign);

/* Hands over parts that add up to the sends' totals in a range. A key may be damaged. */
typedef void (*totals_consumer)(uint64_t key, const struct totals *totals, void *context);
void totals_of_sends(const struct series *series, int64_t from, int64_t to, totals_consumer consume, void *context);
