/* Paints steps through a filter by function. Summaries know only groups, so a digest or checkpoints stand in. */
#include "view/digest.h"
#include "view/index_checkpoints.h"
#include "view/query_paint.h"

/* Checkpoints are further apart than leaves, so they blur this many times as much. */
#define FILTER_BLURS 3
#define FEW_STRETCHES 8

static uint32_t function_bits(const bool *functions, uint32_t count)
{
	uint32_t bits = 0;
	for (uint32_t function = 0; function < count; function++)
		bits |= functions[function] ? function_bit(function) : 0;
	return bits;
}

/* In which a chosen function is on top of the stack. It lasts for what the next one's `before_ns` is greater. */
struct stretch {
	int64_t begin;
	uint64_t before_ns;
	uint32_t function;
};

/* The digest of a filter within one group. The stretches of all locations follow, and one more for the end. */
struct stretches {
	size_t locations;
	size_t firsts[]; /* of each location, and one more */
};

static const struct stretch *stretches_of(const struct stretches *all, uint32_t location)
{
	return (const struct stretch *)(all->firsts + all->locations + 1) + all->firsts[location];
}

static inline int64_t stretch_end(const struct stretch *stretch)
{
	return stretch->begin + (int64_t)(stretch[1].before_ns - stretch->before_ns);
}

struct collector {
	const struct digest_order *order;
	GByteArray *bytes;
	struct stretch next;
	size_t count;
};

static void collect(struct collector *collector, const struct series *series)
{
	const bool *functions = g_bytes_get_data(collector->order->subject, NULL);
	struct step steps[LEAF_RECORDS + 1];
	struct stretch found[LEAF_RECORDS], next = collector->next;
	struct series_walk walk;
	series_walk_start(&walk, series, 0, INT64_MAX, LEAVES_ONLY);
	walk.functions = function_bits(functions, collector->order->source.functions->count);
	for (const struct series_node *leaf;
	     !digest_gives_up(collector->order, collector->bytes->len) && (leaf = series_walk_next(&walk));) {
		unsigned kept = 0;
		for (unsigned i = 0, count = series_steps(series, leaf, steps); i < count; i++) {
			next.begin = steps[i].time;
			next.function = steps[i].path ? series->paths[steps[i].path].function : 0;
			uint64_t length = (steps[i + 1].time - next.begin) &
			                  -(uint64_t)(functions[next.function] & !!steps[i].path);
			found[kept] = next;
			kept += length > 0;
			next.before_ns += length;
		}
		g_byte_array_append(collector->bytes, (const guint8 *)found, kept * sizeof(*found));
		collector->count += kept;
	}
	collector->next = next;
}

/* The subject has a flag for each function. */
static GBytes *digest_filter(const struct digest_order *order)
{
	uint32_t locations = order->source.trace->location_count;
	g_autoptr(GByteArray) bytes =
	        g_byte_array_set_size(g_byte_array_new(), offsetof(struct stretches, firsts[locations + 1]));
	struct collector collector = {order, .bytes = bytes};
	struct series series;
	((struct stretches *)bytes->data)->locations = locations;
	for (uint32_t location = 0; location <= locations; location++) {
		((struct stretches *)bytes->data)->firsts[location] = collector.count;
		if (location < locations && index_file_series(order->source.timeline, location, SERIES_STEPS, &series))
			collect(&collector, &series);
	}
	g_byte_array_append(bytes, (const guint8 *)&collector.next, sizeof(collector.next));
	return digest_gives_up(order, bytes->len) ? NULL : g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
}

void canvas_filter(struct canvas *canvas, const struct query *query, const bool *functions)
{
	unsigned groups = 0;
	if (!functions)
		return;
	canvas->functions = functions;
	canvas->function_count = query->functions->count;
	canvas->definitions = query->functions->all;
	canvas->function_bits = function_bits(functions, canvas->function_count);
	for (uint32_t function = 0; function < canvas->function_count; function++)
		groups |= functions[function] << canvas->definitions[function].group;
	if (__builtin_popcount(groups) == 1 && digest_pays(query, true)) {
		canvas->digest = digest_find(query, digest_filter, functions, canvas->function_count);
		canvas->digest_group = __builtin_ctz(groups);
	}
}

struct stretch_painter {
	const struct canvas *canvas;
	int64_t *slopes;
	GString *list;
};

static void paint_stretches(const struct stretch_painter *painter, const struct stretch *first, size_t count)
{
	const struct canvas *canvas = painter->canvas;
	struct ruler ruler = ruler_of(canvas);
	int64_t begin = first->begin, end = stretch_end(first + count - 1);
	if (end <= ruler.clip_from || begin >= ruler.clip_to)
		return;
	if (end - begin <= canvas->coarse_ns) {
		paint_mean(&ruler, painter->slopes, begin, end, first[count].before_ns - first->before_ns);
	} else if (count > FEW_STRETCHES) {
		paint_stretches(painter, first, count / 2);
		paint_stretches(painter, first + count / 2, count - count / 2);
	} else {
		for (const struct stretch *stretch = first; stretch < first + count; stretch++) {
			paint(&ruler, painter->slopes, stretch->begin, stretch_end(stretch), FULL_SHARE);
			if (painter->list && is_named(canvas, stretch->begin, stretch_end(stretch)))
				PUT_FLAT(painter->list, stretch->begin, stretch_end(stretch), stretch->function);
		}
	}
}

static void paint_digested(struct canvas *canvas, uint32_t location, GString *list)
{
	const struct stretches *all = g_bytes_get_data(canvas->digest, NULL);
	size_t count = all->firsts[location + 1] - all->firsts[location];
	if (!count || !(canvas->groups & 1 << canvas->digest_group))
		return;
	paint_stretches(&(struct stretch_painter){canvas, slopes_of(canvas, canvas->digest_group), list},
	                stretches_of(all, location), count);
	canvas->painted |= 1 << canvas->digest_group;
}

struct filtered {
	struct canvas *canvas;
	const struct series *series;
	GString *list;
	GArray *places;             /* of the chosen functions among its keys */
	int64_t fine_from, fine_to; /* what is still to be painted step by step */
};

/* A checkpoint, with the time that the chosen functions have had until then. */
struct milestone {
	struct stored_checkpoint checkpoint;
	uint64_t group_ns[GROUP_COUNT];
};

static struct milestone milestone_at(const struct filtered *filtered, uint32_t index)
{
	struct milestone milestone = {.checkpoint = checkpoint_get(filtered->series, index)};
	struct totals_table table = checkpoint_totals(filtered->series, &milestone.checkpoint);
	const uint32_t *keys = series_keys(filtered->series);
	for (guint i = 0; i < filtered->places->len; i++) {
		uint32_t place = g_array_index(filtered->places, uint32_t, i);
		milestone.group_ns[filtered->canvas->definitions[keys[place]].group] +=
		        totals_get(&table, place, TOTAL_EXCLUSIVE);
	}
	return milestone;
}

static void paint_fine(const struct filtered *filtered)
{
	struct canvas *canvas = filtered->canvas;
	canvas->clip_from = MAX(filtered->fine_from, canvas->from);
	canvas->clip_to = MIN(filtered->fine_to, canvas->to);
	if (canvas->clip_from < canvas->clip_to)
		paint_steps(canvas, filtered->series, LEAVES_ONLY, filtered->list);
	canvas_unclip(canvas);
}

static void paint_between(struct filtered *filtered, const struct milestone *first, const struct milestone *last)
{
	struct canvas *canvas = filtered->canvas;
	int64_t begin = first->checkpoint.time, end = last->checkpoint.time;
	struct ruler ruler = ruler_of(canvas);
	if (clipped(&ruler, begin) >= clipped(&ruler, end) ||
	    !memcmp(first->group_ns, last->group_ns, sizeof(last->group_ns)))
		return;
	double length = (double)(end - begin), records = (double)(last->checkpoint.record - first->checkpoint.record);
	if (length > FILTER_BLURS * (double)canvas->coarse_ns && length > canvas->record_ns * records) {
		if (begin != filtered->fine_to) {
			paint_fine(filtered);
			filtered->fine_from = begin;
		}
		filtered->fine_to = end;
		return;
	}
	canvas->blur = MAX(canvas->blur, length * canvas->scale / PARTS);
	for (int group = 0; group < GROUP_COUNT; group++) {
		if (last->group_ns[group] <= first->group_ns[group])
			continue;
		paint_mean(&ruler, slopes_of(canvas, group), begin, end,
		           last->group_ns[group] - first->group_ns[group]);
		canvas->painted |= 1 << group;
	}
}

static void paint_filtered(struct canvas *canvas, const struct series *series, GString *list)
{
	g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	const uint32_t *keys = series_keys(series);
	for (uint32_t place = 0; place < series->stored->key_count; place++)
		if (keys[place] < canvas->function_count && canvas->functions[keys[place]])
			g_array_append_val(places, place);
	struct filtered filtered = {.canvas = canvas, .series = series, .list = list, .places = places};
	uint32_t index = checkpoint_before(series, canvas->from);
	struct milestone first = milestone_at(&filtered, index), last;
	for (; places->len && index < series->stored->checkpoint_count && first.checkpoint.time < canvas->to;
	     first = last) {
		index = checkpoint_from(series, index + 1, first.checkpoint.time + FILTER_BLURS * canvas->coarse_ns);
		last = milestone_at(&filtered, index);
		paint_between(&filtered, &first, &last);
	}
	paint_fine(&filtered);
}

void canvas_paint_steps(struct canvas *canvas, uint32_t location, const struct series *series, GString *list)
{
	if (canvas->digest)
		paint_digested(canvas, location, list);
	else if (canvas->functions && series->stored->checkpoint_count)
		paint_filtered(canvas, series, list);
	else
		paint_steps(canvas, series, canvas->functions ? LEAVES_ONLY : canvas->coarse_ns, list);
}
