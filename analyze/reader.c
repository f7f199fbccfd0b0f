/* The first stage: each location's calls become steps, and a call tree with its profile. */
#include "analyze/reader.h"

#include "common/error.h"

#define PROGRESS_EVENTS (1U << 16)

static inline void charge(struct reader *reader)
{
	reader->tree.nodes[reader->node].time_ns += reader->now_ns - reader->since_ns;
	reader->since_ns = reader->now_ns;
}

static inline uint32_t outside_calls(const struct reader *reader)
{
	if (reader->is_off)
		return NODE_OFF;
	return reader->only_works_in_regions || (reader->outline.is_worker && !reader->teams->len) ? NODE_IDLE
	                                                                                           : NODE_ROOT;
}

static inline uint32_t current_node(const struct reader *reader)
{
	return reader->depth ? reader->stack[reader->depth - 1] : outside_calls(reader);
}

/* For the steps since `first`, which had to be named before their end was known. */
static void rename_steps(struct reader *reader, uint32_t first, uint32_t node)
{
	for (step *value = (step *)column_rows(reader->steps) + first; value <= reader_last_step(reader); value++)
		*value = *value >> NODE_BITS << NODE_BITS | node;
}

/* In a program that is not instrumented, the time between two calls is named after them. */
static inline void close_gap(struct reader *reader, uint32_t next_call)
{
	if (reader->node != NODE_ROOT || reader->teams->len)
		return;
	reader->node = call_tree_gap(&reader->tree, reader->last_call, next_call);
	uint32_t last = reader->step_count - 1;
	if (step_node(*reader_last_step(reader)) == NODE_ROOT)
		rename_steps(reader, G_UNLIKELY(reader->begins_team) ? MIN(last, reader->gap_step) : last,
		             reader->node);
}

/* As in Scalasca, starting a team is time of its region. */
static void begin_team_region(struct reader *reader, uint32_t node)
{
	reader->tree.nodes[node].begins_team = true;
	rename_steps(reader, reader->fork_step, node);
	reader->begins_team = false;
}

/* Reading the clock is a part of the work around it: it gets no step, and ends no gap. */
static void enter_clock(struct reader *reader, uint32_t node, uint64_t calls)
{
	reader->tree.nodes[node].counts[COUNT_CALLS] += reader->is_counted ? calls : 0;
	if (reader->clock_depth++)
		return;
	reader->clock_node = node;
	reader->clock_ns = reader->now_ns;
}

static void leave_clock(struct reader *reader)
{
	if (--reader->clock_depth)
		return;
	int64_t length_ns = reader->now_ns - MAX(reader->clock_ns, reader->since_ns);
	reader->tree.nodes[reader->clock_node].time_ns += length_ns;
	reader->since_ns += length_ns;
}

static inline void enter(struct reader *reader, const struct event *event)
{
	struct call_tree *tree = &reader->tree;
	uint32_t parent = reader->depth ? reader->node : NODE_ROOT;
	uint32_t node = event->call.context == TRACE_NONE
	                        ? call_tree_child(tree, parent, event->call.region, event->call.site)
	                        : call_tree_context(tree, event->call.context);
	if (G_UNLIKELY(tree->nodes[node].role == REGION_CLOCK || reader->clock_depth)) {
		enter_clock(reader, node, event->call.calls);
		return;
	}
	if (!reader->depth && (event->call.site != TRACE_NONE || tree->nodes[reader->last_call].site != TRACE_NONE ||
	                       event->call.context != TRACE_NONE))
		close_gap(reader, node);
	charge(reader);
	if (G_UNLIKELY(reader->begins_team))
		begin_team_region(reader, node);
	if (G_UNLIKELY(reader->depth == reader->stack_capacity)) {
		reader->stack_capacity = 2 * reader->stack_capacity + 64;
		reader->stack = g_renew(uint32_t, reader->stack, reader->stack_capacity);
	}
	reader->stack[reader->depth++] = reader->node = node;
	struct node *entered = &tree->nodes[node];
	entered->counts[COUNT_CALLS] += reader->is_counted ? event->call.calls : 0;
	if (reader->call_depth)
		return;
	reader_step(reader, node);
	if (entered->activity == ACTIVITY_MPI)
		reader->call_depth = reader->depth;
	if (entered->role)
		reader_enter_role(reader, entered->role);
}

static inline void leave(struct reader *reader)
{
	charge(reader);
	if (reader->depth == reader->call_depth)
		reader->call_depth = 0;
	enum region_role role = reader->tree.nodes[reader->node].role;
	reader->team_node = reader->tree.nodes[reader->node].begins_team ? reader->node : NODE_ROOT;
	if (role && !reader->call_depth)
		reader_leave_role(reader, role);
	if (!--reader->depth)
		reader->last_call = reader->node;
	reader->node = current_node(reader);
	if (!reader->call_depth)
		reader_step(reader, reader->is_off ? NODE_OFF : reader->node);
	reader->join_step = reader->step_count - 1;
}

static void switch_measurement(struct reader *reader, bool is_off)
{
	charge(reader);
	reader->outline.has_gaps = true;
	reader->is_off = is_off;
	reader->node = current_node(reader);
	reader->last_call = NODE_ROOT;
	if (!reader->call_depth)
		reader_step(reader, is_off ? NODE_OFF : reader->node);
}

/* A thread that joins a team from outside any call has been waiting for one. */
static void begin_team(struct reader *reader, const struct event *event)
{
	if (!reader->has_forked && !reader->depth && !reader->teams->len) {
		reader->outline.is_worker = reader->location->thread > 0;
		reader->node = NODE_IDLE;
		rename_steps(reader, reader->step_count - 1, NODE_IDLE);
		if (reader->outline.is_worker && reader->step_count == 2)
			*reader_last_step(reader) = reader_last_step(reader)[-1];
	}
	if (!reader->has_forked)
		charge(reader);
	reader_communicate(reader, event);
	if (!reader->has_forked) {
		reader_step(reader, reader->node = current_node(reader));
		reader->fork_step = reader->step_count - 1;
	}
	reader->has_forked = false;
	reader->begins_team = true;
}

static void end_team(struct reader *reader)
{
	charge(reader);
	g_array_set_size(reader->teams, reader->teams->len - (reader->teams->len > 0));
	reader->begins_team = false;
	reader->node = current_node(reader);
	if (!reader->call_depth && step_node(*reader_last_step(reader)) != reader->node)
		reader_step(reader, reader->node);
}

/* So is ending it. */
static void join_team(struct reader *reader)
{
	if (!reader->team_node || reader->call_depth)
		return;
	rename_steps(reader, reader->join_step, reader->team_node);
	reader->team_node = NODE_ROOT;
	reader_step(reader, reader->node);
}

static void fork_team(struct reader *reader)
{
	reader->gap_step = reader->step_count - 1;
	reader->fork_step = reader_split(reader);
	reader_pin(reader);
	reader->has_forked = true;
}

/* A thread other than the main one is there from the start, to wait for its first team. */
static void begin(struct reader *reader, int64_t time_ns)
{
	reader->has_begun = true;
	reader->outline.first_ns = time_ns;
	reader->since_ns = reader->now_ns;
	reader->node = outside_calls(reader);
	int64_t time =
	        (reader->location->thread ? reader->analysis->from_ns : reader->now_ns) >> reader->analysis->unit_bits;
	*reader_last_step(reader) = (step)time << NODE_BITS | NODE_IDLE;
	reader_step(reader, reader->node);
}

static inline void take_event(struct reader *reader, const struct event *event)
{
	switch (event->kind) {
	case EVENT_ENTER:
		enter(reader, event);
		break;
	case EVENT_LEAVE:
		if (G_UNLIKELY(reader->clock_depth))
			leave_clock(reader);
		else
			leave(reader);
		break;
	case EVENT_SAMPLE:
		if (reader->is_counted)
			COLUMN_ADD(reader->samples, struct sample, reader_pin(reader), event->call.context);
		break;
	case EVENT_FORK:
		fork_team(reader);
		break;
	case EVENT_JOIN:
		join_team(reader);
		break;
	case EVENT_TEAM_BEGIN:
		begin_team(reader, event);
		break;
	case EVENT_TEAM_END:
		end_team(reader);
		break;
	case EVENT_MEASUREMENT_OFF:
	case EVENT_MEASUREMENT_ON:
		switch_measurement(reader, event->kind == EVENT_MEASUREMENT_OFF);
		break;
	case EVENT_PROGRAM_BEGIN:
		reader->program = event->program;
		break;
	default:
		reader_communicate(reader, event);
	}
}

static void take_events(const struct event *events, size_t count, void *context)
{
	struct reader *reader = context;
	int64_t from_ns = reader->analysis->from_ns, to_ns = reader->analysis->to_ns;
	if (reader->step_count > MOST_STEPS || reader->op_count > MOST_STEPS / 2)
		return;
	for (const struct event *event = events; event < events + count; event++) {
		reader->now_ns = CLAMP(event->time_ns, from_ns, to_ns);
		reader->is_counted = reader->now_ns == event->time_ns;
		if (G_UNLIKELY(!reader->has_begun))
			begin(reader, event->time_ns);
		take_event(reader, event);
	}
	reader->outline.last_ns = events[count - 1].time_ns;
	if ((reader->unreported += count) >= PROGRESS_EVENTS) {
		crew_advance(reader->unreported);
		reader->unreported = 0;
	}
}

static void finish_tree(struct reader *reader)
{
	if (!reader->depth && reader->last_call != NODE_ROOT)
		close_gap(reader, NODE_ROOT);
	charge(reader);
	reader_pin(reader);
	reader_step(reader, NODE_ROOT);
	struct node *nodes = reader->tree.nodes;
	for (uint32_t i = 1; i < reader->tree.count; i++) {
		nodes[i].is_in_team = nodes[i].begins_team || nodes[nodes[i].parent].is_in_team;
		reader->outline.has_teams |= nodes[i].begins_team;
		reader->outline.calls_mpi |= nodes[i].activity == ACTIVITY_MPI;
	}
	reader->outline.lost_nodes = reader->tree.lost;
}

static void write_sums(const struct reader *reader, uint32_t location, unsigned worker)
{
	const struct analysis *analysis = reader->analysis;
	struct column *tallies = stage_column(analysis, TABLE_READ_TALLIES, worker);
	index_map_foreach (&reader->sizes, slot)
		COLUMN_ADD(tallies, struct tally, location, index_slot_key(slot) >> 32, TALLY_MESSAGE_SIZE,
		           (uint32_t)index_slot_key(slot), slot->value);
	struct index_map sampled = {0};
	const struct sample *samples = column_rows(reader->samples);
	const step *steps = column_rows(reader->steps);
	for (size_t i = 0; i < COLUMN_COUNT(reader->samples, struct sample); i++)
		++*index_map_at(&sampled, (uint64_t)step_node(steps[samples[i].step]) << 32 | samples[i].context);
	index_map_foreach (&sampled, slot)
		COLUMN_ADD(tallies, struct tally, location, index_slot_key(slot) >> 32, TALLY_SAMPLES,
		           (uint32_t)index_slot_key(slot), slot->value);
	index_map_clear(&sampled);
	for (uint32_t node = 0; node < reader->tree.count; node++)
		for (enum count count = COUNT_SENT; count < COUNTS; count++)
			if (reader->tree.nodes[node].counts[count])
				COLUMN_ADD(tallies, struct tally, location, node, TALLY_BYTES, count,
				           (int64_t)reader->tree.nodes[node].counts[count]);
	table_end(tallies, location);

	struct column *traffic = stage_column(analysis, TABLE_TRAFFIC, worker);
	for (guint i = 0; i < reader->traffic->len; i++)
		*(struct traffic *)column_add(traffic, sizeof(struct traffic)) =
		        g_array_index(reader->traffic, struct traffic, i);
	table_end(traffic, location);
}

/* The sums take the place of the nodes. */
static void write_nodes(const struct reader *reader, uint32_t location, unsigned worker)
{
	const struct call_tree *tree = &reader->tree;
	struct column *trait_column = stage_column(reader->analysis, TABLE_NODE_TRAITS, worker),
	              *place_column = stage_column(reader->analysis, TABLE_NODE_PLACES, worker);
	struct node_traits *traits = column_add(trait_column, tree->count * sizeof(*traits));
	struct node_place *places = column_add(place_column, tree->count * sizeof(*places));
	for (uint32_t i = 0; i < tree->count; i++) {
		const struct node *node = &tree->nodes[i];
		struct node_sums sums = {node->time_ns, node->counts[COUNT_CALLS]};
		traits[i] = (struct node_traits){node->activity, node->role, node->is_in_team};
		places[i] = (struct node_place){node->parent, node->begins_team, node->region, node->site,
		                                node->previous_site};
		memcpy((char *)tree->nodes + i * sizeof(sums), &sums, sizeof(sums));
	}
	column_cut(tree->column, tree->count * sizeof(struct node_sums));
	table_end(trait_column, location);
	table_end(place_column, location);
}

static void write_outline(struct reader *reader, uint32_t location, unsigned worker)
{
	const struct analysis *analysis = reader->analysis;
	struct column *blocks = stage_column(analysis, TABLE_STEP_BLOCKS, worker);
	reader->outline.steps = steps_pack(reader->steps, reader->tree.count, blocks);
	table_end(blocks, location);

	struct column *outline = stage_column(analysis, TABLE_OUTLINES, worker);
	*(struct outline *)column_add(outline, sizeof(struct outline)) = reader->outline;
	size_t bytes = strlen(reader->program) + 1;
	memcpy(column_add(outline, bytes), reader->program, bytes);
	table_end(outline, location);
}

static void reader_finish(struct reader *reader, uint32_t location, unsigned worker)
{
	finish_tree(reader);
	write_sums(reader, location, worker);
	write_nodes(reader, location, worker);
	write_outline(reader, location, worker);
	struct column *columns[] = {reader->tree.column, reader->steps,     reader->samples,    reader->ops,
	                            reader->addresses,   reader->envelopes, reader->completions};
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		if (columns[i])
			table_end(columns[i], location);
	call_tree_clear(&reader->tree);
	index_map_clear(&reader->requests);
	index_map_clear(&reader->sizes);
	index_map_clear(&reader->peers);
	g_array_unref(reader->teams);
	g_array_unref(reader->open_barriers);
	g_array_unref(reader->traffic);
	g_free(reader->stack);
}

struct readers {
	const struct analysis *analysis;
	uint32_t last_node_counts[CREW_MOST_THREADS]; /* locations tend to be alike */
};

static gboolean read_location(uint32_t location, unsigned worker, void *context, GError **error)
{
	struct readers *readers = context;
	const struct analysis *analysis = readers->analysis;
	struct reader reader = {
	        .analysis = analysis,
	        .trace = analysis->trace,
	        .location = &analysis->trace->locations[location],
	        .outline = {.init_end = -1, .finalize_begin = -1},
	        .program = "",
	        .steps = stage_column(analysis, TABLE_STEPS, worker),
	        .samples = stage_column(analysis, TABLE_SAMPLES, worker),
	        .ops = stage_column(analysis, TABLE_OPS, worker),
	        .addresses = stage_column(analysis, TABLE_ADDRESSES, worker),
	        .envelopes = analysis->options->visitor ? stage_column(analysis, TABLE_ENVELOPES, worker) : NULL,
	        .completions = stage_column(analysis, TABLE_COMPLETIONS, worker),
	        .step_count = 1,
	        .collective_step = TRACE_NONE,
	        .teams = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	        .open_barriers = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	        .traffic = g_array_new(FALSE, TRUE, sizeof(struct traffic))};
	/* An instrumented thread has a region for its function. Outside any it is a library's, and sleeps. */
	reader.only_works_in_regions =
	        reader.location->kind != LOCATION_THREAD ||
	        (reader.location->thread && !reader.trace->site_count && !reader.trace->context_count);
	column_add(reader.steps, sizeof(step));
	call_tree_init(&reader.tree, analysis->trace, stage_column(analysis, TABLE_NODE_SUMS, worker),
	               readers->last_node_counts[worker]);
	gboolean ok = trace_read(analysis->trace, location, take_events, &reader, &reader.outline.flaws, error);
	if (ok && (reader.step_count > MOST_STEPS || reader.op_count > MOST_STEPS / 2))
		ok = fail(error,
		          "rank %u has over 2 billion calls on one thread, which is more than strail can analyse",
		          reader.location->rank);
	reader_finish(&reader, location, worker);
	readers->last_node_counts[worker] = reader.tree.count;
	return ok;
}

static void point_at_rows(struct analysis *analysis, uint32_t location)
{
	struct timeline *line = &analysis->timelines[location];
	struct table *const *tables = analysis->tables;
	*line = (struct timeline){.first_node = analysis->node_count, .first_op = analysis->op_count};
	line->outline = table_rows(tables[TABLE_OUTLINES], location, NULL);
	line->steps = steps_open(line->outline->steps, table_rows(tables[TABLE_STEPS], location, NULL),
	                         table_rows(tables[TABLE_STEP_BLOCKS], location, NULL));
	line->step_count = line->outline->steps.count;
	line->traits = table_rows(tables[TABLE_NODE_TRAITS], location, NULL);
	line->sums = table_rows(tables[TABLE_NODE_SUMS], location, &line->node_count);
	line->samples = table_rows(tables[TABLE_SAMPLES], location, &line->sample_count);
	line->ops = table_rows(tables[TABLE_OPS], location, &line->op_count);
	line->completions = table_rows(tables[TABLE_COMPLETIONS], location, &line->completion_count);
	analysis->node_count += line->node_count;
	analysis->op_count += line->op_count;
	analysis->has_gaps |= line->outline->has_gaps;
	analysis->location_sizes[location] = line->step_count;
	analysis->process_sizes[analysis->trace->locations[location].rank] += line->op_count;
}

/* From the first rank to leave MPI_Init to the last that enters MPI_Finalize, or else from and to the outermost event.
 */
static void find_measured_part(struct analysis *analysis)
{
	int64_t init_end = INT64_MAX, first = INT64_MAX;
	analysis->end = 0;
	for (uint32_t rank = 0; rank < analysis->trace->process_count; rank++) {
		const struct timeline *line = &analysis->timelines[analysis->trace->processes[rank].first_location];
		const struct outline *outline = line->outline;
		if (!outline->flaws.events)
			continue;
		first = MIN(first, time_at(line, 0));
		init_end = MIN(init_end, outline->init_end < 0 ? INT64_MAX : outline->init_end);
		analysis->end = MAX(analysis->end, timeline_measured_end(line));
	}
	analysis->begin = MIN(init_end < INT64_MAX ? init_end : first, analysis->end);
}

gboolean read_timelines(struct analysis *analysis, GError **error)
{
	static const enum table_name tables[] = {
	        TABLE_OUTLINES,    TABLE_STEPS,   TABLE_STEP_BLOCKS,  TABLE_NODE_SUMS, TABLE_NODE_PLACES,
	        TABLE_NODE_TRAITS, TABLE_SAMPLES, TABLE_OPS,          TABLE_ADDRESSES, TABLE_ENVELOPES,
	        TABLE_COMPLETIONS, TABLE_TRAFFIC, TABLE_READ_TALLIES, TABLES};
	const struct trace *trace = analysis->trace;
	if (MAX(trace->region_count, trace->site_count) > MOST_CODE_IDS)
		return fail(error, "%s has over %u regions or source lines, which is more than strail can analyse",
		            trace->path, MOST_CODE_IDS);
	for (uint32_t location = 0; location < trace->location_count; location++)
		analysis->location_sizes[location] = trace->locations[location].size;
	struct crew_work work = {"reading events", trace->location_count, analysis->location_sizes, read_location,
	                         &(struct readers){.analysis = analysis}};
	if (!stage_run(analysis, &work, tables, error))
		return FALSE;
	for (uint32_t location = 0; location < trace->location_count; location++)
		point_at_rows(analysis, location);
	find_measured_part(analysis);
	return TRUE;
}
