/* Exact statistics of a range: of functions, and of messages. */
#include "view/index_totals.h"
#include "view/query_parameters.h"

#include <math.h>

#define EXACT_DIGITS 15

static const char *const total_names[] = {
        [TOTAL_INCLUSIVE] = "inclusive", [TOTAL_EXCLUSIVE] = "exclusive", [TOTAL_CALLS] = "calls"};

/* Adds the ranges between `count` times, taken in pairs. Returns whether the location has calls. */
static bool add_location(const struct query *query, uint32_t location, const int64_t *times, size_t count,
                         const struct function_totals *sums)
{
	struct series series;
	if (!query_shows(query, location) || !index_file_series(query->timeline, location, SERIES_STEPS, &series))
		return false;
	for (size_t i = 0; i < count; i += 2) {
		if (times[i] == times[i + 1])
			continue;
		int64_t earlier = MIN(times[i], times[i + 1]);
		series_prefetch(query->timeline, SERIES_STEPS, location, earlier, earlier);
		totals_of_steps(&series, times[i], times[i + 1], sums);
	}
	return true;
}

/* The grid has the totals of all locations, and leaves them only the ends of the range. Returns how many have calls. */
static uint32_t add_locations(const struct query *query, const struct function_totals *sums)
{
	struct series grid;
	struct stored_checkpoint ends[2];
	int64_t times[4] = {query->from, query->to};
	bool uses_grid = query_shows_all(query) &&
	                 index_file_series(query->bands, 0, SERIES_GRID, &grid) &&
	                 checkpoints_shorten(&grid, query->from, query->to, ends);
	if (uses_grid) {
		totals_of_checkpoint(&grid, &ends[0], sums, -1);
		totals_of_checkpoint(&grid, &ends[1], sums, 1);
		memcpy(times, (int64_t[]){query->from, ends[0].time, ends[1].time, query->to}, sizeof(times));
	}
	uint32_t active = 0;
	for (uint32_t location = 0; location < query->trace->location_count; location++)
		active += add_location(query, location, times, uses_grid ? 4 : 2, sums);
	return active;
}

static int largest_first(const void *left, const void *right, void *total)
{
	const struct totals *a = *(const struct totals *const *)left, *b = *(const struct totals *const *)right;
	uint64_t x = a->values[*(enum total *)total], y = b->values[*(enum total *)total];
	return x != y ? (x < y) - (x > y) : (a > b) - (a < b);
}

static void put_functions(GString *out, const GPtrArray *sorted, const struct totals *by_function, guint limit)
{
	put_open(out, "functions", '[');
	for (guint i = 0; i < MIN(sorted->len, limit); i++) {
		const struct totals *totals = sorted->pdata[i];
		put_open(out, NULL, '{');
		put_integer(out, "function", totals - by_function);
		for (size_t total = 0; total < G_N_ELEMENTS(total_names); total++)
			put_integer(out, total_names[total], (int64_t)totals->values[total]);
		put_close(out, '}');
	}
	put_close(out, ']');
}

void answer_functions(struct query *query)
{
	static const char *const orders[] = {"exclusive", "inclusive", "calls", NULL};
	static const enum total order_totals[] = {TOTAL_EXCLUSIVE, TOTAL_INCLUSIVE, TOTAL_CALLS};
	enum total order = order_totals[query_choice(query, "sort", orders)];
	guint limit = query_number(query, "limit", 1000, 0, 1000000);
	g_autofree bool *chosen = query_set(query, "functions", query->functions->count);
	if (query->refusal)
		return;
	g_autofree struct totals *by_function = g_new0(struct totals, query->functions->count);
	uint32_t locations = add_locations(query, &(struct function_totals){by_function, query->functions->count});
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	uint64_t group_ns[GROUP_COUNT] = {0};
	for (uint32_t function = 0; function < query->functions->count; function++) {
		const uint64_t *values = by_function[function].values;
		if (!set_has(chosen, function) || !(values[TOTAL_INCLUSIVE] || values[TOTAL_CALLS]))
			continue;
		enum function_group group = query->functions->all[function].group;
		group_ns[group] += values[TOTAL_EXCLUSIVE];
		if (set_has(query->groups, group))
			g_ptr_array_add(sorted, &by_function[function]);
	}
	g_ptr_array_sort_with_data(sorted, largest_first, &order);
	put_integer(query->out, "locations", locations);
	put_integer(query->out, "count", sorted->len);
	put_open(query->out, "groups", '[');
	put_integers(query->out, (const int64_t *)group_ns, GROUP_COUNT);
	put_close(query->out, ']');
	put_functions(query->out, sorted, by_function, limit);
}

/* The chosen ranks, with as many neighbours in each bin as it takes. */
struct axis {
	uint32_t *ranks, rank_count;
	uint32_t *bin_of_rank; /* or TRACE_NONE */
	uint32_t per_bin, bins;
};

static void axis_clear(struct axis *axis)
{
	g_free(axis->ranks);
	g_free(axis->bin_of_rank);
}

typedef struct axis Axis;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Axis, axis_clear)

/* `key` names a further set of ranks, or is NULL. */
static struct axis make_axis(struct query *query, const char *key, uint32_t most_bins)
{
	uint32_t count = query->trace->process_count;
	g_autofree bool *chosen = key ? query_set(query, key, count) : NULL;
	struct axis axis = {.ranks = g_new(uint32_t, count), .bin_of_rank = g_new(uint32_t, count)};
	for (uint32_t rank = 0; rank < count; rank++) {
		axis.bin_of_rank[rank] = TRACE_NONE;
		if (set_has(query->ranks, rank) && set_has(chosen, rank))
			axis.ranks[axis.rank_count++] = rank;
	}
	axis.per_bin = MAX((axis.rank_count + most_bins - 1) / most_bins, 1);
	axis.bins = (axis.rank_count + axis.per_bin - 1) / axis.per_bin;
	for (uint32_t i = 0; i < axis.rank_count; i++)
		axis.bin_of_rank[axis.ranks[i]] = i / axis.per_bin;
	return axis;
}

static uint32_t bin_end(const struct axis *axis, uint32_t bin)
{
	return MIN((bin + 1) * axis->per_bin, axis->rank_count);
}

static void put_axis(GString *out, const struct axis *axis)
{
	put_open(out, "first_ranks", '[');
	for (uint32_t bin = 0; bin < axis->bins; bin++)
		put_integer(out, NULL, axis->ranks[(size_t)bin * axis->per_bin]);
	put_close(out, ']');
	put_open(out, "last_ranks", '[');
	for (uint32_t bin = 0; bin < axis->bins; bin++)
		put_integer(out, NULL, axis->ranks[bin_end(axis, bin) - 1]);
	put_close(out, ']');
}

static void put_statistics(GString *out, const struct axis *axis, const struct totals *by_place, enum total total)
{
	static const char *const keys[] = {"min", "mean", "max"};
	put_open(out, total_names[total], '{');
	for (size_t key = 0; key < G_N_ELEMENTS(keys); key++) {
		put_open(out, keys[key], '[');
		for (uint32_t bin = 0; bin < axis->bins; bin++) {
			uint32_t first = bin * axis->per_bin, end = bin_end(axis, bin);
			double min = INFINITY, sum = 0, max = 0;
			for (uint32_t place = first; place < end; place++) {
				double value = (double)by_place[place].values[total];
				min = MIN(min, value);
				max = MAX(max, value);
				sum += value;
			}
			put_real(out, NULL, (const double[]){min, sum / (end - first), max}[key], EXACT_DIGITS);
		}
		put_close(out, ']');
	}
	put_close(out, '}');
}

void answer_spread(struct query *query)
{
	uint32_t function = query_number(query, "function", REQUIRED, 0, query->functions->count - 1LL);
	g_auto(Axis) axis = make_axis(query, NULL, query_number(query, "bins", 1024, 1, 8192));
	if (query->refusal)
		return;
	g_autofree struct totals *by_function = g_new0(struct totals, query->functions->count);
	g_autofree struct totals *by_place = g_new0(struct totals, axis.rank_count + 1);
	for (uint32_t place = 0; place < axis.rank_count; place++) {
		const struct trace_process *process = &query->trace->processes[axis.ranks[place]];
		by_function[function] = (struct totals){0};
		for (uint32_t i = 0; i < process->location_count; i++)
			add_location(query, process->first_location + i, (int64_t[]){query->from, query->to}, 2,
			             &(struct function_totals){by_function, query->functions->count});
		by_place[place] = by_function[function];
	}
	put_axis(query->out, &axis);
	for (size_t total = 0; total < G_N_ELEMENTS(total_names); total++)
		put_statistics(query->out, &axis, by_place, total);
}

struct traffic {
	const struct trace *trace;
	const struct axis *receivers;
	struct totals *cells; /* of the sender at hand */
	bool is_by_size;
};

static void add_traffic(uint64_t key, const struct totals *totals, void *context)
{
	const struct traffic *traffic = context;
	uint64_t receiver = key / SIZE_BUCKETS;
	if (receiver >= traffic->trace->location_count)
		return;
	uint32_t bin = traffic->receivers->bin_of_rank[traffic->trace->locations[receiver].rank];
	for (int total = 0; total < TOTAL_COUNT && bin != TRACE_NONE; total++)
		traffic->cells[traffic->is_by_size ? key % SIZE_BUCKETS : bin].values[total] += totals->values[total];
}

static void add_senders(const struct query *query, const struct axis *senders, uint32_t bin, struct traffic *traffic)
{
	for (uint32_t place = bin * senders->per_bin; place < bin_end(senders, bin); place++) {
		const struct trace_process *process = &query->trace->processes[senders->ranks[place]];
		struct series series;
		for (uint32_t i = process->first_location; i < process->first_location + process->location_count; i++) {
			series_prefetch(query->overlay, SERIES_SENDS, i, query->from, query->from);
			if (index_file_series(query->overlay, i, SERIES_SENDS, &series))
				totals_of_sends(&series, query->from, query->to, add_traffic, traffic);
		}
	}
}

static void put_named_axis(GString *out, const char *key, const struct axis *axis)
{
	put_open(out, key, '{');
	put_axis(out, axis);
	put_close(out, '}');
}

void answer_matrix(struct query *query)
{
	uint32_t bins = query_number(query, "bins", 128, 1, 512);
	g_auto(Axis) senders = make_axis(query, "senders", bins);
	g_auto(Axis) receivers = make_axis(query, "receivers", bins);
	if (query->refusal)
		return;
	g_autofree struct totals *cells = g_new(struct totals, bins);
	uint64_t count = 0, bytes = 0;
	put_named_axis(query->out, "senders", &senders);
	put_named_axis(query->out, "receivers", &receivers);
	put_open(query->out, "cells", '[');
	for (uint32_t row = 0; row < senders.bins; row++) {
		memset(cells, 0, bins * sizeof(*cells));
		add_senders(query, &senders, row, &(struct traffic){query->trace, &receivers, cells, false});
		for (uint32_t column = 0; column < receivers.bins; column++) {
			const uint64_t *cell = cells[column].values;
			if (cell[TOTAL_MESSAGES])
				PUT_FLAT(query->out, row, column, cell[TOTAL_MESSAGES], cell[TOTAL_BYTES],
				         cell[TOTAL_FLIGHT]);
			count += cell[TOTAL_MESSAGES];
			bytes += cell[TOTAL_BYTES];
		}
	}
	put_close(query->out, ']');
	put_integer(query->out, "count", (int64_t)count);
	put_integer(query->out, "bytes", (int64_t)bytes);
}

void answer_sizes(struct query *query)
{
	g_auto(Axis) senders = make_axis(query, "senders", 1);
	g_auto(Axis) receivers = make_axis(query, "receivers", 1);
	if (query->refusal)
		return;
	struct totals buckets[SIZE_BUCKETS] = {0};
	add_senders(query, &senders, 0, &(struct traffic){query->trace, &receivers, buckets, true});
	put_open(query->out, "sizes", '[');
	for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++) {
		const uint64_t *values = buckets[bucket].values;
		if (!values[TOTAL_MESSAGES])
			continue;
		put_open(query->out, NULL, '{');
		put_real(query->out, "min_bytes", bucket ? ldexp(1, bucket - 1) : 0, 17);
		put_integer(query->out, "count", (int64_t)values[TOTAL_MESSAGES]);
		put_integer(query->out, "bytes", (int64_t)values[TOTAL_BYTES]);
		put_integer(query->out, "time", (int64_t)values[TOTAL_FLIGHT]);
		put_close(query->out, '}');
	}
	put_close(query->out, ']');
}
