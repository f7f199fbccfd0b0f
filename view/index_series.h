/*
 * Reads a series: a tree with LEAF_RECORDS records in a leaf and NODE_CHILDREN children in any other node. A node lasts
 * from its first record to that of the next node, and its parent holds a summary of it.
 */
#pragma once

#include "view/index_file.h"

#define FULL_SHARE 255
#define DEEPEST_SUMMARY 255
/* Below either, what a query reads is mostly in the processor's caches. */
#define CACHED_LOCATIONS 256
#define CACHED_BYTES (16 << 20)

enum summary_kind {
	SUMMARY_NONE,
	SUMMARY_SHARES, /* a bit for each group with time, and its share */
	SUMMARY_STACK,  /* the least depth that the stack keeps, the function_bit()s of its tops, and then shares */
	SUMMARY_VALUES, /* a struct value_summary */
};

#define STACK_SUMMARY_BYTES 5

static inline uint32_t function_bit(uint32_t function)
{
	return 1U << function % 32;
}

struct value_summary {
	float min, mean, max;
};

static inline enum summary_kind series_summary_kind(uint64_t kind)
{
	if (kind >= SERIES_FIRST_COUNTER)
		return SUMMARY_VALUES;
	if (kind == SERIES_STEPS)
		return SUMMARY_STACK;
	return kind == SERIES_WAITS || kind == SERIES_CRITICAL ? SUMMARY_SHARES : SUMMARY_NONE;
}

struct series_node {
	int64_t begin, end;
	uint64_t first; /* record */
	const uint8_t *data, *summary;
	unsigned level; /* 0 for a leaf */
};

/* It is no leaf, and has no summary. */
struct series_node series_top(const struct series *series);

unsigned series_children(const struct series *series, const struct series_node *node,
                         struct series_node children[NODE_CHILDREN]);

/* The last leaf that begins before `time`, or else the first. */
struct series_node series_leaf_before(const struct series *series, int64_t time);

struct series_node series_leaf_of(const struct series *series, uint64_t record);

/*
 * If a band begins at `first`, brings its locations' ways down to a range's ends into the cache. Side by side they wait
 * for memory together, which with thousands of locations is most of a query's time.
 */
void series_prefetch(const struct index_file *file, enum series_kind kind, uint32_t first, int64_t from, int64_t to);

/* Yields, in order, the nodes that touch a range: leaves, or higher ones that last no longer than `coarse_ns`. */
struct series_walk {
	const struct series *series;
	int64_t from; /* may be raised on the way, to skip ahead */
	int64_t to, coarse_ns;
	uint32_t functions; /* may be set, for steps: nodes with none of these function_bit()s are passed over */
	unsigned depth;
	struct {
		struct series_node nodes[NODE_CHILDREN];
		unsigned next, count;
	} levels[MOST_LEVELS];
};

#define LEAVES_ONLY (-1)

void series_walk_start(struct series_walk *walk, const struct series *series, int64_t from, int64_t to,
                       int64_t coarse_ns);
const struct series_node *series_walk_next(struct series_walk *walk);

/* From its time on, the stack is `path`. */
struct step {
	int64_t time;
	uint64_t calls; /* that begin here */
	uint32_t path;
};

/*
 * A leaf of steps begins with four bits for each, its code and the size of its time, and with the size of its paths.
 * So the place of a step does not depend on the bytes of those before it, and they decode side by side.
 */
enum step_code {
	STEP_RETURN, /* to the parent; the others name their path */
	STEP_CALL,
	STEP_MOVE,
	STEP_OTHER, /* varints for its path and its calls */
	STEP_CODE_BITS = 2,
};

#define STEPS_HEADER_BYTES 9
#define LONG_TIME 3

static inline unsigned step_time_bytes(unsigned size)
{
	return 0x8321 >> 4 * size & 15;
}

/* The entry after the last has the time at which the leaf ends. */
unsigned series_steps(const struct series *series, const struct series_node *leaf, struct step steps[LEAF_RECORDS + 1]);

struct step_position {
	uint64_t record;
	int64_t time;
	uint32_t path;
};

/* The last step at or before `time`; all zero if there is none. */
struct step_position series_step_at(const struct series *series, int64_t time);

static inline unsigned leaf_records(const struct series *series, const struct series_node *leaf)
{
	return MIN(series->stored->count - leaf->first, LEAF_RECORDS);
}
