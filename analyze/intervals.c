#include "analyze/intervals.h"

#include "analyze/paths.h"

struct longest {
	int64_t begin, length, measured;
};

static void write_activities(const struct analysis *analysis, uint32_t location, const struct longest *nodes,
                             unsigned worker, struct column *tallies)
{
	const struct timeline *line = &analysis->timelines[location];
	const struct trace_location *place = &analysis->trace->locations[location];
	bool may_have_workers = !place->thread && analysis->trace->processes[place->rank].location_count > 1;
	struct column *column = stage_column(analysis, TABLE_ACTIVITIES, worker);
	struct activities *activities = column_add(column, sizeof(*activities));
	for (uint32_t node = 0; node < line->node_count; node++) {
		activities->times[line->traits[node].activity] += nodes[node].measured;
		if (line->traits[node].is_in_team)
			activities->in_teams += nodes[node].measured;
		else if (may_have_workers && nodes[node].measured && node != NODE_OFF)
			COLUMN_ADD(tallies, struct tally, location, node, TALLY_SERIAL, 0, nodes[node].measured);
	}
	/* A worker's events end with its last team. */
	if (line->outline->is_worker && !line->outline->has_gaps)
		activities->times[ACTIVITY_IDLE] +=
		        analysis->end - CLAMP(time_at(line, line->step_count - 1), analysis->begin, analysis->end);
	table_end(column, location);
}

static void add_longest_steps(const struct timeline *line, const uint32_t *paths, const struct longest *nodes,
                              struct column *extremes, int64_t *longest_by_path)
{
	for (uint32_t node = 0; node < line->node_count; node++) {
		if (nodes[node].length <= longest_by_path[paths[node]] || node == NODE_IDLE)
			continue;
		longest_by_path[paths[node]] = nodes[node].length;
		COLUMN_ADD(extremes, struct extreme, node, WAIT_KIND_COUNT, TRACE_NONE, nodes[node].begin,
		           nodes[node].begin + nodes[node].length);
	}
}

void survey_steps(const struct analysis *analysis, uint32_t location, const struct timeline *line, unsigned worker,
                  struct column *tallies, struct column *extremes, int64_t *longest_by_path)
{
	size_t checkpoint_bytes = (line->node_count + 1) * sizeof(int64_t);
	g_autofree int64_t *work = g_malloc0(checkpoint_bytes);
	g_autofree struct longest *nodes = g_new0(struct longest, line->node_count);
	struct column *checkpoints = stage_column(analysis, TABLE_CHECKPOINTS, worker);
	const int64_t begin = analysis->begin, end = analysis->end;
	uint32_t spacing = 1U << checkpoint_bits(line), wait = 0;
	/* It takes two to be of use. */
	bool has_checkpoints = line->step_count > 2 * spacing;
	for (uint64_t first = 0; first + 1 < line->step_count; first += spacing) {
		uint32_t last = MIN(first + spacing, line->step_count - 1);
		struct step_walk walk = step_walk_from(&line->steps, first);
		int64_t from = time_at(line, first);
		for (uint32_t index = first; index < last; index++) {
			struct stretch next = step_walk_next(&walk);
			struct longest *node = &nodes[next.node];
			work[next.node] += next.length;
			if (G_UNLIKELY(from < begin || from + next.length > end))
				node->measured -=
				        next.length - (CLAMP(from + next.length, begin, end) - CLAMP(from, begin, end));
			node->measured += next.length;
			node->begin = next.length > node->length ? from : node->begin;
			node->length = MAX(node->length, next.length);
			from += next.length;
		}
		for (; wait < line->wait_count && line->waits[wait].step < last; wait++) {
			int64_t length =
			        wait_spreads(line->waits[wait].kind) ? wait_length(line, &line->waits[wait]) : 0;
			work[node_at(line, line->waits[wait].step)] -= length;
			work[line->node_count] += length;
		}
		if (last == first + spacing && has_checkpoints)
			memcpy(column_add(checkpoints, checkpoint_bytes), work, checkpoint_bytes);
	}
	table_end(checkpoints, location);
	add_longest_steps(line, analysis->paths->of_nodes + line->first_node, nodes, extremes, longest_by_path);
	write_activities(analysis, location, nodes, worker, tallies);
}
