/* The sums that the stages leave for the result. */
#pragma once

#include "analyze/index_map.h"
#include "analyze/timeline.h"

enum tally_kind {
	TALLY_WAIT,                     /* plus the kind of waiting */
	TALLY_SERIAL = WAIT_KIND_COUNT, /* a main thread's time outside teams */
	TALLY_SAMPLES,                  /* `detail` is the context, also in the next two */
	TALLY_CRITICAL_SAMPLES,
	TALLY_DELAY_SAMPLES, /* the late side's less the waiting side's, in parts of SAMPLE_WEIGHT */
	TALLY_CRITICAL,
	TALLY_DELAY, /* `detail` is the path that waited, also in the next two */
	TALLY_DIRECT_DELAY,
	TALLY_SIDE_DELAY,   /* for waits that do not count as causes themselves */
	TALLY_MESSAGE_SIZE, /* `detail` is the number of bits of the size */
	TALLY_BYTES,        /* `detail` is an enum count */
	TALLY_KINDS
};

/* Sums are integers, so that their order does not matter. Delays are in parts of a unit of time. */
#define SAMPLE_WEIGHT 4096
#define CHARGE_PARTS 16

struct tally {
	uint32_t location, node, kind, detail;
	int64_t value;
};

/* The cost of a node's delays, with and without the waiting that spread from them. */
struct charge {
	int64_t total, direct;
};

/* Tallies of any locations as they are summed up. All zero is an empty set. */
struct tally_set {
	struct index_map indexes;
	GArray *rows;
};

/* Returns its number among the rows. */
int64_t tally_set_append(struct tally_set *set, struct tally first, unsigned kinds);

/*
 * The tally like `first`, followed by those of the next `kinds` - 1 kinds. They last until the next call. A node and a
 * detail must always come with the same kinds.
 */
static inline struct tally *tally_set_at(struct tally_set *set, const struct timeline *line, struct tally first,
                                         unsigned kinds)
{
	int64_t *number = index_map_at(&set->indexes, (line->first_node + first.node) << 32 | first.detail);
	if (G_UNLIKELY(!*number))
		*number = tally_set_append(set, first, kinds);
	return &g_array_index(set->rows, struct tally, *number - 1);
}

/* Empties the set into a column, with each location's tallies next to one another. */
void tally_set_drain(struct tally_set *set, struct column *column);
void tally_set_clear(struct tally_set *set);

/* The longest wait of a kind in a node; with WAIT_KIND_COUNT, its longest step. */
struct extreme {
	uint32_t node, kind, cause;
	int64_t begin, end;
};

struct traffic {
	uint32_t sender, receiver;
	uint64_t sent, sent_bytes, received, received_bytes;
};

struct activities {
	int64_t times[ACTIVITIES], in_teams;
};
