/* Writes a series as its records come, and keeps only the open node of each level. */
#pragma once

#include "view/index_marks.h"
#include "view/index_store.h"

/* What a node's summary is made from. */
struct node_sums {
	uint64_t group_ns[GROUP_COUNT];
	unsigned least_depth;
	uint32_t functions;
	float min, max;
	double integral;
};

struct open_node {
	int64_t begins[NODE_CHILDREN]; /* of a leaf, only the first */
	uint64_t offsets[NODE_CHILDREN];
	uint8_t summaries[NODE_CHILDREN * sizeof(struct value_summary)], shares[GROUP_COUNT][NODE_CHILDREN];
	unsigned count;
	struct node_sums sums;
};

struct series_writer {
	struct store_worker *store;
	struct stored_series stored;           /* its end is that of the records so far */
	struct mark last, marks[LEAF_RECORDS]; /* the latter of the open leaf */
	uint32_t path_bits;                    /* of all steps so far */
	unsigned size;                         /* of the open leaf of steps */
	uint8_t bytes[INDEX_PADDING];          /* likewise */
	struct open_node levels[MOST_LEVELS];  /* the caller adds to the sums of the first */
};

void writer_start(struct series_writer *writer, struct store_worker *store, uint64_t kind);

/* `from` is the path before it, `kept_depth` what the two have in common. Times never decrease. */
void writer_add_step(struct series_writer *writer, const struct step *step, const struct stored_path *from,
                     unsigned kept_depth);

/* A mark that is too early is moved. */
void writer_add_mark(struct series_writer *writer, struct mark *mark);

/* For marks that do not overlap, and whose time is summed up as that of group 0. */
void writer_add_interval(struct series_writer *writer, struct mark *mark);

/* The value holds from one time to the other, and follows on the last. */
void writer_add_value(struct series_writer *writer, int64_t from, int64_t to, float value);

/* Adds the series to its location, unless it is empty. */
void writer_finish(struct series_writer *writer);

static inline int64_t index_time(int64_t time)
{
	return CLAMP(time, 0, INDEX_LATEST_NS);
}
