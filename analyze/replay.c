/*
 * Plays the run again in the order of its dependencies. On an ideal network MPI takes no time of its own; to repair
 * clocks, everything takes the time that it took, and a clock jumps where a call would end before its partner starts.
 */
#include "analyze/causes.h"
#include "analyze/channels.h"
#include "analyze/clock_jumps.h"

/* A location yields after this many ops, so that those that follow it find its rows still in the cache. */
#define TURN_OPS 1024
#define STEP_LINES_AHEAD 4

struct player {
	struct timeline line;
	const bool *takes_time; /* by node, on the ideal network */
	int64_t *starts;        /* of its ops, as replayed */
	uint32_t op, completion, step;
	int64_t clock;
	struct link awaited; /* the op that it cannot go on without */
	uint32_t next;       /* in the list of those that are ready, or that wait for the same instance */
	bool is_blocked, is_forced, has_teams;
	GArray *jumps;
};

/* All zero before its first op. */
struct gathering {
	int64_t latest;
	uint32_t givers;
	uint32_t first_waiting; /* plus one */
};

struct replay {
	const struct analysis *analysis;
	bool repairs;
	struct player *players;
	struct gathering *gatherings;
	uint32_t first_ready, last_ready;
};

static inline void make_ready(struct replay *replay, uint32_t location)
{
	struct player *player = &replay->players[location];
	player->is_blocked = false;
	player->awaited.to = player->next = TRACE_NONE;
	*(replay->first_ready == TRACE_NONE ? &replay->first_ready : &replay->players[replay->last_ready].next) =
	        location;
	replay->last_ready = location;
}

static inline int64_t repaired_time(const struct replay *replay, const struct player *player, uint32_t index)
{
	int64_t time_ns = time_at(&player->line, index) << replay->analysis->unit_bits;
	const GArray *jumps = player->jumps;
	return time_ns +
	       (jumps ? jump_remainder(&g_array_index(jumps, struct clock_jump, jumps->len - 1), time_ns) : 0);
}

static inline void advance_ideally(const struct replay *replay, struct player *player, uint32_t end)
{
	if (player->step >= end)
		return;
	const int64_t from = replay->analysis->begin, to = replay->analysis->end;
	struct step_walk walk = step_walk_from(&player->line.steps, player->step);
	int64_t clock = player->clock, time = time_at(&player->line, player->step), before = CLAMP(time, from, to);
	for (uint32_t index = player->step; index < end; index++) {
		struct stretch next = step_walk_next(&walk);
		time += next.length;
		int64_t after = CLAMP(time, from, to);
		clock += player->takes_time[next.node] * (after - before);
		before = after;
	}
	player->clock = clock;
	player->step = end;
}

static inline bool is_skipped_team_op(const struct replay *replay, const struct player *player, struct op op)
{
	return (op.type == OP_FORK || op.type == OP_TEAM_BARRIER) && !player->has_teams && !replay->repairs;
}

static inline bool takes_part(const struct replay *replay, const struct player *player, struct op op)
{
	if (replay->repairs)
		return op_must_follow(replay->analysis, op);
	return !is_skipped_team_op(replay, player, op) && op.type != OP_LOCK && op.type != OP_WINDOW_LOCK &&
	       op.type != OP_SCAN;
}

static inline struct gathering *gathering_of(const struct replay *replay, struct link link)
{
	return &replay->gatherings[group_at(replay->analysis, link.to)->first_instance + link.op];
}

static inline void start_op(struct replay *replay, uint32_t location, struct player *player)
{
	uint32_t index = player->op++;
	struct op op = player->line.ops[index];
	struct link link = player->line.links[index];
	if (is_skipped_team_op(replay, player, op))
		return;
	if (replay->repairs)
		player->step = op.step;
	else
		advance_ideally(replay, player, op.step);
	int64_t time = player->starts[index] = replay->repairs ? repaired_time(replay, player, op.step) : player->clock;
	if (!op.gives || link.to == TRACE_NONE)
		return;
	if (op.type < OP_FIRST_COLLECTIVE) {
		const struct player *partner = &replay->players[link.to];
		if (partner->awaited.to == location && partner->awaited.op == index)
			make_ready(replay, link.to);
		return;
	}
	struct gathering *gathering = gathering_of(replay, link);
	gathering->latest = MAX(gathering->latest, time);
	if (++gathering->givers != group_instance(replay->analysis, link)->givers)
		return;
	for (uint32_t waiting = gathering->first_waiting - 1, next; waiting != TRACE_NONE; waiting = next) {
		next = replay->players[waiting].next;
		make_ready(replay, waiting);
	}
	gathering->first_waiting = 0;
}

/* The jump builds up from the location's last op on, so that no start that others have seen moves. */
static void jump_to(const struct replay *replay, struct player *player, uint32_t index, int64_t time_ns)
{
	unsigned bits = replay->analysis->unit_bits;
	if (repaired_time(replay, player, index + 1) >= time_ns)
		return;
	int64_t at_ns = time_at(&player->line, index + 1) << bits;
	struct clock_jump jump = {MIN(((time_at(&player->line, player->step) + 1) << bits) - 1, at_ns), at_ns,
	                          time_ns - at_ns + (2LL << bits)};
	if (!player->jumps)
		player->jumps = g_array_new(FALSE, FALSE, sizeof(jump));
	struct clock_jump *last =
	        player->jumps->len ? &g_array_index(player->jumps, struct clock_jump, player->jumps->len - 1) : NULL;
	if (last && last->at_ns == at_ns) {
		last->shift_ns = jump.shift_ns;
		return;
	}
	jump.ramp_ns = last ? MAX(jump.ramp_ns, last->at_ns) : jump.ramp_ns;
	g_array_append_val(player->jumps, jump);
}

/* Whether the op waits for its partner here. Where it need not, the trace has to show that it could have. */
static inline bool depends(const struct replay *replay, const struct player *player, struct completion done,
                           struct link partner)
{
	struct op op = player->line.ops[done.op];
	if (partner.to == TRACE_NONE || (op.type == OP_SEND && !op.is_strict))
		return false;
	return op_must_follow(replay->analysis, op) ||
	       start_of(replay->analysis, partner) <= time_at(&player->line, done.step + 1);
}

/* Returns false if the player has to wait. */
static inline bool complete_op(struct replay *replay, uint32_t location, struct player *player)
{
	struct completion done = player->line.completions[player->completion];
	struct op op = player->line.ops[done.op];
	struct link link = player->line.links[done.op];
	if (!op.takes || link.to == TRACE_NONE || player->is_forced || !takes_part(replay, player, op))
		return true;
	const struct instance *instance =
	        op.type >= OP_FIRST_COLLECTIVE ? group_instance(replay->analysis, link) : NULL;
	if (!depends(replay, player, done, instance ? instance->latest : link))
		return true;
	struct gathering *gathering = instance ? gathering_of(replay, link) : NULL;
	if (gathering && gathering->givers < instance->givers) {
		player->next = gathering->first_waiting - 1;
		gathering->first_waiting = location + 1;
		return false;
	}
	if (!gathering && replay->players[link.to].op <= link.op) {
		player->awaited = link;
		return false;
	}
	int64_t time = gathering ? gathering->latest : replay->players[link.to].starts[link.op];
	if (replay->repairs) {
		jump_to(replay, player, done.step, time);
	} else {
		advance_ideally(replay, player, done.step);
		player->clock = MAX(player->clock, time);
	}
	return true;
}

/* A call that the end of the run cut short was not waiting for the network. */
static int64_t stuck_time(const struct analysis *analysis, const struct timeline *line)
{
	if (line->outline->finalize_begin >= 0)
		return 0;
	uint32_t last = line->step_count - 1, index = step_at_time(line, time_at(line, last) - 1);
	if (index == last || traits_at(line, index).activity != ACTIVITY_MPI)
		return 0;
	return time_at(line, last) - MAX(time_at(line, index), MIN(analysis->begin, time_at(line, last)));
}

static void finish(const struct replay *replay, struct player *player)
{
	if (replay->repairs)
		return;
	advance_ideally(replay, player, player->line.step_count - 1);
	player->clock += stuck_time(replay->analysis, &player->line);
}

/* With many ranks, a player's rows have left the cache by its next turn. */
PREFETCHER prefetch_next(const struct replay *replay)
{
	if (replay->first_ready == TRACE_NONE)
		return;
	const struct player *next = &replay->players[replay->first_ready];
	if (next->next != TRACE_NONE)
		for (size_t at = 0; at < sizeof(*next); at += CACHE_LINE_BYTES)
			__builtin_prefetch((const char *)&replay->players[next->next] + at);
	if (!next->line.links)
		return;
	const void *rows[] = {
	        steps_address(&next->line.steps, next->step), next->line.ops + next->op, next->line.links + next->op,
	        next->line.completions + next->completion,    next->starts + next->op,   next->takes_time};
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		__builtin_prefetch(rows[i]);
		__builtin_prefetch((const char *)rows[i] + CACHE_LINE_BYTES);
	}
	for (size_t line = 2; line < STEP_LINES_AHEAD; line++)
		__builtin_prefetch((const char *)rows[0] + line * CACHE_LINE_BYTES);
	steps_prefetch(&next->line.steps, next->step);
}

static void play(struct replay *replay, uint32_t location)
{
	struct player *player = &replay->players[location];
	const struct timeline *line = &player->line;
	for (unsigned turn = 0; turn < TURN_OPS; turn++) {
		bool has_completion = player->completion < line->completion_count;
		if (player->op < line->op_count &&
		    (!has_completion || line->ops[player->op].step <= line->completions[player->completion].step)) {
			start_op(replay, location, player);
			continue;
		}
		if (!has_completion)
			finish(replay, player);
		if (!has_completion || (player->is_blocked = !complete_op(replay, location, player)))
			return;
		player->completion++;
		player->is_forced = false;
	}
	make_ready(replay, location);
}

/* Only a trace whose ops are mismatched has a cycle. Those that wait for the same instance all go on without it. */
static void force(struct replay *replay, uint32_t location)
{
	struct player *player = &replay->players[location];
	if (player->awaited.to != TRACE_NONE) {
		player->is_forced = true;
		make_ready(replay, location);
		return;
	}
	struct gathering *gathering =
	        gathering_of(replay, player->line.links[player->line.completions[player->completion].op]);
	for (uint32_t waiting = gathering->first_waiting - 1, next; waiting != TRACE_NONE; waiting = next) {
		next = replay->players[waiting].next;
		replay->players[waiting].is_forced = true;
		make_ready(replay, waiting);
	}
	gathering->first_waiting = 0;
}

static bool workers_call_mpi(const struct analysis *analysis, const struct trace_process *process)
{
	for (uint32_t thread = 1; thread < process->location_count; thread++) {
		const struct outline *outline = analysis->timelines[process->first_location + thread].outline;
		if (outline->is_worker && outline->calls_mpi)
			return true;
	}
	return false;
}

/* Teams are only replayed where workers call MPI. Elsewhere a team's whole time is its main thread's. */
static const bool *note_timed_nodes(const struct timeline *line, bool has_teams, bool *takes_time)
{
	for (uint32_t i = 0; i < line->node_count; i++) {
		const struct node_traits *node = &line->traits[i];
		bool waits_for_team = node->role == REGION_TEAM_BARRIER ||
		                      (node->activity == ACTIVITY_IDLE && line->outline->is_worker);
		takes_time[i] = node->activity != ACTIVITY_MPI && !(has_teams && waits_for_team);
	}
	return takes_time;
}

static int64_t *add_room(const struct analysis *analysis, struct column *scratch)
{
	return column_add(scratch,
	                  analysis->op_count * sizeof(int64_t) + analysis->instance_count * sizeof(struct gathering));
}

static GArray *jumps_from(int64_t offset_ns)
{
	return offset_ns ? g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(struct clock_jump)),
	                                       &(struct clock_jump){.shift_ns = offset_ns}, 1)
	                 : NULL;
}

/* Ends when a whole round finds nobody blocked. */
static void play_all(struct replay *replay)
{
	uint32_t locations = replay->analysis->trace->location_count;
	for (uint32_t next_forced = 0, idle = 0; idle < locations; next_forced = (next_forced + 1) % locations) {
		for (uint32_t location; (location = replay->first_ready) != TRACE_NONE; idle = 0) {
			replay->first_ready = replay->players[location].next;
			prefetch_next(replay);
			play(replay, location);
		}
		if (replay->players[next_forced].is_blocked)
			force(replay, next_forced);
		else
			idle++;
	}
}

/* Returns the players at their ends. It repairs clocks if there are `offsets_ns`, one for each rank's start. */
static struct player *replay_all(const struct analysis *analysis, const int64_t *offsets_ns, int64_t *starts)
{
	const struct trace *trace = analysis->trace;
	bool repairs = offsets_ns;
	struct replay replay = {.analysis = analysis,
	                        .repairs = repairs,
	                        .players = g_new0(struct player, trace->location_count),
	                        .gatherings = (void *)(starts + analysis->op_count),
	                        .first_ready = TRACE_NONE};
	g_autofree bool *takes_time = g_new(bool, analysis->node_count);
	for (const struct trace_process *process = trace->processes; process < trace->processes + trace->process_count;
	     process++) {
		bool has_teams = workers_call_mpi(analysis, process);
		for (uint32_t location = process->first_location;
		     location < process->first_location + process->location_count; location++) {
			const struct timeline *line = &analysis->timelines[location];
			replay.players[location] =
			        (struct player){*line, note_timed_nodes(line, has_teams, takes_time + line->first_node),
			                        starts, .awaited.to = TRACE_NONE, .has_teams = has_teams};
			if (repairs)
				replay.players[location].jumps = jumps_from(offsets_ns[process - trace->processes]);
			/* The room for the starts of those that do not play stays untouched, and takes no memory. */
			if (!repairs && !has_teams && line->outline->is_worker)
				continue;
			make_ready(&replay, location);
			starts += line->op_count;
		}
	}
	play_all(&replay);
	return replay.players;
}

int64_t replay_ideally(const struct analysis *analysis, struct column *scratch)
{
	g_autofree struct player *players = replay_all(analysis, NULL, add_room(analysis, scratch));
	int64_t length = 0;
	for (uint32_t rank = 0; rank < analysis->trace->process_count; rank++)
		length = MAX(length, players[analysis->trace->processes[rank].first_location].clock);
	return length;
}

static GArray **find_jumps_from(const struct analysis *analysis, const int64_t *offsets_ns, int64_t *room)
{
	memset(room + analysis->op_count, 0, analysis->instance_count * sizeof(struct gathering));
	g_autofree struct player *players = replay_all(analysis, offsets_ns, room);
	GArray **jumps = g_new(GArray *, analysis->trace->location_count);
	for (uint32_t location = 0; location < analysis->trace->location_count; location++)
		jumps[location] = players[location].jumps;
	return jumps;
}

/* A jump stretches the call that it falls in, so a clock that is off from the start is better moved from there. */
static GArray **find_smallest_jumps(const struct analysis *analysis, int64_t *room)
{
	const struct trace *trace = analysis->trace;
	g_autofree int64_t *offsets_ns = g_new0(int64_t, trace->process_count);
	GArray **plain = find_jumps_from(analysis, offsets_ns, room);
	if (!jumps_find_offsets(trace, plain, offsets_ns))
		return plain;
	return jumps_keep_smaller(trace, plain, find_jumps_from(analysis, offsets_ns, room));
}

static gboolean find_jumps(uint32_t item, unsigned worker, void *context, GError **error)
{
	(void)item, (void)error;
	const struct analysis *analysis = context;
	g_autofree GArray **found =
	        find_smallest_jumps(analysis, add_room(analysis, stage_column(analysis, TABLE_SCRATCH, worker)));
	for (uint32_t location = 0; location < analysis->trace->location_count; location++) {
		g_autoptr(GArray) jumps = found[location];
		if (!jumps)
			continue;
		struct column *column = stage_column(analysis, TABLE_JUMPS, worker);
		memcpy(column_add(column, jumps->len * sizeof(struct clock_jump)), jumps->data,
		       jumps->len * sizeof(struct clock_jump));
		table_end(column, location);
	}
	return TRUE;
}

gboolean repair_clocks(struct analysis *analysis, GError **error)
{
	stage_make(analysis, TABLE_SCRATCH, 0);
	stage_make(analysis, TABLE_JUMPS, analysis->trace->location_count);
	struct crew_work work = {"repairing clocks", 1, NULL, find_jumps, analysis};
	store_expect_streams(analysis->store, analysis->trace->location_count);
	if (!crew_run(analysis->crew, &work, error) || !table_publish(analysis->tables[TABLE_JUMPS], error))
		return FALSE;
	store_expect_streams(analysis->store, 0);
	for (uint32_t location = 0, count; location < analysis->trace->location_count; location++) {
		const struct clock_jump *jumps = table_rows(analysis->tables[TABLE_JUMPS], location, &count);
		if (count)
			trace_set_jumps(analysis->trace, location, jumps, count);
	}
	return TRUE;
}
