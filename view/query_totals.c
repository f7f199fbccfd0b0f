/* Exact statistics of a range: of functions. */
#include "view/digest_ledger.h"
#include "view/index_grid.h"
#include "view/query_axis.h"

#include <math.h>

#define EXACT_DIGITS 15

static const char *const total_names[] = {
        [TOTAL_INCLUSIVE] = "inclusive", [TOTAL_EXCLUSIVE] = "exclusive", [TOTAL_CALLS] = "calls"};

/* Returns whether the location has calls. */
static bool add_location(const struct query *query, uint32_t location, const struct function_totals *sums)
{
	struct series series;
	if (!query_shows(query, location) || !index_file_series(query->timeline, location, SERIES_STEPS, &series))
		return false;
	series_prefetch(query->timeline, SERIES_STEPS, location, query->from);
	totals_of_steps(&series, query->from, query->to, sums);
	return true;
}

/* Returns how many have calls. */
static uint32_t add_locations(const struct query *query, const struct function_totals *sums)
{
	struct series grid;
	if (query_shows_all(query) && index_file_series(query->bands, 0, SERIES_GRID, &grid)) {
		totals_of_grid(&grid, query->timeline, query->from, query->to, sums);
		return grid.stored->count;
	}
	uint32_t active = 0;
	for (uint32_t location = 0; location < query->trace->location_count; location++)
		active += add_location(query, location, sums);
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

static void put_statistics(GString *out, const struct axis *axis, const struct totals *by_rank, enum total total)
{
	static const char *const keys[] = {"min", "mean", "max"};
	put_open(out, total_names[total], '{');
	for (size_t key = 0; key < G_N_ELEMENTS(keys); key++) {
		put_open(out, keys[key], '[');
		for (uint32_t bin = 0; bin < axis->bins; bin++) {
			uint32_t first = bin * axis->per_bin, end = bin_end(axis, bin);
			double min = INFINITY, sum = 0, max = 0;
			for (uint32_t place = first; place < end; place++) {
				double value = (double)by_rank[axis->ranks[place]].values[total];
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

/* What a path means for a function: a bit for each of its totals that grows. */
static uint8_t *growing_totals(const struct series *series, uint32_t function)
{
	uint8_t *growing = g_new0(uint8_t, series->path_count);
	for (uint32_t path = 1; path < series->path_count; path++)
		growing[path] = series->paths[path].function == function
		                        ? 1 << TOTAL_INCLUSIVE | 1 << TOTAL_EXCLUSIVE
		                        : growing[series->paths[path].parent] & 1 << TOTAL_INCLUSIVE;
	return growing;
}

static void enter_steps(GByteArray *ledger, const struct series *series, const uint8_t *growing, uint32_t rank,
                        const struct digest_order *order)
{
	struct step steps[LEAF_RECORDS + 1];
	struct series_walk walk;
	unsigned before = 0;
	series_walk_start(&walk, series, 0, INT64_MAX, LEAVES_ONLY);
	for (const struct series_node *leaf; !ledger_gives_up(ledger, order) && (leaf = series_walk_next(&walk));)
		for (unsigned i = 0, count = series_steps(series, leaf, steps); i < count; i++) {
			unsigned now = growing[steps[i].path];
			if (now == before && !(now & 1 << TOTAL_EXCLUSIVE))
				continue;
			struct ledger_change change = {.time = steps[i].time, .key = rank};
			change.values[TOTAL_CALLS] = now & 1 << TOTAL_EXCLUSIVE ? steps[i].calls : 0;
			for (int total = 0; total < LEDGER_RATES; total++)
				change.rises[total] = (int)(now >> total & 1) - (int)(before >> total & 1);
			ledger_add(ledger, &change);
			before = now;
		}
}

/* The subject is a function, and the keys are ranks. */
static GBytes *digest_function(const struct digest_order *order)
{
	const struct trace *trace = order->source.trace;
	uint32_t function = *(const uint32_t *)g_bytes_get_data(order->subject, NULL);
	g_autoptr(GHashTable) by_paths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	GByteArray *ledger = ledger_new(trace->process_count);
	struct series series;
	for (uint32_t location = 0; location < trace->location_count; location++) {
		if (!index_file_series(order->source.timeline, location, SERIES_STEPS, &series))
			continue;
		/* Locations share their tables of paths. */
		if (!g_hash_table_contains(by_paths, series.paths))
			g_hash_table_insert(by_paths, (void *)series.paths, growing_totals(&series, function));
		enter_steps(ledger, &series, g_hash_table_lookup(by_paths, series.paths),
		            trace->locations[location].rank, order);
	}
	return ledger_finish(ledger, order);
}

static void add_ranks(const struct query *query, const struct axis *axis, uint32_t function, struct totals *by_rank)
{
	g_autofree struct totals *by_function = g_new0(struct totals, query->functions->count);
	for (uint32_t place = 0; place < axis->rank_count; place++) {
		const struct trace_process *process = &query->trace->processes[axis->ranks[place]];
		by_function[function] = (struct totals){0};
		for (uint32_t i = 0; i < process->location_count; i++)
			add_location(query, process->first_location + i,
			             &(struct function_totals){by_function, query->functions->count});
		by_rank[axis->ranks[place]] = by_function[function];
	}
}

void answer_spread(struct query *query)
{
	uint32_t function = query_number(query, "function", REQUIRED, 0, query->functions->count - 1LL);
	g_auto(Axis) axis = make_axis(query, NULL, query_number(query, "bins", 1024, 1, 8192));
	if (query->refusal)
		return;
	g_autofree struct totals *by_rank = g_new0(struct totals, query->trace->process_count);
	g_autoptr(GBytes) ledger = digest_pays(query, axis.rank_count >= MANY_RANKS)
	                                   ? digest_find(query, digest_function, &function, sizeof(function))
	                                   : NULL;
	if (ledger)
		ledger_totals(ledger, query->from, query->to, by_rank);
	else
		add_ranks(query, &axis, function, by_rank);
	put_axis(query->out, &axis);
	for (size_t total = 0; total < G_N_ELEMENTS(total_names); total++)
		put_statistics(query->out, &axis, by_rank, total);
}
