#include "analyze/result_values.h"

/* Samples count CPU time and are few, so they explain up to this many times theirs. Past that the thread was blocked.
 */
#define SAMPLE_SLACK 4
/* The table of delays leaves out the smallest to stay below this, but keeps those with 1% of their location's cost. */
#define MOST_DELAY_ROWS 400000

_Static_assert(METRICS <= 1 << METRIC_BITS, "raise METRIC_BITS");

/* A share of a node's value. */
struct part {
	uint32_t path, context;
	double weight;
};

struct valuation {
	struct result *result;
	struct path_tree *paths;
	uint32_t location;
	struct keyed_list *values, serial; /* a path and a metric, and an amount */
	struct bulk_rows *delays;
	GArray *parts;
	double serial_s, least_delay_s;
	uint32_t minor_wait_path;
	struct index_map path_weights;
};

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;
	return (a->path > b->path) - (a->path < b->path);
}

static inline void add_value(struct keyed_list *values, uint32_t path, uint32_t metric, double amount)
{
	if (amount > 0)
		keyed_list_add(values, (struct keyed){(uint64_t)path << METRIC_BITS | metric, .real = amount});
}

static uint64_t line_key(const struct valuation *valuation, const struct part *part)
{
	return (uint64_t)path_at(valuation->paths, part->path)->function << 32 |
	       valuation->paths->trace->contexts[part->context].site;
}

static bool has_line(const struct valuation *valuation, const struct part *part)
{
	const struct trace *trace = valuation->paths->trace;
	uint32_t site = part->context == TRACE_NONE ? TRACE_NONE : trace->contexts[part->context].site;
	return site != TRACE_NONE && trace->sites[site].line;
}

/* Evidence against a line counts against its whole function, whose lines with evidence for them share what is left. */
static double weigh_parts(struct valuation *valuation, uint32_t holder, struct tallies samples)
{
	for (const struct tally *tally = samples.first; tally < samples.end; tally++) {
		uint64_t path = paths_of_sample(valuation->paths, holder, tally->detail);
		*index_map_at(&valuation->path_weights, path << 1) += tally->value;
		*index_map_at(&valuation->path_weights, path << 1 | 1) += MAX(tally->value, 0);
	}
	double total = 0;
	for (const struct tally *tally = samples.first; tally < samples.end; tally++) {
		uint64_t path = paths_of_sample(valuation->paths, holder, tally->detail);
		int64_t net = *index_map_at(&valuation->path_weights, path << 1);
		if (net <= 0 || tally->value <= 0)
			continue;
		struct part part = {path, tally->detail,
		                    (double)tally->value * (double)net /
		                            (double)*index_map_at(&valuation->path_weights, path << 1 | 1)};
		g_array_append_val(valuation->parts, part);
		total += part.weight;
	}
	index_map_clear(&valuation->path_weights);
	return total;
}

/* Makes parts whose weights add up to 1. Each sample has the value `one`. */
static GArray *divide(struct valuation *valuation, uint32_t holder, double seconds, struct tallies samples, double one)
{
	GArray *parts = g_array_set_size(valuation->parts, 0);
	double total = weigh_parts(valuation, holder, samples);
	double sampled_s = total / one * (double)valuation->paths->trace->sample_period_ns / 1e9;
	double explained = !total ? 0 : !sampled_s ? 1 : MIN(sampled_s * SAMPLE_SLACK / seconds, 1);
	for (guint i = 0; i < parts->len; i++)
		g_array_index(parts, struct part, i).weight *= explained / total;
	if (explained < 1)
		g_array_append_vals(parts, &(struct part){holder, TRACE_NONE, 1 - explained}, 1);
	return parts;
}

static inline void add_divided(struct valuation *valuation, struct keyed_list *values, uint32_t holder, uint32_t metric,
                               double seconds, struct tallies samples)
{
	if (samples.first == samples.end) {
		add_value(values, holder, metric, seconds);
		return;
	}
	const GArray *parts = divide(valuation, holder, seconds, samples, 1);
	for (const struct part *part = (const void *)parts->data; part < &g_array_index(parts, struct part, parts->len);
	     part++)
		add_value(values, part->path, metric, seconds * part->weight);
}

static inline int64_t sum_of(struct tallies tallies)
{
	int64_t sum = 0;
	for (const struct tally *tally = tallies.first; tally < tallies.end; tally++)
		sum += tally->value;
	return sum;
}

static inline void add_delay_row(struct valuation *valuation, uint32_t path, double weight_s, uint32_t wait_path,
                                 int64_t total, int64_t direct)
{
	if ((double)total * weight_s < valuation->least_delay_s)
		return;
	const int64_t ids[] = {valuation->location, paths_use(valuation->paths, path), wait_path};
	const double costs_s[] = {(double)direct * weight_s, (double)total * weight_s};
	bulk_add(valuation->delays, ids, G_N_ELEMENTS(ids), costs_s, G_N_ELEMENTS(costs_s));
}

/* Takes the first tally off if it has that detail, and returns its value. */
static inline int64_t take_detail(struct tallies *tallies, uint32_t detail)
{
	return tallies->first < tallies->end && tallies->first->detail == detail ? tallies->first++->value : 0;
}

/* Delays that were charged without noting who waited go where the location's largest did. */
static inline void add_delay_rows(struct valuation *valuation, uint32_t path, double weight_s, struct tallies totals,
                                  struct tallies directs, struct charge minor)
{
	minor.total += take_detail(&totals, TRACE_NONE);
	minor.direct += take_detail(&directs, TRACE_NONE);
	for (const struct tally *total = totals.first; total < totals.end; total++) {
		struct charge more = {0};
		if (total->detail == valuation->minor_wait_path) {
			more = minor;
			minor.total = 0;
		}
		add_delay_row(valuation, path, weight_s, total->detail, total->value + more.total,
		              take_detail(&directs, total->detail) + more.direct);
	}
	if (minor.total)
		add_delay_row(valuation, path, weight_s, valuation->minor_wait_path, minor.total, minor.direct);
}

static inline void add_delays(struct valuation *valuation, uint32_t holder, const struct tallies *kinds,
                              struct charge minor)
{
	double part_s = valuation->result->unit_s / CHARGE_PARTS;
	double cost_s = (double)(sum_of(kinds[TALLY_DELAY]) + minor.total) * part_s;
	double all_s = cost_s + (double)sum_of(kinds[TALLY_SIDE_DELAY]) * part_s;
	if (!all_s)
		return;
	const struct part *part = &(struct part){holder, TRACE_NONE, 1}, *end = part + 1;
	if (kinds[TALLY_DELAY_SAMPLES].first) {
		GArray *parts = divide(valuation, holder, all_s, kinds[TALLY_DELAY_SAMPLES], SAMPLE_WEIGHT);
		g_array_sort(parts, compare_parts);
		part = (const void *)parts->data;
		end = part + parts->len;
	}
	for (double weight_s = 0; part < end; part++) {
		add_value(valuation->values, part->path, METRIC_DELAY_COST, cost_s * part->weight);
		if (has_line(valuation, part))
			*index_map_at(&valuation->result->line_costs_ns, line_key(valuation, part)) +=
			        (int64_t)(all_s * part->weight * 1e9);
		weight_s += part->weight * part_s;
		if (part + 1 < end && part[1].path == part->path)
			continue;
		add_delay_rows(valuation, part->path, weight_s, kinds[TALLY_DELAY], kinds[TALLY_DIRECT_DELAY], minor);
		add_delay_rows(valuation, part->path, weight_s, kinds[TALLY_SIDE_DELAY], kinds[TALLY_SIDE_DELAY],
		               (struct charge){0});
		weight_s = 0;
	}
}

static void add_samples(struct valuation *valuation, uint32_t holder, struct tallies samples)
{
	for (const struct tally *tally = samples.first; tally < samples.end; tally++) {
		struct part part = {.path = paths_of_sample(valuation->paths, holder, tally->detail),
		                    .context = tally->detail};
		add_value(valuation->values, part.path, METRIC_SAMPLES, (double)tally->value);
		if (has_line(valuation, &part))
			*index_map_at(&valuation->result->line_samples, line_key(valuation, &part)) += tally->value;
	}
}

/* For the kinds that samples do not divide. */
static inline void add_tally(struct valuation *valuation, uint32_t path, const struct tally *tally)
{
	if (tally->kind < TALLY_WAIT + WAIT_KIND_COUNT)
		add_value(valuation->values, path, METRIC_FIRST_WAIT + tally->kind - TALLY_WAIT,
		          (double)tally->value * valuation->result->unit_s);
	else if (tally->kind == TALLY_BYTES)
		add_value(valuation->values, path, tally->detail, (double)(uint64_t)tally->value);
	else if (tally->kind == TALLY_MESSAGE_SIZE)
		*index_map_at(&valuation->result->sizes, (uint64_t)path << 32 | tally->detail) += tally->value;
}

static inline void add_node(struct valuation *valuation, struct node_sums sums, uint32_t path,
                            const struct tallies *kinds)
{
	struct keyed_list *values = valuation->values;
	double unit_s = valuation->result->unit_s, serial_s = (double)sum_of(kinds[TALLY_SERIAL]) * unit_s;
	add_value(values, path, COUNT_CALLS, (double)sums.calls);
	add_divided(valuation, values, path, METRIC_TIME, (double)sums.time_ns / 1e9, kinds[TALLY_SAMPLES]);
	add_divided(valuation, values, path, METRIC_CRITICAL_PATH, (double)sum_of(kinds[TALLY_CRITICAL]) * unit_s,
	            kinds[TALLY_CRITICAL_SAMPLES]);
	if (serial_s)
		add_divided(valuation, &valuation->serial, path, METRIC_FIRST_WAIT + WAIT_OMP_IDLE, serial_s,
		            kinds[TALLY_SAMPLES]);
	valuation->serial_s += serial_s;
	add_samples(valuation, path, kinds[TALLY_SAMPLES]);
}

/* A worker idles in what its main thread does outside teams. The rest is teams that it had no part in. */
static void add_idleness(struct valuation *valuation, uint32_t idle_path)
{
	const struct activities *activities =
	        table_rows(valuation->result->analysis->tables[TABLE_ACTIVITIES], valuation->location, NULL);
	double idle_s = (double)activities->times[ACTIVITY_IDLE] * valuation->result->unit_s;
	for (size_t i = 0; i < valuation->serial.count; i++) {
		struct keyed value = valuation->serial.rows[i];
		add_value(valuation->values, value.key >> METRIC_BITS, METRIC_FIRST_WAIT + WAIT_OMP_IDLE,
		          value.real * MIN(idle_s / valuation->serial_s, 1));
	}
	if (idle_s - valuation->serial_s >= 1e-9)
		add_value(valuation->values, idle_path, METRIC_FIRST_WAIT + WAIT_OMP_IDLE,
		          idle_s - valuation->serial_s);
}

/* `minors` is NULL, or has one for each of `node_count`. */
static void survey_delays(struct valuation *valuation, struct tallies all, const struct charge *minors,
                          uint32_t node_count)
{
	double cost = 0;
	struct tally largest = {0};
	for (const struct tally *tally = all.first; tally < all.end; tally++) {
		if (tally->kind != TALLY_DELAY && tally->kind != TALLY_SIDE_DELAY)
			continue;
		cost += (double)tally->value;
		if (tally->detail != TRACE_NONE && tally->value > largest.value)
			largest = *tally;
	}
	for (uint32_t node = 0; minors && node < node_count; node++)
		cost += (double)minors[node].total;
	const struct result *result = valuation->result;
	double share = MIN((double)result->analysis->trace->location_count / MOST_DELAY_ROWS, 0.01);
	valuation->least_delay_s = share * cost * result->unit_s / CHARGE_PARTS;
	valuation->minor_wait_path = largest.detail;
}

static void value_location(struct valuation *valuation, struct tallies all)
{
	const struct analysis *analysis = valuation->result->analysis;
	const struct timeline *line = &analysis->timelines[valuation->location];
	const uint32_t *paths = valuation->paths->of_nodes + line->first_node;
	const struct charge *minors = analysis->minor_delays ? analysis->minor_delays + line->first_node : NULL;
	if (!analysis->trace->locations[valuation->location].thread) {
		valuation->serial.count = 0;
		valuation->serial_s = 0;
	}
	survey_delays(valuation, all, minors, line->node_count);
	struct tallies kinds[TALLY_KINDS] = {0};
	for (uint32_t node = 0; node < line->node_count; node++) {
		const struct tally *end = all.first;
		for (; end < all.end && end->node == node; end++) {
			kinds[end->kind] = (struct tallies){kinds[end->kind].first ?: end, end + 1};
			add_tally(valuation, paths[node], end);
		}
		struct node_sums sums = line->sums[node];
		/* A profile has the time in which threads ran. */
		if (node == NODE_IDLE || node == NODE_OFF)
			sums.time_ns = 0;
		add_node(valuation, sums, paths[node], kinds);
		add_delays(valuation, paths[node], kinds, minors ? minors[node] : (struct charge){0});
		for (; all.first < end; all.first++)
			kinds[all.first->kind] = (struct tallies){0};
	}
	if (line->outline->is_worker)
		add_idleness(valuation, paths[NODE_IDLE]);
}

void valuation_add(struct valuation *valuation, uint32_t location, struct tallies tallies, struct keyed_list *values,
                   struct bulk_rows *delays)
{
	size_t first = values->count;
	valuation->location = location;
	valuation->values = values;
	valuation->delays = delays;
	value_location(valuation, tallies);
	for (size_t i = first; i < values->count; i++)
		paths_use(valuation->paths, values->rows[i].key >> METRIC_BITS);
}

static void write_lines(struct result *result, const struct index_map *lines, enum statement statement, double unit)
{
	index_map_foreach (lines, slot) {
		const struct trace_site *site = &result->analysis->trace->sites[(uint32_t)index_slot_key(slot)];
		database_write(&result->out, statement, "itid", I(index_slot_key(slot) >> 32), site->file,
		               I(site->line), (double)slot->value * unit);
	}
}

void result_write_sums(struct result *result)
{
	write_lines(result, &result->line_samples, INSERT_HOT_LINE, 1);
	write_lines(result, &result->line_costs_ns, INSERT_DELAY_LINE, 1e-9);
	index_map_foreach (&result->sizes, slot) {
		unsigned bits = MIN((uint32_t)index_slot_key(slot), 63);
		database_write(&result->out, INSERT_MESSAGE_SIZE, "iii", I(index_slot_key(slot) >> 32),
		               I((1ULL << bits) / 2), slot->value);
	}
}

struct valuation *valuation_new(struct result *result)
{
	struct valuation *valuation = g_new(struct valuation, 1);
	*valuation = (struct valuation){.result = result,
	                                .paths = result->analysis->paths,
	                                .parts = g_array_new(FALSE, FALSE, sizeof(struct part))};
	return valuation;
}

void valuation_free(struct valuation *valuation)
{
	g_array_unref(valuation->parts);
	g_free(valuation->serial.rows);
	g_free(valuation);
}
