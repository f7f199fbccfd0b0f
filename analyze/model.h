/* The state of an analysis, and the stages that work on it. docs/analysis.md describes the method. */
#pragma once

#include "analyze/analysis.h"
#include "analyze/tallies.h"

struct path_tree;

enum table_name {
	TABLE_OUTLINES,
	TABLE_STEPS,
	TABLE_STEP_BLOCKS,
	TABLE_NODE_SUMS,
	TABLE_NODE_PLACES,
	TABLE_NODE_TRAITS,
	TABLE_SAMPLES,
	TABLE_OPS,
	TABLE_ADDRESSES,
	TABLE_ENVELOPES,
	TABLE_COMPLETIONS,
	TABLE_TRAFFIC,
	TABLE_READ_TALLIES,
	TABLE_CHANNELS,
	TABLE_MESSAGE_ENDS,
	TABLE_GROUP_ENDS,
	TABLE_DONE_STEPS,
	TABLE_RELEASES,
	TABLE_LINKS,
	TABLE_INSTANCES,
	TABLE_PREFIXES,
	TABLE_JUMPS,
	TABLE_WAITS,
	TABLE_WAIT_MARKS,
	TABLE_WAIT_TALLIES,
	TABLE_EXTREMES,
	TABLE_ACTIVITIES,
	TABLE_CHECKPOINTS,
	TABLE_MEETINGS,
	TABLE_BLAMES,
	TABLE_SPREADS,
	TABLE_SEGMENTS,
	TABLE_EARLIEST_SEGMENTS,
	TABLE_SCRATCH,
	TABLE_CRITICAL_TALLIES,
	TABLE_DELAY_TALLIES,
	TABLES
};

/* Summed over workers and tasks. */
struct totals {
	uint64_t messages, unmatched_sends, unmatched_receives, unfinished_requests;
	uint64_t incomplete_collectives, violations;
	uint64_t ideal, critical;
};

struct analysis {
	struct trace *trace;
	const struct crew *crew;
	const struct analysis_options *options;
	struct store *store;
	struct table *tables[TABLES];
	struct trace_state archive_state; /* before it was read; on task 0 */
	unsigned unit_bits;
	int64_t from_ns, to_ns; /* times are clamped to these */

	struct timeline *timelines;
	uint64_t *location_sizes, *process_sizes;
	int64_t begin, end; /* what efficiency is measured over */
	bool has_gaps;
	bool trusts_clocks; /* enough to tell by them what fell into a gap; strail fits its own as it seals */
	struct path_tree *paths;
	struct charge *minor_delays; /* by the nodes of all locations, charged without noting who waited; or NULL */
	GArray *groups;
	uint64_t node_count, op_count, wait_count, instance_count;
	uint32_t chunk_count;
	struct totals totals;
	uint64_t violations; /* before any repair */
};

static inline int64_t start_of(const struct analysis *analysis, struct link op)
{
	const struct timeline *line = &analysis->timelines[op.to];
	return time_at(line, line->ops[op.op].step);
}

/* Whether only the clocks can be to blame if the op completes before its partner starts. Gaps upset collectives. */
static inline bool op_must_follow(const struct analysis *analysis, struct op op)
{
	return op.is_strict && (op.type == OP_RECEIVE || (op.type >= OP_FIRST_COLLECTIVE && !analysis->has_gaps));
}

/* A stage: makes its tables, whose list ends with TABLES, runs the work and publishes them. */
gboolean stage_run(struct analysis *analysis, const struct crew_work *work, const enum table_name *tables,
                   GError **error);
void stage_make(struct analysis *analysis, enum table_name name, uint32_t items);
void stage_drop(struct analysis *analysis, enum table_name name);

/* Leaves the tables of sums, which the result is written from. */
void stage_drop_details(struct analysis *analysis);

/* Adds the workers' totals to the analysis's. */
void stage_add_totals(struct analysis *analysis, const struct totals *by_worker);

static inline struct column *stage_column(const struct analysis *analysis, enum table_name name, unsigned worker)
{
	return table_begin(analysis->tables[name], worker);
}

/* The stages, in their order. */
gboolean read_timelines(struct analysis *analysis, GError **error);
gboolean index_channels(struct analysis *analysis, GError **error);
gboolean link_ops(struct analysis *analysis, GError **error);
gboolean summarise_collectives(struct analysis *analysis, GError **error);
gboolean find_waits(struct analysis *analysis, GError **error);
gboolean repair_clocks(struct analysis *analysis, GError **error);
gboolean find_causes(struct analysis *analysis, GError **error);
gboolean visit_details(struct analysis *analysis, GError **error);
gboolean write_result(const struct analysis *analysis, const char *path, GError **error);
