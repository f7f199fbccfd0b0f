/* The second pass over the waits: charges the cost of each to the late side's excess. */
#include "analyze/comparer.h"

#include <math.h>

/* A longer interval's samples are thinned. */
#define MOST_SAMPLES 32
/* With many nodes, an excess this many times smaller than a wait's largest is charged without noting who waited. */
#define MANY_NODES 50000
#define MINOR_RATIO 3
#define MOST_MINOR_BYTES (24UL << 20)
#define MOST_DENSE_CHARGES ((4UL << 20) / sizeof(struct charge))
/* A worker writes its sums out when it has this many, so that they stay in the cache. */
#define MOST_SUMS 16384

/* Workers that share these take one another's cache lines, so each has its own as far as memory allows. */
struct minor_charges {
	struct charge *by_node;
	GMutex *locks; /* by location; NULL if no workers share */
};

struct charger {
	struct comparer comparer;
	const struct timeline *line;
	uint32_t *late_by_likeness;          /* a node with excess, plus one */
	uint32_t sample_hint, *sample_hints; /* on the line at hand, and on each cause's */
	struct tally_set charges, side_charges, evidence;
	const struct minor_charges *minor_charges; /* NULL with few nodes */
	struct charge *dense;                      /* NULL with many */
	struct index_map dense_by_path;            /* numbers the rows of that, from 1 */
};

struct chargers {
	struct charger workers[CREW_MOST_THREADS];
	const struct analysis *analysis;
	struct minor_charges minor_charges[CREW_MOST_THREADS];
	unsigned minor_copies;
};

/* Samples in nodes with excess speak for their function on the late side, and against it on the side that waited. */
static void weigh_samples(struct charger *charger, const struct timeline *line, const struct wait *wait,
                          uint32_t first_step, uint32_t end_step, uint32_t *hint, double weight)
{
	uint32_t first = samples_before(line, first_step, *hint), end = *hint = samples_before(line, end_step, first);
	uint32_t stride = (end - first) / MOST_SAMPLES + 1;
	const struct analysis *analysis = charger->comparer.analysis;
	const uint32_t *likenesses = comparer_likenesses(analysis, charger->line, wait) + line->first_node;
	for (uint32_t i = first + stride / 2; i < end; i += stride) {
		uint32_t node = charger->late_by_likeness[likenesses[node_at(line, line->samples[i].step)]];
		struct tally like = {wait->cause, node - 1, TALLY_DELAY_SAMPLES, line->samples[i].context, 0};
		if (node)
			tally_set_at(&charger->evidence, &analysis->timelines[wait->cause], like, 1)->value +=
			        llround(weight * stride * SAMPLE_WEIGHT);
	}
}

static void gather_evidence(struct charger *charger, const struct wait *wait, struct meeting met, double scale)
{
	const struct comparer *comparer = &charger->comparer;
	const struct timeline *other = &comparer->analysis->timelines[wait->cause];
	const uint32_t *likenesses = comparer_likenesses(comparer->analysis, charger->line, wait) + other->first_node;
	for (uint32_t i = 0; i < comparer->excess_count; i++)
		charger->late_by_likeness[likenesses[comparer->excesses[i].node]] = comparer->excesses[i].node + 1;
	weigh_samples(charger, other, wait, met.other + 1, wait->cause_step, &charger->sample_hints[wait->cause],
	              scale);
	weigh_samples(charger, charger->line, wait, met.own + 1, wait->step, &charger->sample_hint, -scale);
	for (uint32_t i = 0; i < comparer->excess_count; i++)
		charger->late_by_likeness[likenesses[comparer->excesses[i].node]] = 0;
}

/* What each unit of a wait's excess costs. */
struct rates {
	double total, direct;
};

static inline int64_t cost_of(int64_t excess, double rate)
{
	return (int64_t)((double)excess * CHARGE_PARTS * rate);
}

/* Charges the excesses below `least` to `by_node`, and takes them out. */
static inline void charge_densely(struct comparer *comparer, int64_t least, struct rates rates, struct charge *by_node)
{
	struct excess *kept = comparer->excesses;
	for (const struct excess *next = kept, *end = next + comparer->excess_count; next < end; next++) {
		struct excess excess = *kept = *next;
		int64_t time = excess.time * (excess.time < least);
		kept += excess.time >= least;
		by_node[excess.node].total += cost_of(time, rates.total);
		by_node[excess.node].direct += cost_of(time, rates.direct);
	}
	comparer->excess_count = kept - comparer->excesses;
}

/* Returns the least excess that is not minor. If the wait spreads, this charges the minor ones and takes them out. */
static inline int64_t charge_minor_excess(struct charger *charger, const struct wait *wait, struct rates rates)
{
	struct comparer *comparer = &charger->comparer;
	int64_t largest = 0;
	for (uint32_t i = 0; i < comparer->excess_count; i++)
		largest = MAX(largest, comparer->excesses[i].time);
	int64_t least = (largest + MINOR_RATIO - 1) / MINOR_RATIO;
	if (!wait_spreads(wait->kind))
		return least;
	const struct minor_charges *minor = charger->minor_charges;
	if (minor->locks)
		g_mutex_lock(&minor->locks[wait->cause]);
	charge_densely(comparer, least, rates, minor->by_node + comparer->analysis->timelines[wait->cause].first_node);
	if (minor->locks)
		g_mutex_unlock(&minor->locks[wait->cause]);
	return least;
}

/* With few nodes, the first paths that wait get a charge for each node, which needs no search. Returns NULL for others.
 */
static inline struct charge *dense_charges(struct charger *charger, uint32_t wait_path)
{
	size_t count = charger->comparer.analysis->node_count;
	int64_t *known = index_map_at(&charger->dense_by_path, wait_path);
	if (G_UNLIKELY(!*known) && charger->dense_by_path.count * count <= MOST_DENSE_CHARGES) {
		*known = (int64_t)charger->dense_by_path.count;
		store_touch(charger->dense + (*known - 1) * count, count * sizeof(struct charge));
	}
	return *known ? charger->dense + (*known - 1) * count : NULL;
}

static inline void charge_excess(struct charger *charger, const struct wait *wait, struct rates rates)
{
	struct comparer *comparer = &charger->comparer;
	const struct analysis *analysis = comparer->analysis;
	const struct timeline *other = &analysis->timelines[wait->cause];
	uint32_t wait_path = analysis->paths->of_nodes[charger->line->first_node + node_at(charger->line, wait->step)];
	int64_t least = charger->minor_charges ? charge_minor_excess(charger, wait, rates) : 0;
	struct charge *dense = charger->dense && wait_spreads(wait->kind) ? dense_charges(charger, wait_path) : NULL;
	if (dense)
		charge_densely(comparer, INT64_MAX, rates, dense + other->first_node);
	for (const struct excess *excess = comparer->excesses, *end = excess + comparer->excess_count; excess < end;
	     excess++) {
		struct tally like = {wait->cause, excess->node, TALLY_DELAY,
		                     excess->time < least ? TRACE_NONE : wait_path, 0};
		if (wait_spreads(wait->kind)) {
			struct tally *tallies = tally_set_at(&charger->charges, other, like, 2);
			tallies[0].value += cost_of(excess->time, rates.total);
			tallies[1].value += cost_of(excess->time, rates.direct);
		} else {
			like.kind = TALLY_SIDE_DELAY;
			tally_set_at(&charger->side_charges, other, like, 1)->value +=
			        cost_of(excess->time, rates.direct);
		}
	}
}

static void write_dense_charges(const struct charger *charger, struct column *column)
{
	const struct analysis *analysis = charger->comparer.analysis;
	index_map_foreach (&charger->dense_by_path, slot) {
		uint32_t wait_path = index_slot_key(slot);
		for (uint32_t location = 0; slot->value && location < analysis->trace->location_count; location++) {
			const struct timeline *line = &analysis->timelines[location];
			const struct charge *charges =
			        charger->dense + (slot->value - 1) * analysis->node_count + line->first_node;
			for (uint32_t node = 0; node < line->node_count; node++) {
				if (!charges[node].total)
					continue;
				COLUMN_ADD(column, struct tally, location, node, TALLY_DELAY, wait_path,
				           charges[node].total);
				COLUMN_ADD(column, struct tally, location, node, TALLY_DIRECT_DELAY, wait_path,
				           charges[node].direct);
			}
		}
	}
}

static void write_sums(struct charger *charger, struct column *column)
{
	tally_set_drain(&charger->charges, column);
	tally_set_drain(&charger->side_charges, column);
	tally_set_drain(&charger->evidence, column);
}

static gboolean charge_location(uint32_t location, unsigned worker, void *context, GError **error)
{
	(void)error;
	struct charger *charger = &((struct chargers *)context)->workers[worker];
	const struct analysis *analysis = charger->comparer.analysis;
	if (!charger->line && charger->minor_charges && !charger->minor_charges->locks)
		store_touch(charger->minor_charges->by_node, analysis->node_count * sizeof(struct charge));
	charger->line = &analysis->timelines[location];
	const struct blame *blames = table_rows(analysis->tables[TABLE_BLAMES], location, NULL);
	const struct meeting *meetings = table_rows(analysis->tables[TABLE_MEETINGS], location, NULL);
	const spread *spreads = table_rows(analysis->tables[TABLE_SPREADS], SOLO_SPREAD, NULL);
	for (uint32_t i = 0; i < charger->line->wait_count; i++) {
		const struct wait *wait = &charger->line->waits[i];
		if (i + WAITS_AHEAD < charger->line->wait_count)
			comparer_prefetch(analysis, wait + WAITS_AHEAD, meetings[i + WAITS_AHEAD],
			                  &blames[i + WAITS_AHEAD]);
		float share = wait_has_cost(wait) ? comparer_find_share(&charger->comparer, charger->line, i,
		                                                        meetings[i], &blames[i])
		                                  : 0;
		if (!share)
			continue;
		struct rates rates = {blame_scale(wait, share, spreads[charger->line->first_wait + i]),
		                      blame_scale(wait, share, 0)};
		if (analysis->timelines[wait->cause].sample_count)
			gather_evidence(charger, wait, meetings[i], rates.total);
		charge_excess(charger, wait, rates);
	}
	if (charger->charges.indexes.count + charger->side_charges.indexes.count + charger->evidence.indexes.count >=
	    MOST_SUMS) {
		struct column *column = stage_column(analysis, TABLE_DELAY_TALLIES, worker);
		write_sums(charger, column);
		table_end(column, location);
	}
	return TRUE;
}

static void prepare_workers(struct chargers *chargers)
{
	const struct analysis *analysis = chargers->analysis;
	for (struct charger *charger = chargers->workers; charger < chargers->workers + analysis->crew->threads;
	     charger++) {
		comparer_init(&charger->comparer, analysis);
		charger->late_by_likeness = g_new0(uint32_t, analysis->paths->likeness_count + CACHE_LINE_BYTES);
		charger->dense = analysis->node_count <= MANY_NODES ? g_new0(struct charge, MOST_DENSE_CHARGES) : NULL;
		charger->sample_hints = g_new0(uint32_t, analysis->trace->location_count + CACHE_LINE_BYTES);
	}
}

static void chargers_clear(struct chargers *chargers)
{
	for (struct charger *charger = chargers->workers;
	     charger < chargers->workers + chargers->analysis->crew->threads; charger++) {
		comparer_clear(&charger->comparer);
		g_free(charger->late_by_likeness);
		g_free(charger->sample_hints);
		g_free(charger->dense);
		index_map_clear(&charger->dense_by_path);
		tally_set_clear(&charger->charges);
		tally_set_clear(&charger->side_charges);
		tally_set_clear(&charger->evidence);
	}
	for (unsigned copy = 0; copy < chargers->minor_copies; copy++) {
		g_free(chargers->minor_charges[copy].by_node);
		g_free(chargers->minor_charges[copy].locks);
	}
}

static void prepare_minor_charges(struct chargers *chargers)
{
	const struct analysis *analysis = chargers->analysis;
	if (analysis->node_count <= MANY_NODES)
		return;
	chargers->minor_copies =
	        CLAMP(MOST_MINOR_BYTES / sizeof(struct charge) / analysis->node_count, 1, analysis->crew->threads);
	for (unsigned copy = 0; copy < chargers->minor_copies; copy++)
		chargers->minor_charges[copy] =
		        (struct minor_charges){g_new0(struct charge, analysis->node_count),
		                               chargers->minor_copies < analysis->crew->threads
		                                       ? g_new0(GMutex, analysis->trace->location_count)
		                                       : NULL};
	for (unsigned worker = 0; worker < analysis->crew->threads; worker++)
		chargers->workers[worker].minor_charges = &chargers->minor_charges[worker % chargers->minor_copies];
}

/* The first copy becomes the sum over all workers and tasks. */
static struct charge *take_minor_delays(struct chargers *chargers)
{
	const struct analysis *analysis = chargers->analysis;
	struct charge *sums = g_steal_pointer(&chargers->minor_charges->by_node);
	for (unsigned copy = 1; copy < chargers->minor_copies; copy++)
		for (uint64_t node = 0; node < analysis->node_count; node++) {
			sums[node].total += chargers->minor_charges[copy].by_node[node].total;
			sums[node].direct += chargers->minor_charges[copy].by_node[node].direct;
		}
	if (sums)
		crew_sum(analysis->crew, (uint64_t *)sums, analysis->node_count * (sizeof(*sums) / sizeof(uint64_t)));
	return sums;
}

/* What a worker has left is an item after those of the locations. */
static void write_last_sums(struct chargers *chargers)
{
	const struct analysis *analysis = chargers->analysis;
	for (unsigned worker = 0; worker < analysis->crew->threads; worker++) {
		struct column *column = stage_column(analysis, TABLE_DELAY_TALLIES, 0);
		write_sums(&chargers->workers[worker], column);
		write_dense_charges(&chargers->workers[worker], column);
		table_end(column, analysis->trace->location_count + analysis->crew->task * CREW_MOST_THREADS + worker);
	}
}

gboolean delays_charge(struct analysis *analysis, GError **error)
{
	uint32_t locations = analysis->trace->location_count;
	struct chargers chargers = {.analysis = analysis};
	prepare_workers(&chargers);
	prepare_minor_charges(&chargers);
	struct crew_work work = {"adding up delays", locations, analysis->location_sizes, charge_location, &chargers};
	stage_make(analysis, TABLE_DELAY_TALLIES, locations + analysis->crew->tasks * CREW_MOST_THREADS);
	gboolean ok = crew_run(analysis->crew, &work, error);
	write_last_sums(&chargers);
	analysis->minor_delays = take_minor_delays(&chargers);
	chargers_clear(&chargers);
	return ok && table_publish(analysis->tables[TABLE_DELAY_TALLIES], error);
}
