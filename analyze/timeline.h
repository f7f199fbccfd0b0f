/* What the analysis knows of one location. */
#pragma once

#include "analyze/ops.h"
#include "analyze/steps.h"
#include "analyze/trace.h"
#include "common/wait_kinds.h"

/* What the time in a node is spent on. */
enum activity {
	ACTIVITY_USEFUL,
	ACTIVITY_MPI,
	ACTIVITY_IO,
	ACTIVITY_DEVICE,
	ACTIVITY_OPENMP,
	ACTIVITY_IDLE,
	ACTIVITY_UNKNOWN, /* nothing was recorded */
	ACTIVITIES
};

/* Every call tree starts with these. */
enum {
	NODE_ROOT,
	NODE_IDLE,
	NODE_OFF,
	FIXED_NODES
};

enum count {
	COUNT_CALLS,
	COUNT_SENT,
	COUNT_RECEIVED,
	COUNT_WRITTEN,
	COUNT_READ,
	COUNTS
};

/* While its location is being read. */
struct node {
	uint32_t parent;
	uint32_t region; /* none for the fixed nodes, and between calls */
	uint32_t site;
	uint32_t previous_site; /* between calls: that of the call before, and `site` is that of the one after */
	uint8_t activity, role;
	bool begins_team, is_in_team;
	int64_t time_ns;
	uint64_t counts[COUNTS];
};

/* What tells a node's path. */
struct node_place {
	uint32_t parent : 31, begins_team : 1;
	uint32_t region, site, previous_site;
};

/* Few nodes have bytes, so those are tallies. */
struct node_sums {
	int64_t time_ns;
	uint64_t calls;
};

/* The little of a node that is looked up for steps. */
struct node_traits {
	uint8_t activity : 3, role : 4, is_in_team : 1;
};

_Static_assert(ACTIVITIES <= 1 << 3 && REGION_TEAM_OVERHEAD < 1 << 4, "widen struct node_traits");

struct sample {
	uint32_t step, context;
};

/* Waiting begins with its step. A call that waits in several steps has a wait for each. */
struct wait {
	int64_t end : 56;
	uint8_t kind : 7;
	bool goes_on : 1; /* the next wait is for the same op */
	uint32_t step;
	uint32_t cause, cause_step;
} __attribute__((packed, aligned(4)));

/* For a block of steps: the waits before it, and a bit for each of its steps that has one. */
struct wait_marks {
	uint64_t steps;
	uint32_t before;
} __attribute__((packed, aligned(4)));

/* What reading found on a location. The name of its program follows it. */
struct outline {
	struct trace_flaws flaws;
	struct step_packing steps;
	uint64_t lost_nodes;
	uint64_t adopted_requests; /* completed here, but not started */
	int64_t first_ns, last_ns;
	int64_t init_end, finalize_begin; /* -1 without the call */
	bool has_gaps, has_polls, has_teams, calls_mpi, is_worker;
};

/* A location's rows in the tables that are there. The last step only marks its end. */
struct timeline {
	struct steps steps;
	const struct op *ops;
	const struct wait *waits;
	const struct wait_marks *marks;
	uint64_t first_node; /* among those of all locations, like the other two */
	uint32_t wait_count, sample_count;
	const struct outline *outline;
	const struct node_sums *sums;
	const struct node_traits *traits;
	const struct sample *samples;
	const struct completion *completions;
	const struct link *links;
	const int64_t *checkpoints;
	uint32_t step_count, node_count, op_count, completion_count;
	uint64_t first_op, first_wait;
};

static inline int64_t time_at(const struct timeline *line, uint32_t index)
{
	return steps_time(&line->steps, index);
}

static inline int64_t step_length(const struct timeline *line, uint32_t index)
{
	struct step_walk walk = step_walk_from(&line->steps, index);
	return step_walk_next(&walk).length;
}

static inline uint32_t node_at(const struct timeline *line, uint32_t index)
{
	return steps_node(&line->steps, index);
}

static inline struct node_traits traits_at(const struct timeline *line, uint32_t index)
{
	return line->traits[node_at(line, index)];
}

/* What is left of a worker's idle step after the fork is the start of its team. */
static inline uint32_t working_node(const struct timeline *line, uint32_t index)
{
	uint32_t node = node_at(line, index);
	return G_LIKELY(node != NODE_IDLE) ? node : node_at(line, index + 1);
}

/* The start of MPI_Finalize, or else the end of what was recorded. */
int64_t timeline_measured_end(const struct timeline *line);

static inline int64_t wait_length(const struct timeline *line, const struct wait *wait)
{
	return wait->end - time_at(line, wait->step);
}

/*
 * The kinds whose cause gets a delay cost, and which are no work of the waiting side's. They are Scalasca's, so that
 * the numbers compare: to it a scan and a lock are work.
 */
static inline bool wait_spreads(enum wait_kind kind)
{
	return kind != WAIT_EARLY_SCAN && kind != WAIT_CREATION && kind != WAIT_FINALIZE && kind != WAIT_OMP_LOCK &&
	       kind != WAIT_OMP_IDLE;
}

/* The last step that begins no later than `time`; the first if there is none. */
uint32_t step_at_time(const struct timeline *line, int64_t time);

/* How many of the rows, which begin with ascending 32-bit steps at `offset`, are before `index`. Quick near `hint`. */
uint32_t rows_before(const void *rows, size_t row_bytes, uint32_t count, uint32_t index, uint32_t hint);

/* Without the instruction, which x86-64 need not have, gcc's builtin is a call. */
static inline unsigned count_bits(uint64_t bits)
{
	bits -= bits >> 1 & 0x5555555555555555;
	bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
	return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

static inline uint32_t waits_before(const struct timeline *line, uint32_t index)
{
	struct wait_marks marks = line->marks[index >> STEP_BLOCK_BITS];
	return marks.before + count_bits(marks.steps & ((1ULL << index % (1 << STEP_BLOCK_BITS)) - 1));
}

static inline uint32_t samples_before(const struct timeline *line, uint32_t index, uint32_t hint)
{
	return rows_before(line->samples, sizeof(struct sample), line->sample_count, index, hint);
}

/* Adds, for each op, the step of its completion, or 0. */
void timeline_add_done_steps(const struct timeline *line, struct column *column);
