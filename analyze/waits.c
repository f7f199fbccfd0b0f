/* Finds the wait states of each location, as docs/analysis.md defines them. */
#include "analyze/channels.h"
#include "analyze/index_map.h"
#include "analyze/intervals.h"
#include "analyze/paths.h"

/* How far back a message that comes in the wrong order is looked for. */
#define RECENT_WAITS 100
/* Polls are one run while they are this close, or take a twentieth of the time between them. */
#define POLL_GAP_NS 1000
#define POLL_GAP_RATIO 20
#define MOST_STEPS_BETWEEN_POLLS 8
#define AHEAD 6

struct late_message {
	int64_t sent, begin, end;
	uint32_t node, cause;
	int64_t latest_before; /* no message that is remembered before it was sent later */
};

struct sum {
	int64_t total;
	struct extreme longest;
};

struct search {
	const struct analysis *analysis;
	const struct timeline *line;
	uint32_t location;
	struct column *waits;
	uint32_t first_free_step; /* those before it have had their waits */
	uint32_t last_op;         /* that waited */
	struct index_map sum_indexes;
	GArray *sums;
	struct totals totals;
	struct late_message recent[2 * RECENT_WAITS];
	unsigned first_recent, recent_end;
	int64_t latest_recent_send;
};

/* What a call waited for. */
struct cause {
	int64_t time;
	enum wait_kind kind;
	uint32_t op, location, step;
};

struct finding {
	struct analysis *analysis;
	struct totals totals[CREW_MOST_THREADS];
	int64_t *longest_steps; /* by worker and path */
};

static inline void add_time(struct search *search, enum wait_kind kind, uint32_t node, int64_t begin, int64_t end,
                            uint32_t cause)
{
	if (end <= begin)
		return;
	struct sum *sum =
	        index_map_row(&search->sum_indexes, (uint64_t)kind << NODE_BITS | node, search->sums, sizeof(*sum));
	sum->total += end - begin;
	if (end - begin > sum->longest.end - sum->longest.begin)
		sum->longest = (struct extreme){node, kind, cause, begin, end};
}

/* Idle threads are summed by what the main thread did; their waits only tell the critical path where to go. */
static inline void add_wait(struct search *search, uint32_t index, enum wait_kind kind, const struct cause *cause)
{
	const struct timeline *line = search->line;
	int64_t begin = time_at(line, index), end = CLAMP(cause->time, begin, time_at(line, index + 1));
	if (index < search->first_free_step || (end == begin && kind != WAIT_OMP_IDLE))
		return;
	search->first_free_step = index + 1;
	if (cause->op == search->last_op)
		((struct wait *)column_add(search->waits, 0))[-1].goes_on = true;
	search->last_op = cause->op;
	COLUMN_ADD(search->waits, struct wait, end, kind, false, index, cause->location, cause->step);
	if (kind != WAIT_OMP_IDLE)
		add_time(search, kind, node_at(line, index), begin, end, cause->location);
}

static bool is_poll(struct node_traits node)
{
	return node.role == REGION_POLL || node.role == REGION_PROBE;
}

/* The polls and probes that led up to a completion were waiting for it too. */
static void add_polls(struct search *search, uint32_t index, uint32_t earliest, const struct cause *cause)
{
	const struct timeline *line = search->line;
	uint32_t first = index;
	for (uint32_t before = index; before-- > earliest && first - before <= MOST_STEPS_BETWEEN_POLLS;) {
		if (!is_poll(traits_at(line, before)))
			continue;
		int64_t gap = time_at(line, first) - time_at(line, before + 1);
		if (gap > POLL_GAP_NS >> search->analysis->unit_bits &&
		    gap > POLL_GAP_RATIO * step_length(line, before))
			break;
		first = before;
	}
	for (; first < index && time_at(line, first) < cause->time; first++)
		if (is_poll(traits_at(line, first)))
			add_wait(search, first,
			         traits_at(line, first).role == REGION_POLL ? WAIT_POLLING : WAIT_LATE_SENDER, cause);
}

static void remember_late_message(struct search *search, struct late_message message)
{
	if (search->recent_end == G_N_ELEMENTS(search->recent)) {
		search->recent_end -= search->first_recent;
		memmove(search->recent, search->recent + search->first_recent, search->recent_end * sizeof(message));
		search->first_recent = 0;
	}
	message.latest_before = search->latest_recent_send;
	search->recent[search->recent_end++] = message;
	search->first_recent += search->recent_end - search->first_recent > RECENT_WAITS;
	search->latest_recent_send = MAX(search->latest_recent_send, message.sent);
}

/* Mostly only the last few were sent after this message. */
static void find_wrong_order(struct search *search, int64_t sent)
{
	unsigned first = search->recent_end, end = search->recent_end;
	while (first > search->first_recent && search->latest_recent_send > sent)
		search->latest_recent_send = search->recent[--first].latest_before;
	if (first == search->first_recent)
		search->latest_recent_send = 0;
	for (search->recent_end = first; first < end; first++) {
		struct late_message message = search->recent[first];
		if (message.sent > sent)
			add_time(search, WAIT_WRONG_ORDER, message.node, message.begin, message.end, message.cause);
		else
			remember_late_message(search, message);
	}
}

static enum wait_kind kind_of(struct op op, uint32_t index)
{
	static const uint8_t kinds[OP_TYPES] = {[OP_SEND] = WAIT_LATE_RECEIVER,
	                                        [OP_RECEIVE] = WAIT_LATE_SENDER,
	                                        [OP_LOCK] = WAIT_OMP_LOCK,
	                                        [OP_EPOCH] = WAIT_RMA_SYNC,
	                                        [OP_WINDOW_LOCK] = WAIT_RMA_SYNC,
	                                        [OP_BARRIER] = WAIT_BARRIER,
	                                        [OP_NXN] = WAIT_NXN,
	                                        [OP_BROADCAST] = WAIT_LATE_BROADCAST,
	                                        [OP_REDUCE] = WAIT_EARLY_REDUCE,
	                                        [OP_SCAN] = WAIT_EARLY_SCAN,
	                                        [OP_CREATION] = WAIT_CREATION,
	                                        [OP_FENCE] = WAIT_RMA_SYNC,
	                                        [OP_FINALIZE] = WAIT_FINALIZE,
	                                        [OP_FORK] = WAIT_OMP_IDLE,
	                                        [OP_TEAM_BARRIER] = WAIT_OMP_BARRIER};
	bool is_nonblocking = op.type >= OP_FIRST_COLLECTIVE && op.type <= OP_CREATION && op.step != index;
	return is_nonblocking ? WAIT_NONBLOCKING_COLLECTIVE : kinds[op.type];
}

/* Returns false if the op has nobody to wait for. */
static inline bool find_cause(struct search *search, struct completion completion, struct cause *cause)
{
	const struct analysis *analysis = search->analysis;
	const struct timeline *line = search->line;
	struct op op = line->ops[completion.op];
	struct link partner = line->links[completion.op];
	if (!op.takes || partner.to == TRACE_NONE)
		return false;
	const struct instance *instance = op.type >= OP_FIRST_COLLECTIVE ? group_instance(analysis, partner) : NULL;
	if (instance)
		partner = op.type == OP_SCAN ? group_prefix(analysis, partner, search->location) : instance->latest;
	if (partner.to == TRACE_NONE)
		return false;
	const struct timeline *other = &analysis->timelines[partner.to];
	bool is_latest = instance && op.type != OP_SCAN;
	uint32_t index = is_latest ? instance->latest_step : other->ops[partner.op].step;
	*cause = (struct cause){is_latest ? instance->latest_start : time_at(other, index),
	                        kind_of(op, completion.step), completion.op, partner.to, index};
	int64_t end = time_at(line, completion.step + 1);
	if (cause->time > end && op_must_follow(analysis, op))
		search->totals.violations++;
	if (instance && (cause->kind == WAIT_BARRIER || cause->kind == WAIT_NXN))
		add_time(search, cause->kind + 1, node_at(line, op.step), MAX(instance->earliest_end, cause->time), end,
		         TRACE_NONE);
	if (op.type == OP_RECEIVE && cause->time < search->latest_recent_send)
		find_wrong_order(search, cause->time);
	/* What came only after the call did not hold it up, unless it must have and the clocks are off. */
	bool may_pass = op.type == OP_SEND || op.type == OP_EPOCH || op.type == OP_CREATION;
	return partner.to != search->location && !(may_pass && cause->time >= end);
}

static void add_barrier_waits(struct search *search, uint32_t last, const struct cause *cause)
{
	const struct timeline *line = search->line;
	uint32_t first = line->ops[cause->op].step;
	for (uint32_t index = first; index <= last && time_at(line, index) < cause->time; index++)
		if (node_at(line, index) == node_at(line, first))
			add_wait(search, index, WAIT_OMP_BARRIER, cause);
}

static inline void add_call_waits(struct search *search, uint32_t index, uint32_t earliest, const struct cause *cause)
{
	const struct timeline *line = search->line;
	if (cause->kind == WAIT_OMP_BARRIER) {
		add_barrier_waits(search, index, cause);
		return;
	}
	bool is_test = line->outline->has_polls && traits_at(line, index).role == REGION_POLL;
	if (line->outline->has_polls && (cause->kind == WAIT_LATE_SENDER || cause->kind == WAIT_NONBLOCKING_COLLECTIVE))
		add_polls(search, index, earliest, cause);
	if (is_test && cause->kind == WAIT_LATE_RECEIVER)
		return;
	add_wait(search, index, is_test ? WAIT_POLLING : cause->kind, cause);
	int64_t begin = time_at(line, index);
	if (cause->kind == WAIT_LATE_SENDER && !is_test && cause->time > begin)
		remember_late_message(search, (struct late_message){cause->time, begin,
		                                                    MIN(cause->time, time_at(line, index + 1)),
		                                                    node_at(line, index), cause->location, 0});
}

/* Scalasca sees no late receiver in MPI_Sendrecv. */
static bool is_exchange(const struct timeline *line, uint32_t index, const struct cause *receiver,
                        const struct cause *sender)
{
	return sender->time >= 0 && line->ops[receiver->op].step == index;
}

/* With many ranks the partners' rows are far from the cache: first their ops are fetched, and then their steps. */
PREFETCHER prefetch_partners(const struct search *search, uint32_t completion)
{
	const struct timeline *line = search->line, *lines = search->analysis->timelines;
	if (completion + 2 * AHEAD >= line->completion_count)
		return;
	uint32_t far = line->completions[completion + 2 * AHEAD].op, near = line->completions[completion + AHEAD].op;
	if (line->ops[far].type <= OP_RECEIVE && line->links[far].to != TRACE_NONE)
		__builtin_prefetch(&lines[line->links[far].to].ops[line->links[far].op]);
	if (line->ops[near].type <= OP_RECEIVE && line->links[near].to != TRACE_NONE) {
		const struct timeline *other = &lines[line->links[near].to];
		steps_prefetch(&other->steps, other->ops[line->links[near].op].step);
	}
}

/* A call that completes several ops waits once, for the latest; for a receiver only if it waits for nothing else. */
static void find_in_completions(struct search *search)
{
	const struct timeline *line = search->line;
	for (uint32_t i = 0, earliest = 0; i < line->completion_count;) {
		uint32_t index = line->completions[i].step;
		struct cause cause, latest = {.time = -1}, receiver = {.time = -1};
		for (; i < line->completion_count && line->completions[i].step == index; i++) {
			prefetch_partners(search, i);
			if (!find_cause(search, line->completions[i], &cause))
				continue;
			struct cause *best = cause.kind == WAIT_LATE_RECEIVER ? &receiver : &latest;
			if (cause.time > best->time)
				*best = cause;
		}
		int64_t begin = time_at(line, index);
		bool receiver_counts =
		        receiver.time > begin && latest.time <= begin && !is_exchange(line, index, &receiver, &latest);
		if (receiver_counts || latest.time >= 0)
			add_call_waits(search, index, earliest, receiver_counts ? &receiver : &latest);
		earliest = index + 1;
	}
}

static void write_marks(const struct timeline *line, struct column *column, uint32_t location)
{
	uint32_t blocks = (line->step_count >> STEP_BLOCK_BITS) + 1;
	struct wait_marks *marks = store_touch(column_add(column, blocks * sizeof(*marks)), blocks * sizeof(*marks));
	for (const struct wait *wait = line->waits; wait < line->waits + line->wait_count; wait++)
		marks[wait->step >> STEP_BLOCK_BITS].steps |= 1ULL << wait->step % (1 << STEP_BLOCK_BITS);
	for (uint32_t block = 1; block < blocks; block++)
		marks[block].before = marks[block - 1].before + count_bits(marks[block - 1].steps);
	table_end(column, location);
}

static gboolean search_location(uint32_t location, unsigned worker, void *context, GError **error)
{
	(void)error;
	struct finding *finding = context;
	const struct analysis *analysis = finding->analysis;
	g_autoptr(GArray) sums = g_array_new(FALSE, TRUE, sizeof(struct sum));
	struct search search = {analysis,
	                        &analysis->timelines[location],
	                        location,
	                        stage_column(analysis, TABLE_WAITS, worker),
	                        .last_op = TRACE_NONE,
	                        .sums = sums,
	                        .totals = finding->totals[worker]};
	find_in_completions(&search);
	for (uint32_t op = 0; op < search.line->op_count; op++)
		search.totals.unfinished_requests += search.line->ops[op].type == OP_NONE;
	finding->totals[worker] = search.totals;
	index_map_clear(&search.sum_indexes);
	table_end(search.waits, location);

	struct column *tallies = stage_column(analysis, TABLE_WAIT_TALLIES, worker),
	              *extremes = stage_column(analysis, TABLE_EXTREMES, worker);
	for (guint i = 0; i < sums->len; i++) {
		const struct sum *sum = &g_array_index(sums, struct sum, i);
		COLUMN_ADD(tallies, struct tally, location, sum->longest.node, TALLY_WAIT + sum->longest.kind, 0,
		           sum->total);
		*(struct extreme *)column_add(extremes, sizeof(struct extreme)) = sum->longest;
	}
	struct timeline line = *search.line;
	line.waits = column_rows(search.waits);
	line.wait_count = COLUMN_COUNT(search.waits, struct wait);
	write_marks(&line, stage_column(analysis, TABLE_WAIT_MARKS, worker), location);
	survey_steps(analysis, location, &line, worker, tallies, extremes,
	             finding->longest_steps + (size_t)worker * analysis->paths->paths->len);
	table_end(tallies, location);
	table_end(extremes, location);
	return TRUE;
}

gboolean find_waits(struct analysis *analysis, GError **error)
{
	static const enum table_name tables[] = {TABLE_WAITS,    TABLE_WAIT_MARKS, TABLE_WAIT_TALLIES,
	                                         TABLE_EXTREMES, TABLE_ACTIVITIES, TABLE_CHECKPOINTS,
	                                         TABLES};
	g_autofree int64_t *longest_steps =
	        g_new0(int64_t, (size_t)analysis->crew->threads * analysis->paths->paths->len);
	struct finding finding = {.analysis = analysis, .longest_steps = longest_steps};
	struct crew_work work = {"finding wait states", analysis->trace->location_count, analysis->location_sizes,
	                         search_location, &finding};
	if (!stage_run(analysis, &work, tables, error))
		return FALSE;
	stage_add_totals(analysis, finding.totals);
	for (uint32_t location = 0; location < work.items; location++) {
		struct timeline *line = &analysis->timelines[location];
		line->waits = table_rows(analysis->tables[TABLE_WAITS], location, &line->wait_count);
		line->marks = table_rows(analysis->tables[TABLE_WAIT_MARKS], location, NULL);
		line->first_wait = analysis->wait_count;
		analysis->wait_count += line->wait_count;
		line->checkpoints = table_rows(analysis->tables[TABLE_CHECKPOINTS], location, NULL);
	}
	return TRUE;
}
