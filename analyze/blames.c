/* The first pass over the waits: the interval of each, and its share where the spreading of costs needs that. */
#include "analyze/comparer.h"

struct measurer {
	struct comparer comparer;
	struct peer *peers;
};

static inline bool passes_on(const struct wait *wait, const struct blame *blame)
{
	return blame->first_wait < blame->end_wait && wait_spreads(wait->kind);
}

static gboolean measure_location(uint32_t location, unsigned worker, void *context, GError **error)
{
	(void)error;
	struct measurer *measurer = (struct measurer *)context + worker;
	const struct analysis *analysis = measurer->comparer.analysis;
	const struct timeline *line = &analysis->timelines[location];
	struct column *meeting_column = stage_column(analysis, TABLE_MEETINGS, worker),
	              *blame_column = stage_column(analysis, TABLE_BLAMES, worker);
	struct meeting *meetings = column_add(meeting_column, line->wait_count * sizeof(*meetings));
	struct blame *blames = column_add(blame_column, line->wait_count * sizeof(*blames));
	meetings_find(analysis, location, measurer->peers, meetings, blames);
	for (uint32_t i = 0, ahead = WAITS_AHEAD; i < line->wait_count; i++, ahead++) {
		if (ahead < line->wait_count && passes_on(&line->waits[ahead], &blames[ahead]))
			comparer_prefetch(analysis, &line->waits[ahead], meetings[ahead], &blames[ahead]);
		if (passes_on(&line->waits[i], &blames[i]))
			blames[i].share = comparer_find_share(&measurer->comparer, line, i, meetings[i], &blames[i]);
	}
	table_end(meeting_column, location);
	table_end(blame_column, location);
	return TRUE;
}

gboolean delays_measure(struct analysis *analysis, GError **error)
{
	static const enum table_name tables[] = {TABLE_MEETINGS, TABLE_BLAMES, TABLES};
	struct measurer measurers[CREW_MOST_THREADS];
	for (unsigned i = 0; i < analysis->crew->threads; i++) {
		comparer_init(&measurers[i].comparer, analysis);
		measurers[i].peers = g_new0(struct peer, analysis->trace->location_count);
	}
	struct crew_work work = {"finding causes", analysis->trace->location_count, analysis->location_sizes,
	                         measure_location, measurers};
	gboolean ok = stage_run(analysis, &work, tables, error);
	for (unsigned i = 0; i < analysis->crew->threads; i++) {
		comparer_clear(&measurers[i].comparer);
		g_free(measurers[i].peers);
	}
	return ok;
}
