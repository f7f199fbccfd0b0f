/* The process timeline. */
#include "common/hash.h"
#include "view/index_series.h"
#include "view/query_parameters.h"

#define MOST_DEPTH 256
/* Up to this many steps a pixel are all sent. */
#define EXACT_STEPS 2

struct flame {
	const struct series *series;
	uint32_t first_depth, depth, deepest;
	uint32_t path;
	struct level {
		GString *calls;
		int64_t begin;
	} levels[MOST_DEPTH];
};

static void change_stack(struct flame *flame, int64_t time, uint32_t path)
{
	const struct stored_path *paths = flame->series->paths;
	flame->deepest = MAX(flame->deepest, paths[path].depth);
	for (uint32_t from = flame->path, to = path; from != to;) {
		const struct stored_path *frame = &paths[MAX(from, to)];
		uint32_t row = frame->depth - 1 - flame->first_depth;
		if (row < flame->depth && from > to && time > flame->levels[row].begin)
			PUT_FLAT(flame->levels[row].calls, flame->levels[row].begin, time, frame->function);
		*(from > to ? &from : &to) = frame->parent;
	}
	for (uint32_t from = flame->path, to = path; from != to;) {
		const struct stored_path *frame = &paths[MAX(from, to)];
		uint32_t row = frame->depth - 1 - flame->first_depth;
		if (row < flame->depth && to > from)
			flame->levels[row].begin = time;
		*(from > to ? &from : &to) = frame->parent;
	}
	flame->path = path;
}

static void follow_steps(struct flame *flame, const struct query *query)
{
	struct step steps[LEAF_RECORDS + 1];
	struct series_walk walk;
	series_walk_start(&walk, flame->series, query->from, query->to, LEAVES_ONLY);
	for (const struct series_node *leaf; (leaf = series_walk_next(&walk));)
		for (unsigned i = 0, count = series_steps(flame->series, leaf, steps);
		     i < count && steps[i].time < query->to; i++)
			change_stack(flame, MAX(steps[i].time, query->from), steps[i].path);
}

static int64_t pixel_time(const struct query *query, double x)
{
	return query->from + (int64_t)((double)(query->to - query->from) * x / query->width);
}

/* It is random, or the rhythm of a loop would draw patterns. */
static int64_t instant_of(const struct query *query, unsigned x)
{
	return pixel_time(query, x + (double)(hash_combine(0, x) & 0xffff) / 0x10000);
}

/* Pixels go down the tree side by side, and wait for memory together. */
static void sample_pixels(struct flame *flame, const struct query *query)
{
	struct step steps[LEAF_RECORDS + 1];
	struct series_node leaves[LEAVES_AT_ONCE];
	int64_t ends[LEAVES_AT_ONCE];
	uint64_t decoded = UINT64_MAX;
	unsigned count = 0;
	for (unsigned first = 0; first < query->width; first += LEAVES_AT_ONCE) {
		unsigned pixels = MIN(query->width - first, LEAVES_AT_ONCE);
		for (unsigned x = 0; x < pixels; x++)
			ends[x] = instant_of(query, first + x) + 1;
		series_leaves_before(flame->series, ends, pixels, leaves);
		for (unsigned x = 0; x < pixels; x++) {
			if (leaves[x].first != decoded)
				count = series_steps(flame->series, &leaves[x], steps);
			decoded = leaves[x].first;
			unsigned begun = 0;
			for (unsigned i = 0; i < count; i++)
				begun += steps[i].time < ends[x];
			change_stack(flame, pixel_time(query, first + x), begun ? steps[begun - 1].path : 0);
		}
	}
}

/* Returns whether it is exact. */
static bool fill_flame(struct flame *flame, const struct query *query)
{
	uint64_t steps = series_leaf_before(flame->series, query->to).first -
	                 series_leaf_before(flame->series, query->from).first;
	bool is_exact = steps <= (uint64_t)EXACT_STEPS * query->width;
	(is_exact ? follow_steps : sample_pixels)(flame, query);
	change_stack(flame, query->to, 0);
	return is_exact;
}

void answer_stack(struct query *query)
{
	uint32_t location = query_number(query, "location", REQUIRED, 0, query->trace->location_count - 1LL);
	struct series series;
	struct flame flame = {
	        .series = &series,
	        .first_depth = query_number(query, "first_depth", 0, 0, INT32_MAX),
	        .depth = query_number(query, "depth", 64, 1, MOST_DEPTH),
	};
	if (query->refusal)
		return;
	for (uint32_t row = 0; row < flame.depth; row++)
		flame.levels[row].calls = g_string_new(NULL);
	bool has_steps = index_file_series(query->timeline, location, SERIES_STEPS, &series);
	put_boolean(query->out, "exact", !has_steps || fill_flame(&flame, query));
	put_integer(query->out, "deepest", flame.deepest);
	put_open(query->out, "levels", '[');
	for (uint32_t row = 0; row < flame.depth; row++) {
		g_autoptr(GString) calls = flame.levels[row].calls;
		if (flame.first_depth + row < flame.deepest)
			put_list(query->out, NULL, calls);
	}
	put_close(query->out, ']');
}
