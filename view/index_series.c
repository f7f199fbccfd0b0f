#include "view/index_series.h"

#define CACHE_LINE 64

struct series_node series_top(const struct series *series)
{
	const struct stored_series *stored = series->stored;
	unsigned bits = MAX(g_bit_storage(stored->count - 1), level_bits(1));
	return (struct series_node){.begin = stored->begin,
	                            .end = stored->end,
	                            .data = series->base + stored->top,
	                            .level = (bits - level_bits(0) + 1) / 2};
}

unsigned series_children(const struct series *series, const struct series_node *node,
                         struct series_node children[NODE_CHILDREN])
{
	struct family family = family_of(series, node);
#pragma GCC unroll 4
	for (unsigned child = 0; child < NODE_CHILDREN; child++)
		children[child] = child_of(series, &family, child);
	return family.count;
}

/* The last child that begins before a time, or else the first. */
static ALWAYS_INLINE struct series_node child_before(const struct series *series, const struct series_node *node,
                                                     int64_t time)
{
	struct family family = family_of(series, node);
	/* Neighbouring locations mostly go the same way, so here branches are quicker. */
	if (family.count == 1 || child_begin(&family, 1) >= time)
		return child_of(series, &family, 0);
	if (family.count == 2 || child_begin(&family, 2) >= time)
		return child_of(series, &family, 1);
	if (family.count == 3 || child_begin(&family, 3) >= time)
		return child_of(series, &family, 2);
	return child_of(series, &family, 3);
}

static void prefetch_node(const struct series_node *node)
{
	for (size_t line = 0; line < (node->level ? 1 : 2); line++)
		__builtin_prefetch(node->data + line * CACHE_LINE);
}

void series_seek_together(struct series_cursor *cursors, unsigned count, int64_t time)
{
	struct series_cursor *moving[BAND_LOCATIONS];
	unsigned left = 0;
	for (struct series_cursor *cursor = cursors; cursor < cursors + count; cursor++) {
		const struct stored_series *stored = cursor->series.stored;
		if (time <= stored->begin || time > stored->end || cursor_is_at(cursor, time))
			continue;
		cursor->leaf = series_top(&cursor->series);
		prefetch_node(&cursor->leaf);
		moving[left++] = cursor;
	}
	while (left) {
		count = left;
		left = 0;
		for (unsigned i = 0; i < count; i++) {
			struct series_cursor *cursor = moving[left] = moving[i];
			cursor->leaf = child_before(&cursor->series, &cursor->leaf, time);
			prefetch_node(&cursor->leaf);
			left += cursor->leaf.level > 0;
		}
	}
}

void series_prefetch(const struct index_file *file, enum series_kind kind, uint32_t first, int64_t time)
{
	struct series_cursor all[BAND_LOCATIONS];
	unsigned count = 0;
	if (!file || first % BAND_LOCATIONS || file->header->location_count < CACHED_LOCATIONS ||
	    file->header->size < CACHED_BYTES)
		return;
	for (uint32_t location = first; location < MIN(first + BAND_LOCATIONS, file->header->location_count);
	     location++)
		count += cursor_open(&all[count], file, location, kind);
	series_seek_together(all, count, time);
}

struct series_node series_leaf_before(const struct series *series, int64_t time)
{
	struct series_node node = series_top(series);
	while (node.level)
		node = child_before(series, &node, time);
	return node;
}

struct series_node series_node_around(const struct series *series, int64_t from, int64_t to, int64_t coarse_ns)
{
	struct series_node node = series_top(series);
	while (node.level) {
		struct series_node child = child_before(series, &node, to);
		if ((child.first > node.first && child.begin > from) || child.end - child.begin <= coarse_ns)
			break;
		node = child;
	}
	return node;
}

void series_leaves_before(const struct series *series, const int64_t *times, unsigned count, struct series_node *leaves)
{
	struct series_node node = series_node_around(series, times[0] - 1, times[count - 1], LEAVES_ONLY);
	for (unsigned i = 0; i < count; i++)
		leaves[i] = node;
	while (leaves[0].level)
		for (unsigned i = 0; i < count; i++) {
			if (i && times[i] <= leaves[i - 1].end) {
				leaves[i] = leaves[i - 1];
				continue;
			}
			leaves[i] = child_before(series, &leaves[i], times[i]);
			prefetch_node(&leaves[i]);
		}
}

static ALWAYS_INLINE struct series_node child_with(const struct series *series, const struct series_node *node,
                                                   uint64_t record)
{
	struct family family = family_of(series, node);
	return child_of(series, &family, MIN((record - node->first) >> level_bits(node->level - 1), family.count - 1));
}

struct series_node series_leaf_near(const struct series *series, struct series_node *twig, uint64_t record)
{
	struct series_node node =
	        twig->level && !((record ^ twig->first) >> level_bits(1)) ? *twig : series_top(series);
	while (node.level > 1)
		node = child_with(series, &node, record);
	*twig = node;
	return child_with(series, &node, record);
}

struct series_node series_leaf_of(const struct series *series, uint64_t record)
{
	return series_leaf_near(series, &(struct series_node){0}, record);
}

void series_leaves_of(const struct series *series, const uint64_t *records, unsigned count, struct series_node *leaves)
{
	struct series_node node = series_top(series);
	while (node.level && !((records[0] ^ records[count - 1]) >> level_bits(node.level - 1)))
		node = child_with(series, &node, records[0]);
	for (unsigned i = 0; i < count; i++)
		leaves[i] = node;
	while (leaves[0].level)
		for (unsigned i = 0; i < count; i++) {
			leaves[i] = child_with(series, &leaves[i], records[i]);
			prefetch_node(&leaves[i]);
		}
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
		if (node->end < walk->from || !node_may_have(node, walk->functions))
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
			path = MIN(path, last_path);
			calls = varint_get(&at);
		} else {
			uint64_t named = fixed_get(at, path_bytes);
			path = (paths[path].parent & returns) | (MIN(named, last_path) & ~returns);
			at += path_bytes & ~returns;
		}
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
