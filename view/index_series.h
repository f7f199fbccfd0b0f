/*
 * Reads a series: a tree with LEAF_RECORDS records in a leaf and NODE_CHILDREN children in any other node. A node lasts
 * from its first record to that of the next node, and its parent holds a summary of it.
 */
#pragma once

#include "view/index_file.h"
#include "view/index_varint.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

#define FULL_SHARE 255
#define DEEPEST_SUMMARY 255
/* Below either, what a query reads is mostly in the processor's caches. */
#define CACHED_LOCATIONS 256
#define CACHED_BYTES (16 << 20)

enum summary_kind {
	SUMMARY_NONE,
	SUMMARY_SHARES, /* of each group's time */
	SUMMARY_STACK,  /* the least depth that the stack keeps and the function_bit()s of its tops; and shares */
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

/* Without the shares. */
static inline unsigned summary_bytes(enum summary_kind kind)
{
	return kind == SUMMARY_VALUES ? sizeof(struct value_summary) : kind == SUMMARY_STACK ? STACK_SUMMARY_BYTES : 0;
}

static inline bool summary_has_shares(enum summary_kind kind)
{
	return kind == SUMMARY_SHARES || kind == SUMMARY_STACK;
}

struct series_node {
	int64_t begin, end;
	uint64_t first; /* record */
	const uint8_t *data, *summary;
	unsigned level; /* 0 for a leaf */
};

/* Takes the function_bit()s to look for at the top of the stack, or 0 for any. */
static inline bool node_may_have(const struct series_node *node, uint32_t functions)
{
	return !functions || !node->summary || functions & fixed_get(node->summary + 1, sizeof(functions));
}

/* It is no leaf, and has no summary. */
struct series_node series_top(const struct series *series);

/*
 * A node that is no leaf holds the sizes of its numbers; its first child's offset; the begins of the others, and then
 * their offsets, both counted from the first's; each child's summary; and last, if it has shares, a bit for each group
 * with time, and for each such group each child's share. So every part is found without a branch to mispredict.
 */
struct family {
	const struct series_node *parent;
	unsigned count, begin_bytes, offset_bytes;
	uint64_t first_offset;
	const uint8_t *begins, *offsets, *summaries;
};

/* The sizes take a byte: three bits for the begins', three for the offsets', and two for the first offset's. */
static inline unsigned first_offset_bytes(unsigned size)
{
	return 0x8543 >> 4 * size & 15;
}

static inline unsigned level_bits(unsigned level)
{
	_Static_assert(LEAF_RECORDS == 1 << 4 && NODE_CHILDREN == 1 << 2, "a level takes two bits");
	return 4 + 2 * level;
}

static ALWAYS_INLINE struct family family_of(const struct series *series, const struct series_node *node)
{
	uint64_t others = (series->stored->count - 1 - node->first) >> level_bits(node->level - 1);
	unsigned sizes = *node->data, first_bytes = first_offset_bytes(sizes >> 6);
	struct family family = {node,
	                        1 + MIN(others, NODE_CHILDREN - 1),
	                        1 + (sizes & 7),
	                        1 + (sizes >> 3 & 7),
	                        fixed_get(node->data + 1, first_bytes),
	                        .begins = node->data + 1 + first_bytes};
	family.offsets = family.begins + (size_t)(family.count - 1) * family.begin_bytes;
	family.summaries = family.offsets + (size_t)(family.count - 1) * family.offset_bytes;
	return family;
}

static inline uint64_t since_first(const uint8_t *numbers, unsigned bytes, unsigned child)
{
	return fixed_get(numbers + (size_t)(child - (child > 0)) * bytes, bytes) & -(uint64_t)(child > 0);
}

/* Takes up to NODE_CHILDREN. A child that is not there begins where the parent ends. */
static inline int64_t child_begin(const struct family *family, unsigned child)
{
	const struct series_node *parent = family->parent;
	uint64_t since = since_first(family->begins, family->begin_bytes, child) | -(uint64_t)(child >= family->count);
	return parent->begin + (int64_t)MIN(since, (uint64_t)(parent->end - parent->begin));
}

static inline const uint8_t *child_summary(const struct series *series, const struct family *family, unsigned child)
{
	return family->summaries + (size_t)child * summary_bytes(series_summary_kind(series->stored->kind));
}

static inline const uint8_t *family_shares(const struct series *series, const struct family *family)
{
	return child_summary(series, family, family->count);
}

static ALWAYS_INLINE struct series_node child_of(const struct series *series, const struct family *family,
                                                 unsigned child)
{
	const struct series_node *parent = family->parent;
	uint64_t offset = family->first_offset + since_first(family->offsets, family->offset_bytes, child);
	int64_t begin = child_begin(family, child), end = child_begin(family, child + 1);
	return (struct series_node){begin,
	                            MAX(begin, end),
	                            parent->first + ((uint64_t)child << level_bits(parent->level - 1)),
	                            series->base + MIN(offset, series->size),
	                            child_summary(series, family, child),
	                            parent->level - 1};
}

unsigned series_children(const struct series *series, const struct series_node *node,
                         struct series_node children[NODE_CHILDREN]);

/* The last leaf that begins before `time`, or else the first. */
struct series_node series_leaf_before(const struct series *series, int64_t time);

/* The lowest node that has all of the series' time in a range, and is the top or lasts longer than `coarse_ns`. */
struct series_node series_node_around(const struct series *series, int64_t from, int64_t to, int64_t coarse_ns);

struct series_node series_leaf_of(const struct series *series, uint64_t record);

/* Likewise, and keeps the leaf's parent in `twig`, which spares its siblings the way down. That starts with level 0. */
struct series_node series_leaf_near(const struct series *series, struct series_node *twig, uint64_t record);

/* Likewise for several rising times or records, which wait for memory together. */
#define LEAVES_AT_ONCE 32
void series_leaves_before(const struct series *series, const int64_t *times, unsigned count,
                          struct series_node *leaves);
void series_leaves_of(const struct series *series, const uint64_t *records, unsigned count, struct series_node *leaves);

/* A series with the leaf that was last looked at, which spares the way down for anything near. */
struct series_cursor {
	struct series series;
	struct series_node leaf;
};

/* Like index_file_series(). */
static inline bool cursor_open(struct series_cursor *cursor, const struct index_file *file, uint32_t location,
                               uint64_t kind)
{
	cursor->leaf = (struct series_node){0};
	return index_file_series(file, location, kind, &cursor->series);
}

static inline bool cursor_is_at(const struct series_cursor *cursor, int64_t time)
{
	return time > cursor->leaf.begin && time <= cursor->leaf.end;
}

/* Goes to series_leaf_before(). */
static inline void cursor_seek(struct series_cursor *cursor, int64_t time)
{
	if (!cursor_is_at(cursor, time))
		cursor->leaf = series_leaf_before(&cursor->series, time);
}

/*
 * Likewise for those of up to BAND_LOCATIONS that have begun and not ended. Side by side they wait for memory together,
 * which with thousands of locations is most of a query's time.
 */
void series_seek_together(struct series_cursor *cursors, unsigned count, int64_t time);

/* If a band begins at `first`, brings its locations' ways down to a time into the cache. */
void series_prefetch(const struct index_file *file, enum series_kind kind, uint32_t first, int64_t time);

/* Yields, in order, the nodes that touch a range: leaves, or higher ones that last no longer than `coarse_ns`. */
struct series_walk {
	const struct series *series;
	int64_t from, to, coarse_ns;
	uint32_t functions; /* may be set, for steps: see node_may_have() */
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
