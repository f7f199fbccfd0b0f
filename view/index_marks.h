/*
 * The records of all series but steps. A leaf has a column for the times and for each field, which holds what they
 * exceed their least by, in as few bits as that takes. So one value is read without the others. The leaf begins with a
 * word that has the sizes: a byte for each column's bits, and then three bits for each field's least.
 */
#pragma once

#include "view/index_series.h"

enum mark_field {
	MARK_LENGTH, /* of a receive: back to its send */
	MESSAGE_PEER,
	MESSAGE_COMM,
	MESSAGE_TAG,
	MESSAGE_BYTES,
	MARK_FIELDS,
	COLLECTIVE_COMM = 1,
	COLLECTIVE_ROOT, /* plus one */
	COLLECTIVE_SENT,
	COLLECTIVE_RECEIVED,
	WAIT_FIELD_KIND = 1,
	WAIT_FIELD_CAUSE,
	COUNTER_BITS = 1, /* of a float, which holds until the next mark */
};

struct mark {
	int64_t time;
	uint64_t fields[MARK_FIELDS];
};

static inline int64_t mark_length(const struct mark *mark)
{
	return CLAMP((int64_t)mark->fields[MARK_LENGTH], -INDEX_LATEST_NS, INDEX_LATEST_NS);
}

static inline int64_t mark_end(const struct mark *mark)
{
	return mark->time + mark_length(mark);
}

union counter_value {
	float number;
	uint32_t bits;
};

/* Returns the end of what it wrote; eight more bytes may be overwritten. */
uint8_t *marks_pack(uint8_t *leaf, const struct mark *marks, unsigned count);

struct mark_column {
	const uint8_t *data;
	uint64_t least, mask;
	unsigned bits;
};

struct mark_leaf {
	int64_t begin, end;
	unsigned count;
	struct mark_column times, fields[MARK_FIELDS];
};

#define MARK_COLUMNS (1 + MARK_FIELDS)

static inline unsigned least_bytes(unsigned size)
{
	return size + (size == 7);
}

static inline const uint8_t *mark_column_open(struct mark_column *column, const uint8_t *at, unsigned count,
                                              unsigned bits, unsigned bytes)
{
	bits = MIN(bits, 64);
	*column = (struct mark_column){at + bytes, fixed_get(at, bytes) & -(uint64_t)(bytes > 0),
	                               bits < 64 ? (1ULL << bits) - 1 : UINT64_MAX, bits};
	return at + bytes + (count * bits + 7) / 8;
}

/* The compiler leaves out the fields that the caller does not use, here and in marks_get(). */
static ALWAYS_INLINE void marks_open(struct mark_leaf *leaf, const struct series *series,
                                     const struct series_node *node)
{
	uint64_t sizes = fixed_get(node->data, sizeof(sizes));
	unsigned count = leaf->count = leaf_records(series, node);
	leaf->begin = node->begin;
	leaf->end = node->end;
	const uint8_t *at = mark_column_open(&leaf->times, node->data + sizeof(sizes), count, sizes & 0xff, 0);
#pragma GCC unroll 5
	for (int field = 0; field < MARK_FIELDS; field++)
		at = mark_column_open(&leaf->fields[field], at, count, sizes >> 8 * (1 + field) & 0xff,
		                      least_bytes(sizes >> (8 * MARK_COLUMNS + 3 * field) & 7));
}

static inline uint64_t mark_column_get(const struct mark_column *column, unsigned place)
{
	unsigned bit = place * column->bits;
	return column->least + (fixed_get(column->data + bit / 8, 8) >> bit % 8 & column->mask);
}

static inline int64_t marks_time(const struct mark_leaf *leaf, unsigned place)
{
	uint64_t since = mark_column_get(&leaf->times, place);
	return leaf->begin + (int64_t)MIN(since, (uint64_t)(leaf->end - leaf->begin));
}

static ALWAYS_INLINE struct mark marks_get(const struct mark_leaf *leaf, unsigned place)
{
	const struct mark_column *fields = leaf->fields;
	_Static_assert(MARK_FIELDS == 5, "each is read");
	return (struct mark){marks_time(leaf, place),
	                     {mark_column_get(fields, place), mark_column_get(fields + 1, place),
	                      mark_column_get(fields + 2, place), mark_column_get(fields + 3, place),
	                      mark_column_get(fields + 4, place)}};
}

/* Takes a number below the series' count. */
static ALWAYS_INLINE struct mark marks_read(struct series_cursor *cursor, uint64_t record)
{
	struct mark_leaf leaf;
	if (!cursor->leaf.data || record - cursor->leaf.first >= LEAF_RECORDS)
		cursor->leaf = series_leaf_of(&cursor->series, record);
	marks_open(&leaf, &cursor->series, &cursor->leaf);
	return marks_get(&leaf, record - cursor->leaf.first);
}

uint64_t marks_before(struct series_cursor *cursor, int64_t time);
