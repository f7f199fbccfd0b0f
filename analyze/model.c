#include "analyze/model.h"

#include "analyze/causes.h"

/* The cold ones are read from start to end: the meetings, and those that the result is written from. */
static const struct table_kind kinds[TABLES] = {
        [TABLE_OUTLINES] = {.row_bytes = 1, .is_cold = true},
        [TABLE_STEPS] = {.row_bytes = 1},
        [TABLE_STEP_BLOCKS] = {.row_bytes = sizeof(int64_t)},
        [TABLE_NODE_SUMS] = {.row_bytes = sizeof(struct node_sums), .is_cold = true},
        [TABLE_NODE_PLACES] = {.row_bytes = sizeof(struct node_place), .is_cold = true},
        [TABLE_NODE_TRAITS] = {.row_bytes = sizeof(struct node_traits)},
        [TABLE_SAMPLES] = {.row_bytes = sizeof(struct sample)},
        [TABLE_OPS] = {.row_bytes = sizeof(struct op)},
        [TABLE_ADDRESSES] = {.row_bytes = sizeof(struct address)},
        [TABLE_ENVELOPES] = {.row_bytes = sizeof(struct envelope)},
        [TABLE_COMPLETIONS] = {.row_bytes = sizeof(struct completion)},
        [TABLE_TRAFFIC] = {.row_bytes = sizeof(struct traffic), .is_cold = true},
        [TABLE_READ_TALLIES] = {.row_bytes = sizeof(struct tally), .is_cold = true},
        [TABLE_CHANNELS] = {.row_bytes = sizeof(struct channel)},
        [TABLE_MESSAGE_ENDS] = {.row_bytes = sizeof(struct end)},
        [TABLE_GROUP_ENDS] = {.row_bytes = sizeof(struct end)},
        [TABLE_DONE_STEPS] = {.row_bytes = sizeof(uint32_t)},
        [TABLE_RELEASES] = {.row_bytes = sizeof(struct release)},
        [TABLE_LINKS] = {.row_bytes = sizeof(struct link)},
        [TABLE_INSTANCES] = {.row_bytes = sizeof(struct instance)},
        [TABLE_PREFIXES] = {.row_bytes = sizeof(struct link)},
        [TABLE_JUMPS] = {.row_bytes = sizeof(struct clock_jump)},
        [TABLE_WAITS] = {.row_bytes = sizeof(struct wait)},
        [TABLE_WAIT_MARKS] = {.row_bytes = sizeof(struct wait_marks)},
        [TABLE_WAIT_TALLIES] = {.row_bytes = sizeof(struct tally), .is_cold = true},
        [TABLE_EXTREMES] = {.row_bytes = sizeof(struct extreme), .is_cold = true},
        [TABLE_ACTIVITIES] = {.row_bytes = sizeof(struct activities), .is_cold = true},
        [TABLE_CHECKPOINTS] = {.row_bytes = sizeof(int64_t)},
        [TABLE_MEETINGS] = {.row_bytes = sizeof(struct meeting), .is_cold = true},
        [TABLE_BLAMES] = {.row_bytes = sizeof(struct blame)},
        [TABLE_SPREADS] = {.row_bytes = sizeof(spread)},
        [TABLE_SEGMENTS] = {.row_bytes = sizeof(struct segment)},
        [TABLE_EARLIEST_SEGMENTS] = {.row_bytes = sizeof(uint32_t)},
        [TABLE_SCRATCH] = {.row_bytes = 1},
        [TABLE_CRITICAL_TALLIES] = {.row_bytes = sizeof(struct tally), .is_cold = true},
        [TABLE_DELAY_TALLIES] = {.row_bytes = sizeof(struct tally), .is_cold = true},
};

void stage_make(struct analysis *analysis, enum table_name name, uint32_t items)
{
	analysis->tables[name] = table_new(analysis->store, items, kinds[name]);
}

gboolean stage_run(struct analysis *analysis, const struct crew_work *work, const enum table_name *tables,
                   GError **error)
{
	for (const enum table_name *name = tables; *name != TABLES; name++)
		stage_make(analysis, *name, work->items);
	gboolean ok = crew_run(analysis->crew, work, error);
	for (const enum table_name *name = tables; ok && *name != TABLES; name++)
		ok = table_publish(analysis->tables[*name], error);
	return ok;
}

void stage_drop(struct analysis *analysis, enum table_name name)
{
	g_clear_pointer(&analysis->tables[name], table_free);
}

void stage_drop_details(struct analysis *analysis)
{
	for (enum table_name name = 0; name < TABLES; name++)
		if (!kinds[name].is_cold)
			stage_drop(analysis, name);
}

void stage_add_totals(struct analysis *analysis, const struct totals *by_worker)
{
	enum {
		FIELDS = sizeof(struct totals) / sizeof(uint64_t)
	};
	uint64_t sums[FIELDS] = {0};
	for (size_t i = 0; i < analysis->crew->threads * FIELDS; i++)
		sums[i % FIELDS] += ((const uint64_t *)by_worker)[i];
	crew_sum(analysis->crew, sums, FIELDS);
	for (size_t i = 0; i < FIELDS; i++)
		((uint64_t *)&analysis->totals)[i] += sums[i];
}
