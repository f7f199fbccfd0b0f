/* A location's time is a list of steps: from this time on it is in this node of its call tree. */
#pragma once

#include "analyze/store.h"

#include <string.h>

#define NODE_BITS 20
#define MOST_NODES (1U << NODE_BITS)
#define MOST_STEPS (UINT32_MAX - 1024)
#define STEP_BLOCK_BITS 6

/* A step while its location is being read. Times are in units of 2^unit_bits ns: 1 ns for a trace of two hours. */
typedef uint64_t step;

static inline int64_t step_time(step value)
{
	return (int64_t)(value >> NODE_BITS);
}

static inline uint32_t step_node(step value)
{
	return value & (MOST_NODES - 1);
}

/*
 * Steps are most of an analysis's memory, so they are then packed, to about half. A row has the node, and above it
 * enough of the time's low bits for the location's longest block of steps. A block's first time is kept whole.
 */
struct step_packing {
	uint32_t count;
	uint8_t row_bits, node_bits;
};

struct steps {
	const uint8_t *rows;
	const int64_t *block_times;
	uint64_t time_mask;
	uint32_t node_mask;
	uint8_t row_bits, node_bits;
};

/* Packs the steps of the item at hand in place, and adds the blocks' times to `blocks`. */
struct step_packing steps_pack(struct column *column, uint32_t node_count, struct column *blocks);
struct steps steps_open(struct step_packing packing, const uint8_t *rows, const int64_t *block_times);

static inline const uint8_t *steps_address(const struct steps *steps, uint32_t index)
{
	return steps->rows + (uint64_t)index * steps->row_bits / 8;
}

/* It has bits of the next row above its own. */
static inline uint64_t steps_row(const struct steps *steps, uint32_t index)
{
	uint64_t word;
	memcpy(&word, steps_address(steps, index), sizeof(word));
	return GUINT64_FROM_LE(word) >> index * steps->row_bits % 8;
}

static inline uint32_t steps_node(const struct steps *steps, uint32_t index)
{
	return steps_row(steps, index) & steps->node_mask;
}

static inline int64_t steps_time(const struct steps *steps, uint32_t index)
{
	int64_t block = steps->block_times[index >> STEP_BLOCK_BITS];
	return block + (int64_t)(((steps_row(steps, index) >> steps->node_bits) - block) & steps->time_mask);
}

#define ALWAYS_INLINE __attribute__((always_inline)) static inline
/* gcc drops the calls of a function that only prefetches, unless it inlines them first. */
#define PREFETCHER ALWAYS_INLINE void

PREFETCHER steps_prefetch(const struct steps *steps, uint32_t index)
{
	__builtin_prefetch(steps_address(steps, index));
	__builtin_prefetch(steps->block_times + (index >> STEP_BLOCK_BITS));
}

/* Goes through adjacent steps, and has what that needs where the compiler can keep it in registers. */
struct step_walk {
	struct steps steps;
	uint64_t bit, row;
};

struct stretch {
	uint32_t node;
	int64_t length;
};

static inline struct step_walk step_walk_from(const struct steps *steps, uint32_t index)
{
	return (struct step_walk){*steps, (uint64_t)index * steps->row_bits, steps_row(steps, index)};
}

/* Not for the last step, which has no length. */
static inline struct stretch step_walk_next(struct step_walk *walk)
{
	uint64_t row = walk->row, word;
	walk->bit += walk->steps.row_bits;
	memcpy(&word, walk->steps.rows + walk->bit / 8, sizeof(word));
	walk->row = GUINT64_FROM_LE(word) >> walk->bit % 8;
	uint32_t node = row & walk->steps.node_mask;
	return (struct stretch){node,
	                        (int64_t)((walk->row - (row - node)) >> walk->steps.node_bits & walk->steps.time_mask)};
}
