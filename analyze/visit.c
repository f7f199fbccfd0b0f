/* Hands each location's messages, waits and parts of the critical path to a visitor. */
#include "analyze/causes.h"

struct visit {
	const struct analysis *analysis;
	const struct segment *segments;
	const uint32_t *earliest_segments;
};

static int64_t time_ns(const struct analysis *analysis, const struct timeline *line, uint32_t index)
{
	return time_at(line, index) << analysis->unit_bits;
}

/* A send needs the end of its receive, which may come long after that op's start. */
static gboolean note_receive_ends(uint32_t location, unsigned worker, void *context, GError **error)
{
	(void)error;
	const struct analysis *analysis = context;
	struct column *column = stage_column(analysis, TABLE_DONE_STEPS, worker);
	timeline_add_done_steps(&analysis->timelines[location], column);
	table_end(column, location);
	return TRUE;
}

static void visit_message(const struct analysis *analysis, uint32_t location, uint32_t op, unsigned worker)
{
	const struct timeline *line = &analysis->timelines[location];
	struct link own = {location, op}, partner = line->links[op];
	if (partner.to == TRACE_NONE)
		return;
	bool is_send = line->ops[op].type == OP_SEND;
	struct link send = is_send ? own : partner, receive = is_send ? partner : own;
	const uint32_t *done_steps = table_rows(analysis->tables[TABLE_DONE_STEPS], receive.to, NULL);
	const struct envelope *envelope =
	        (const struct envelope *)table_rows(analysis->tables[TABLE_ENVELOPES], location, NULL) + op;
	struct detail_message message = {
	        start_of(analysis, send) << analysis->unit_bits,
	        time_ns(analysis, &analysis->timelines[receive.to], done_steps[receive.op] + 1),
	        partner.to,
	        envelope->comm,
	        envelope->tag,
	        envelope->bytes,
	        is_send,
	        (uint64_t)send.op * analysis->trace->location_count + send.to};
	const struct analysis_visitor *visitor = analysis->options->visitor;
	visitor->message(&message, worker, visitor->context);
}

/* A send comes as its call begins and a receive as its call ends. */
static void visit_messages(const struct analysis *analysis, uint32_t location, unsigned worker)
{
	const struct timeline *line = &analysis->timelines[location];
	for (uint32_t op = 0, done = 0; op < line->op_count || done < line->completion_count;) {
		bool starts = op < line->op_count &&
		              (done == line->completion_count || line->ops[op].step <= line->completions[done].step);
		uint32_t next = starts ? op++ : line->completions[done++].op;
		if (line->ops[next].type == (starts ? OP_SEND : OP_RECEIVE))
			visit_message(analysis, location, next, worker);
	}
}

static gboolean visit_location(uint32_t location, unsigned worker, void *context, GError **error)
{
	const struct visit *visit = context;
	const struct analysis *analysis = visit->analysis;
	const struct analysis_visitor *visitor = analysis->options->visitor;
	const struct timeline *line = &analysis->timelines[location];
	unsigned bits = analysis->unit_bits;
	if (visitor->begin)
		visitor->begin(location, worker, visitor->context);
	if (visitor->message)
		visit_messages(analysis, location, worker);
	for (uint32_t i = 0; visitor->wait && i < line->wait_count; i++) {
		const struct wait *wait = &line->waits[i];
		struct detail_wait detail = {time_ns(analysis, line, wait->step), (int64_t)wait->end << bits,
		                             wait->kind, wait->cause};
		if (detail.end_ns > detail.begin_ns)
			visitor->wait(&detail, worker, visitor->context);
	}
	for (uint32_t next = visit->earliest_segments[location]; visitor->critical && next;
	     next = visit->segments[next - 1].later)
		visitor->critical(visit->segments[next - 1].begin << bits, visit->segments[next - 1].end << bits,
		                  worker, visitor->context);
	return !visitor->end || visitor->end(location, worker, visitor->context, error);
}

gboolean visit_details(struct analysis *analysis, GError **error)
{
	static const enum table_name tables[] = {TABLE_DONE_STEPS, TABLES};
	uint32_t locations = analysis->trace->location_count;
	struct crew_work work = {"listing messages", locations, analysis->location_sizes, note_receive_ends, analysis};
	if (!stage_run(analysis, &work, tables, error))
		return FALSE;
	const struct segment *segments = table_rows(analysis->tables[TABLE_SEGMENTS], SOLO_CRITICAL_PATH, NULL);
	const uint32_t *earliest = table_rows(analysis->tables[TABLE_EARLIEST_SEGMENTS], SOLO_CRITICAL_PATH, NULL);
	struct visit visit = {analysis, segments, earliest};
	work = (struct crew_work){"listing messages", locations, analysis->location_sizes, visit_location, &visit};
	return crew_run(analysis->crew, &work, error);
}
