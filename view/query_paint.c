#include "view/query_paint.h"

#include "common/wait_kinds.h"
#include "view/index_marks.h"

#define NO_PLANE PLANE_COUNT
#define MARKS_AT_ONCE 4

/* A series on its way to the canvas. */
struct painter {
	struct canvas *canvas;
	const struct series *series;
	unsigned plane; /* that of group 0 */
	int64_t coarse_ns;
	GString *list;
};

/* Paints the children for which `chosen` has a byte of ones, between their clipped edges. */
static inline void paint_shares(const struct painter *painter, const struct family *family, const int64_t *edges,
                                uint32_t chosen)
{
	struct canvas *canvas = painter->canvas;
	struct ruler ruler = ruler_of(canvas);
	int64_t places[NODE_CHILDREN + 1] = {place_of(&ruler, edges[0])};
#pragma GCC unroll 4
	for (int i = 1; i <= NODE_CHILDREN; i++)
		places[i] = MAX(place_of(&ruler, edges[i]), places[i - 1] + 1);
	const uint8_t *at = family_shares(painter->series, family);
	unsigned groups = *at++ & (painter->plane ? 1 : 0xff);
	canvas->painted |= groups << painter->plane;
	for (; groups; groups &= groups - 1, at += family->count) {
		int64_t *slopes = slopes_of(canvas, painter->plane + __builtin_ctz(groups)), level = 0;
		uint64_t shares = fixed_get(at, NODE_CHILDREN) & chosen;
#pragma GCC unroll 5
		for (int i = 0; i <= NODE_CHILDREN; i++, shares >>= 8) {
			add_edge(slopes, places[i], (uint8_t)shares - level);
			level = (uint8_t)shares;
		}
	}
}

static inline unsigned plane_of(const struct stored_path *paths, const bool *functions, uint32_t id)
{
	bool is_shown = (id != 0) & set_has(functions, id ? paths[id].function : 0);
	return NO_PLANE ^ ((NO_PLANE ^ paths[id].group) & -is_shown);
}

static void list_long_steps(const struct painter *painter, const struct step *steps, unsigned count)
{
	const struct canvas *canvas = painter->canvas;
	const struct stored_path *paths = painter->series->paths;
	uint32_t long_ones = 0;
	for (unsigned i = 0; i < count; i++)
		long_ones |= (steps[i + 1].time - steps[i].time >= canvas->named_ns) << i;
	for (; long_ones; long_ones &= long_ones - 1) {
		const struct step *step = &steps[__builtin_ctz(long_ones)];
		if (is_named(canvas, step->time, step[1].time) &&
		    canvas->groups & 1 << plane_of(paths, canvas->functions, step->path))
			PUT_FLAT(painter->list, step->time, step[1].time, paths[step->path].function);
	}
}

/* Most steps stay in their plane, so they are first joined into runs. */
struct runs {
	int64_t begins[LEAF_RECORDS + 1];
	unsigned planes[LEAF_RECORDS + 1], count;
};

static ALWAYS_INLINE void find_runs(struct runs *runs, const struct step *steps, unsigned count,
                                    const struct stored_path *paths, const bool *functions)
{
	unsigned run = 0;
	for (unsigned i = 0, last = NO_PLANE; i < count; i++) {
		unsigned plane = runs->planes[run] = plane_of(paths, functions, steps[i].path);
		runs->begins[run] = steps[i].time;
		run += plane != last;
		last = plane;
	}
	runs->begins[runs->count = run] = steps[count].time;
}

static void paint_leaf_of_steps(const struct painter *painter, const struct series_node *leaf)
{
	struct canvas *canvas = painter->canvas;
	struct step steps[LEAF_RECORDS + 1];
	struct runs runs;
	unsigned count = series_steps(painter->series, leaf, steps), painted = 0;
	if (canvas->functions)
		find_runs(&runs, steps, count, painter->series->paths, canvas->functions);
	else
		find_runs(&runs, steps, count, painter->series->paths, NULL);
	struct ruler ruler = ruler_of(canvas);
	for (unsigned run = 0; run < runs.count; run++) {
		unsigned plane = runs.planes[run];
		if (plane == NO_PLANE || runs.begins[run + 1] <= ruler.clip_from || runs.begins[run] >= ruler.clip_to)
			continue;
		paint(&ruler, slopes_of(canvas, plane), runs.begins[run], runs.begins[run + 1], FULL_SHARE);
		painted |= 1 << plane;
	}
	canvas->painted |= painted;
	if (painter->list && leaf->end - leaf->begin >= canvas->named_ns)
		list_long_steps(painter, steps, count);
}

static void list_long_marks(const struct painter *painter, const struct series_node *node, uint32_t long_ones)
{
	struct mark_leaf leaf;
	marks_open(&leaf, painter->series, node);
	for (; long_ones; long_ones &= long_ones - 1) {
		struct mark mark = marks_get(&leaf, __builtin_ctz(long_ones));
		if (is_named(painter->canvas, mark.time, mark_end(&mark)))
			PUT_FLAT(painter->list, mark.time, mark_end(&mark),
			         mark.fields[WAIT_FIELD_KIND] % WAIT_KIND_COUNT);
	}
}

/* Paints a few marks like a summary if they are as close. */
static inline bool paint_together(const struct painter *painter, const struct ruler *ruler, int64_t *slopes,
                                  const struct mark_leaf *leaf, unsigned first)
{
	struct mark last = marks_get(leaf, first + MARKS_AT_ONCE - 1);
	int64_t begin = marks_time(leaf, first), end = mark_end(&last);
	if (end - begin > painter->coarse_ns)
		return false;
	uint64_t busy_ns = 0;
#pragma GCC unroll 4
	for (unsigned i = first; i < first + MARKS_AT_ONCE; i++)
		busy_ns += mark_column_get(&leaf->fields[MARK_LENGTH], i);
	paint_mean(ruler, slopes, begin, end, busy_ns);
	return true;
}

static void paint_leaf_of_marks(const struct painter *painter, const struct series_node *node)
{
	struct canvas *canvas = painter->canvas;
	struct ruler ruler = ruler_of(canvas);
	int64_t *slopes = slopes_of(canvas, painter->plane), named_ns = canvas->named_ns;
	uint32_t long_ones = 0;
	bool is_seen = false;
	bool is_dense = (node->end - node->begin) / LEAF_RECORDS * MARKS_AT_ONCE <= painter->coarse_ns;
	struct mark_leaf leaf;
	marks_open(&leaf, painter->series, node);
	for (unsigned i = 0; i < leaf.count; i++) {
		if (is_dense && i % MARKS_AT_ONCE == 0 && i + MARKS_AT_ONCE <= leaf.count &&
		    paint_together(painter, &ruler, slopes, &leaf, i)) {
			i += MARKS_AT_ONCE - 1;
			is_seen = true;
			continue;
		}
		struct mark mark = marks_get(&leaf, i);
		if (mark.time >= ruler.clip_to)
			break;
		if (mark_end(&mark) <= ruler.clip_from)
			continue;
		paint(&ruler, slopes, mark.time, mark_end(&mark), FULL_SHARE);
		long_ones |= (mark_length(&mark) >= named_ns) << i;
		is_seen = true;
	}
	canvas->painted |= is_seen << painter->plane;
	if (painter->list && long_ones)
		list_long_marks(painter, node, long_ones);
}

static void paint_node(const struct painter *painter, const struct series_node *node);

static inline void paint_any(const struct painter *painter, const struct series_node *node)
{
	if (painter->plane)
		(node->level ? paint_node : paint_leaf_of_marks)(painter, node);
	else if (node_may_have(node, painter->canvas->function_bits))
		(node->level ? paint_node : paint_leaf_of_steps)(painter, node);
}

static void paint_node(const struct painter *painter, const struct series_node *node)
{
	struct ruler ruler = ruler_of(painter->canvas);
	struct family family = family_of(painter->series, node);
	int64_t edges[NODE_CHILDREN + 1] = {clipped(&ruler, node->begin)}, begin = node->begin;
	uint32_t coarse = 0, fine = 0;
#pragma GCC unroll 4
	for (unsigned i = 0; i < NODE_CHILDREN; i++) {
		int64_t end = child_begin(&family, i + 1);
		edges[i + 1] = clipped(&ruler, end);
		uint32_t is_seen = edges[i] < edges[i + 1], is_coarse = end - begin <= painter->coarse_ns;
		coarse |= (is_seen & is_coarse) * 0xff << 8 * i;
		fine |= (is_seen & !is_coarse) << i;
		begin = end;
	}
	if (coarse)
		paint_shares(painter, &family, edges, coarse);
	for (; fine; fine &= fine - 1) {
		struct series_node child = child_of(painter->series, &family, __builtin_ctz(fine));
		paint_any(painter, &child);
	}
}

static void paint_series(const struct painter *painter)
{
	const struct canvas *canvas = painter->canvas;
	const struct stored_series *stored = painter->series->stored;
	if (stored->end <= canvas->clip_from || stored->begin >= canvas->clip_to)
		return;
	struct series_node node =
	        series_node_around(painter->series, canvas->clip_from, canvas->clip_to, painter->coarse_ns);
	paint_any(painter, &node);
}

void paint_steps(struct canvas *canvas, const struct series *series, int64_t coarse_ns, GString *list)
{
	paint_series(&(struct painter){canvas, series, 0, coarse_ns, list});
}

void canvas_paint_intervals(struct canvas *canvas, const struct series *series, unsigned plane, GString *list)
{
	paint_series(&(struct painter){canvas, series, plane, canvas->coarse_ns, list});
}
