#include "view/index_series.h"

#include "view/index_varint.h"

#define CACHE_LINE 64

static uint64_t records_below(unsigned level)
{
	_Static_assert(NODE_CHILDREN == 1 << 2, "a level takes two bits");
	return (uint64_t)LEAF_RECORDS << 2 * level;
}

struct series_node series_top(const struct series *series)
{
	const struct stored_series *stored = series->stored;
	struct series_node top = {.begin = stored->begin, .end = stored->end, .data = series->base + stored->top};
	do
		top.level++;
	while (records_below(top.level) < stored->count);
	return top;
}

static int64_t advance(int64_t time, uint64_t by, int64_t latest)
{
	return time + (int64_t)MIN(by, (uint64_t)(latest - time));
}

/* Without a special instruction the compiler would call a function. */
static unsigned bits_in(uint8_t mask)
{
	static const uint8_t counts[] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
	return counts[mask & 15] + counts[mask >> 4];
}

static inline const uint8_t *after_summary(const uint8_t *at, enum summary_kind kind)
{
	if (kind == SUMMARY_NONE)
		return at;
	if (kind == SUMMARY_VALUES)
		return at + sizeof(struct value_summary);
	at += kind == SUMMARY_STACK ? STACK_SUMMARY_BYTES : 0;
	return at + 1 + bits_in(*at);
}

/* Goes through a node's children. */
struct child_reader {
	enum summary_kind kind;
	const uint8_t *at;
	uint64_t offset, first, stride, end_record;
	int64_t begin, end;
	unsigned level;
};

static inline struct child_reader read_children(const struct series *series, const struct series_node *node)
{
	uint64_t stride = records_below(node->level - 1);
	return (struct child_reader){.kind = series_summary_kind(series->stored->kind),
	                             .at = node->data,
	                             .first = node->first,
	                             .stride = stride,
	                             .end_record = MIN(node->first + NODE_CHILDREN * stride, series->stored->count),
	                             .begin = node->begin,
	                             .end = node->end,
	                             .level = node->level - 1};
}

/* Returns whether another follows. */
static inline bool next_child(const struct series *series, struct child_reader *reader, struct series_node *child)
{
	int64_t end = advance(reader->begin, varint_get(&reader->at), reader->end);
	reader->offset += varint_get(&reader->at);
	*child = (struct series_node){reader->begin, end,
	                              reader->first, series->base + MIN(reader->offset, series->size),
	                              reader->at,    reader->level};
	reader->at = after_summary(reader->at, reader->kind);
	reader->begin = end;
	reader->first += reader->stride;
	return reader->first < reader->end_record;
}

unsigned series_children(const struct series *series, const struct series_node *node,
                         struct series_node children[NODE_CHILDREN])
{
	struct child_reader reader = read_children(series, node);
	unsigned count = 0;
	while (next_child(series, &reader, &children[count++]))
		;
	return count;
}

static inline void go_down(const struct series *series, struct series_node *node, int64_t before, uint64_t record)
{
	struct child_reader reader = read_children(series, node);
	while (next_child(series, &reader, node) && reader.begin < before && reader.first <= record)
		;
}

static struct series_node last_leaf(const struct series *series, int64_t before, uint64_t record)
{
	struct series_node node = series_top(series);
	while (node.level)
		go_down(series, &node, before, record);
	return node;
}

static void prefetch_node(const struct series_node *node)
{
	for (size_t line = 0; line < (node->level ? 2 : 4); line++)
		__builtin_prefetch(node->data + line * CACHE_LINE);
}

/* Leaves in `all` those whose leaf ends before `later`, and returns how many they are. */
static unsigned prefetch_leaves(struct series *all, unsigned count, int64_t time, int64_t later)
{
	struct series_node nodes[BAND_LOCATIONS];
	unsigned levels = 0, left = 0;
	for (unsigned i = 0; i < count; i++) {
		nodes[i] = series_top(&all[i]);
		if (time <= nodes[i].begin || time > nodes[i].end) {
			nodes[i] = (struct series_node){.end = time};
			continue;
		}
		levels = MAX(levels, nodes[i].level);
		prefetch_node(&nodes[i]);
	}
	while (levels--)
		for (unsigned i = 0; i < count; i++)
			if (nodes[i].level) {
				go_down(&all[i], &nodes[i], time, UINT64_MAX);
				prefetch_node(&nodes[i]);
			}
	for (unsigned i = 0; i < count; i++)
		if (nodes[i].end < later)
			all[left++] = all[i];
	return left;
}

void series_prefetch(const struct index_file *file, enum series_kind kind, uint32_t first, int64_t from, int64_t to)
{
	struct series all[BAND_LOCATIONS];
	unsigned count = 0;
	if (!file || first % BAND_LOCATIONS || file->header->location_count < CACHED_LOCATIONS ||
	    file->header->size < CACHED_BYTES)
		return;
	for (uint32_t location = first; location < MIN(first + BAND_LOCATIONS, file->header->location_count);
	     location++)
		count += index_file_series(file, location, kind, &all[count]);
	prefetch_leaves(all, prefetch_leaves(all, count, from, to), to, to);
}

struct series_node series_leaf_before(const struct series *series, int64_t time)
{
	return last_leaf(series, time, UINT64_MAX);
}

struct series_node series_leaf_of(const struct series *series, uint64_t record)
{
	return last_leaf(series, INT64_MAX, record);
}

static void descend(struct series_walk *walk, const struct series_node *node)
{
	walk->levels[walk->depth].next = 0;
	walk->levels[walk->depth].count = series_children(walk->series, node, walk->levels[walk->depth].nodes);
	walk->depth++;
}

void series_walk_start(struct series_walk *walk, const struct series *series, int64_t from, int64_t to,
                       int64_t coarse_ns)
{
	struct series_node top = series_top(series);
	walk->series = series;
	walk->from = from;
	walk->to = to;
	walk->coarse_ns = coarse_ns;
	walk->functions = 0;
	walk->depth = 0;
	descend(walk, &top);
}

const struct series_node *series_walk_next(struct series_walk *walk)
{
	while (walk->depth) {
		typeof(walk->levels[0]) *level = &walk->levels[walk->depth - 1];
		if (level->next == level->count) {
			walk->depth--;
			continue;
		}
		const struct series_node *node = &level->nodes[level->next++];
		if (node->begin >= walk->to)
			break;
		if (node->end < walk->from || (walk->functions && !(walk->functions & fixed_get(node->summary + 1, 4))))
			continue;
		if (!node->level || node->end - node->begin <= walk->coarse_ns)
			return node;
		descend(walk, node);
	}
	return NULL;
}

unsigned series_steps(const struct series *series, const struct series_node *leaf, struct step steps[LEAF_RECORDS + 1])
{
	const struct stored_path *paths = series->paths;
	const uint8_t *at = leaf->data + STEPS_HEADER_BYTES;
	unsigned count = leaf_records(series, leaf), path_bytes = 1 + (at[-1] & 3);
	uint64_t codes = fixed_get(leaf->data, 8), time = leaf->begin, end = leaf->end, path = 0;
	uint64_t last_path = series->path_count - 1;
	for (unsigned i = 0; i < count; i++, codes >>= 4) {
		unsigned code = codes & 3, time_bytes = step_time_bytes(codes >> STEP_CODE_BITS & 3);
		uint64_t calls = code == STEP_CALL, returns = -(uint64_t)(code == STEP_RETURN);
		time += fixed_get(at, time_bytes) & INT64_MAX;
		time = MIN(time, end);
		at += time_bytes;
		if (G_UNLIKELY(code == STEP_OTHER)) {
			path = varint_get(&at);
			calls = varint_get(&at);
		} else {
			path = (paths[path].parent & returns) | (fixed_get(at, path_bytes) & ~returns);
			at += path_bytes & ~returns;
		}
		path = MIN(path, last_path);
		steps[i] = (struct step){(int64_t)time, calls, path};
	}
	steps[count].time = leaf->end;
	return count;
}

struct step_position series_step_at(const struct series *series, int64_t time)
{
	struct series_node leaf = series_leaf_before(series, time + 1);
	struct step steps[LEAF_RECORDS + 1];
	for (unsigned i = series_steps(series, &leaf, steps); i--;)
		if (steps[i].time <= time)
			return (struct step_position){leaf.first + i, steps[i].time, steps[i].path};
	return (struct step_position){0};
}
