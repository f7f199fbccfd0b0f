/* The stages that look for causes, in their order. */
#include "analyze/causes.h"

struct solos {
	struct analysis *analysis;
	struct totals totals[CREW_MOST_THREADS];
};

static gboolean run_solo(uint32_t item, unsigned worker, void *context, GError **error)
{
	(void)error;
	struct solos *solos = context;
	const struct analysis *analysis = solos->analysis;
	struct column *spreads = stage_column(analysis, TABLE_SPREADS, worker),
	              *segments = stage_column(analysis, TABLE_SEGMENTS, worker);
	struct column *tallies = stage_column(analysis, TABLE_CRITICAL_TALLIES, worker);
	struct column *earliest = stage_column(analysis, TABLE_EARLIEST_SEGMENTS, worker);
	if (item == SOLO_REPLAY)
		solos->totals[worker].ideal = replay_ideally(analysis, stage_column(analysis, TABLE_SCRATCH, worker));
	else if (item == SOLO_CRITICAL_PATH)
		solos->totals[worker].critical =
		        critical_path_walk(analysis, tallies, analysis->options->visitor ? segments : NULL,
		                           column_add(earliest, analysis->trace->location_count * sizeof(uint32_t)));
	else
		delays_spread(analysis, spreads);
	table_end(spreads, item);
	table_end(segments, item);
	table_end(earliest, item);
	table_end(tallies, item);
	return TRUE;
}

static gboolean run_solos(struct analysis *analysis, GError **error)
{
	static const enum table_name tables[] = {TABLE_SPREADS, TABLE_SEGMENTS, TABLE_EARLIEST_SEGMENTS,
	                                         TABLE_CRITICAL_TALLIES, TABLES};
	/* The replay takes about as long as the other two. */
	static const uint64_t sizes[SOLOS] = {[SOLO_REPLAY] = 100, [SOLO_CRITICAL_PATH] = 40, [SOLO_SPREAD] = 60};
	struct solos solos = {.analysis = analysis};
	struct crew_work work = {"replaying the run", SOLOS, sizes, run_solo, &solos};
	stage_make(analysis, TABLE_SCRATCH, 0);
	store_expect_streams(analysis->store, analysis->trace->location_count);
	if (!stage_run(analysis, &work, tables, error))
		return FALSE;
	store_expect_streams(analysis->store, 0);
	stage_drop(analysis, TABLE_SCRATCH);
	stage_add_totals(analysis, solos.totals);
	return TRUE;
}

gboolean find_causes(struct analysis *analysis, GError **error)
{
	if (!delays_measure(analysis, error))
		return FALSE;
	stage_drop(analysis, TABLE_GROUP_ENDS);
	if (!run_solos(analysis, error))
		return FALSE;
	static const enum table_name of_ops[] = {TABLE_OPS, TABLE_COMPLETIONS, TABLE_LINKS, TABLE_INSTANCES};
	for (size_t i = 0; !analysis->options->visitor && i < G_N_ELEMENTS(of_ops); i++)
		stage_drop(analysis, of_ops[i]);
	gboolean ok = delays_charge(analysis, error);
	stage_drop(analysis, TABLE_MEETINGS);
	return ok;
}
