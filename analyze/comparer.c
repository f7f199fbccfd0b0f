#include "analyze/comparer.h"

/* Keeps the workers' small arrays out of one another's cache lines. */
#define PADDING 32

void comparer_init(struct comparer *comparer, const struct analysis *analysis)
{
	uint32_t room = 0;
	for (uint32_t location = 0; location < analysis->trace->location_count; location++)
		room = MAX(room, analysis->timelines[location].node_count + PADDING);
	*comparer = (struct comparer){.analysis = analysis,
	                              .late_times = g_new0(int64_t, room),
	                              .late_nodes = g_new(uint32_t, room),
	                              .own_by_likeness = g_new0(uint64_t, analysis->paths->likeness_count + PADDING),
	                              .excesses = g_new(struct excess, room)};
}

void comparer_clear(struct comparer *comparer)
{
	g_free(comparer->late_times);
	g_free(comparer->late_nodes);
	g_free(comparer->own_by_likeness);
	g_free(comparer->excesses);
}

/* A comparison works on these copies, which the compiler can keep in registers. */
struct sums {
	int64_t *late_times;
	uint32_t *late_nodes;
	size_t late_count;
	uint64_t *own_by_likeness;
	const uint32_t *late_likenesses, *own_likenesses;
};

static inline void add_late(void *context, uint32_t node, int64_t time)
{
	struct sums *sums = context;
	int64_t before = sums->late_times[node];
	sums->late_times[node] = before + time;
	sums->late_nodes[sums->late_count] = node;
	sums->late_count += (time != 0) & !before;
	sums->own_by_likeness[sums->late_likenesses[node]] = 0;
}

static inline void take_back_late(void *context, uint32_t node, int64_t time)
{
	((struct sums *)context)->late_times[node] -= time;
}

static inline void add_own(void *context, uint32_t node, int64_t time)
{
	struct sums *sums = context;
	sums->own_by_likeness[sums->own_likenesses[node]] += time;
}

static inline void take_back_own(void *context, uint32_t node, int64_t time)
{
	add_own(context, node, -time);
}

/* The side that left their meeting later worked in it from when the other left. */
static inline int64_t rest_of_meeting(const struct timeline *line, uint32_t index, int64_t later)
{
	return CLAMP(later, 0, step_length(line, index));
}

/* Returns the sum of the excesses. */
static inline int64_t list_excesses(struct comparer *comparer, struct sums sums)
{
	struct excess *out = comparer->excesses;
	int64_t sum = 0;
	for (size_t i = 0; i < sums.late_count; i++) {
		uint32_t node = sums.late_nodes[i];
		uint64_t *own = &sums.own_by_likeness[sums.late_likenesses[node]];
		int64_t time = sums.late_times[node], common = MIN((int64_t)*own, time);
		sums.late_times[node] = 0;
		*own -= common;
		*out = (struct excess){node, time - common};
		out += time != common;
		sum += time - common;
	}
	comparer->excess_count = out - comparer->excesses;
	return sum;
}

float comparer_find_share(struct comparer *comparer, const struct timeline *line, uint32_t index, struct meeting met,
                          const struct blame *blame)
{
	const struct analysis *analysis = comparer->analysis;
	const struct wait *wait = &line->waits[index];
	const struct timeline *other = &analysis->timelines[wait->cause];
	const uint32_t *likenesses = comparer_likenesses(analysis, line, wait);
	struct sums sums = {comparer->late_times,      comparer->late_nodes,           0,
	                    comparer->own_by_likeness, likenesses + other->first_node, likenesses + line->first_node};
	struct interval late = {met.other + 1, wait->cause_step, blame->first_wait, blame->end_wait},
	                own = {met.own + 1, wait->step, waits_before(line, met.own + 1), index};
	int64_t later = met.own == TRACE_NONE ? 0 : time_at(other, late.first) - time_at(line, own.first);
	int64_t whole = interval_add(other, late, (struct interval_adder){add_late, take_back_late}, &sums);
	if (met.other_rest)
		add_late(&sums, working_node(other, met.other), rest_of_meeting(other, met.other, later));
	interval_add(line, own, (struct interval_adder){add_own, take_back_own}, &sums);
	if (met.own_rest)
		add_own(&sums, working_node(line, met.own), rest_of_meeting(line, met.own, -later));
	whole += list_excesses(comparer, sums);
	return whole ? (float)wait_length(line, wait) / (float)whole : 0;
}
