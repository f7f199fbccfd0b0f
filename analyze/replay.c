/*
 * Plays the run again in the order of its dependencies. On an ideal network MPI takes no time of its own; to repair
 * clocks, everything takes the time that it took, and a clock jumps where a call would end before its partner starts.
 */
#include "analyze/causes.h"
#include "analyze/channels.h"
#include "analyze/clock_jumps.h"
#include "analyze/cues.h"

#define CUE_LINES_AHEAD 3

struct player {
	const struct cue *cue, *end; /* of those that are read */
	int64_t *starts;             /* of its ops, as replayed */
	int64_t shift;               /* from a cue's time to the ideal one; in the end, that itself */
	int64_t last_start;          /* as recorded */
	GArray *jumps;
	struct link awaited; /* the op that it cannot go on without */
	uint32_t started;    /* the ops before this one that give have their starts */
	uint32_t next;       /* in the list of those that are ready, or that wait for the same instance */
	bool is_blocked;
};

/* What a player needs only when it has run out of cues. */
struct prompter {
	struct cue_reader reader;
	struct cue *cues;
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
	struct prompter *prompters;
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

static inline int64_t repaired_time(const struct replay *replay, const struct player *player, int64_t at)
{
	int64_t time_ns = at << replay->analysis->unit_bits;
	const GArray *jumps = player->jumps;
	return time_ns +
	       (jumps ? jump_remainder(&g_array_index(jumps, struct clock_jump, jumps->len - 1), time_ns) : 0);
}

static inline struct gathering *gathering_of(const struct replay *replay, struct link link)
{
	return &replay->gatherings[group_at(replay->analysis, link.to)->first_instance + link.op];
}

/* Returns its time as replayed. */
static inline int64_t start(const struct replay *replay, struct player *player, struct cue cue)
{
	player->last_start = cue.at;
	return replay->repairs ? repaired_time(replay, player, cue.at) : cue.at + player->shift;
}

static inline void give(struct replay *replay, uint32_t location, struct player *player, struct cue cue)
{
	player->starts[cue.link.op] = start(replay, player, cue);
	player->started = cue.link.op + 1;
	if (cue.link.to == TRACE_NONE)
		return;
	const struct player *partner = &replay->players[cue.link.to];
	if (partner->awaited.to == location && partner->awaited.op == cue.link.op)
		make_ready(replay, cue.link.to);
}

static inline void give_to_all(struct replay *replay, struct player *player, struct cue cue)
{
	struct gathering *gathering = gathering_of(replay, cue.link);
	int64_t time = start(replay, player, cue);
	gathering->latest = MAX(gathering->latest, time);
	if (++gathering->givers != group_instance(replay->analysis, cue.link)->givers)
		return;
	for (uint32_t waiting = gathering->first_waiting - 1, next; waiting != TRACE_NONE; waiting = next) {
		next = replay->players[waiting].next;
		make_ready(replay, waiting);
	}
	gathering->first_waiting = 0;
}

/* The jump builds up from the location's last op on, so that no start that others have seen moves. */
static void jump_to(const struct replay *replay, struct player *player, int64_t at, int64_t time_ns)
{
	unsigned bits = replay->analysis->unit_bits;
	if (repaired_time(replay, player, at) >= time_ns)
		return;
	int64_t at_ns = at << bits;
	struct clock_jump jump = {MIN(((player->last_start + 1) << bits) - 1, at_ns), at_ns,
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

static inline void wait_until(const struct replay *replay, struct player *player, struct cue cue, int64_t time)
{
	if (replay->repairs)
		jump_to(replay, player, cue.at, time);
	else
		player->shift = MAX(player->shift, time - cue.at);
}

/* These two return false if the player is blocked. */
static inline bool take(const struct replay *replay, struct player *player, struct cue cue)
{
	const struct player *partner = &replay->players[cue.link.to];
	if (partner->started <= cue.link.op) {
		player->awaited = cue.link;
		return false;
	}
	wait_until(replay, player, cue, partner->starts[cue.link.op]);
	return true;
}

static inline bool take_from_all(const struct replay *replay, uint32_t location, struct player *player, struct cue cue)
{
	struct gathering *gathering = gathering_of(replay, cue.link);
	if (gathering->givers < group_instance(replay->analysis, cue.link)->givers) {
		player->next = gathering->first_waiting - 1;
		gathering->first_waiting = location + 1;
		return false;
	}
	wait_until(replay, player, cue, gathering->latest);
	return true;
}

/* With many ranks, a player's cues have left the cache by its next turn. */
PREFETCHER prefetch_next(const struct replay *replay)
{
	if (replay->first_ready == TRACE_NONE)
		return;
	const struct player *next = &replay->players[replay->first_ready];
	if (next->next != TRACE_NONE)
		__builtin_prefetch(&replay->players[next->next]);
	if (!next->cue)
		return;
	for (size_t line = 0; line < CUE_LINES_AHEAD; line++)
		__builtin_prefetch((const char *)next->cue + line * CACHE_LINE_BYTES);
	__builtin_prefetch(next->starts + next->started);
}

/* A player yields when it runs out of cues, so that those that follow it find its starts still in the cache. */
static void play(struct replay *replay, uint32_t location)
{
	struct player *player = &replay->players[location];
	if (player->cue == player->end) {
		struct prompter *prompter = &replay->prompters[location];
		player->cue = prompter->cues;
		player->end = cues_read(replay->analysis, &prompter->reader, prompter->cues);
	}
	for (; player->cue < player->end; player->cue++) {
		struct cue cue = *player->cue;
		switch (cue.kind) {
		case CUE_START:
			start(replay, player, cue);
			break;
		case CUE_GIVE:
			give(replay, location, player, cue);
			break;
		case CUE_GIVE_TO_ALL:
			give_to_all(replay, player, cue);
			break;
		case CUE_TAKE:
			player->is_blocked = !take(replay, player, cue);
			break;
		case CUE_TAKE_FROM_ALL:
			player->is_blocked = !take_from_all(replay, location, player, cue);
			break;
		case CUE_END:
			player->shift += cue.at;
			return;
		}
		if (player->is_blocked)
			return;
	}
	make_ready(replay, location);
}

static void skip_cue(struct replay *replay, uint32_t location)
{
	replay->players[location].cue++;
	make_ready(replay, location);
}

/* Only a trace whose ops are mismatched has a cycle. Those that wait for the same instance all go on without it. */
static void force(struct replay *replay, uint32_t location)
{
	struct player *player = &replay->players[location];
	if (player->awaited.to != TRACE_NONE) {
		skip_cue(replay, location);
		return;
	}
	struct gathering *gathering = gathering_of(replay, player->cue->link);
	for (uint32_t waiting = gathering->first_waiting - 1, next; waiting != TRACE_NONE; waiting = next) {
		next = replay->players[waiting].next;
		skip_cue(replay, waiting);
	}
	gathering->first_waiting = 0;
}

/* Teams are only replayed where workers call MPI. Elsewhere a team's whole time is its main thread's. */
static bool workers_call_mpi(const struct analysis *analysis, const struct trace_process *process)
{
	for (uint32_t thread = 1; thread < process->location_count; thread++) {
		const struct outline *outline = analysis->timelines[process->first_location + thread].outline;
		if (outline->is_worker && outline->calls_mpi)
			return true;
	}
	return false;
}

/* For the starts of all ops, the gatherings and the cues, in that order. */
static int64_t *add_room(const struct analysis *analysis, struct column *scratch)
{
	size_t bytes = analysis->op_count * sizeof(int64_t) + analysis->instance_count * sizeof(struct gathering);
	for (uint32_t location = 0; location < analysis->trace->location_count; location++)
		bytes += cues_room(&analysis->timelines[location]) * sizeof(struct cue);
	return column_add(scratch, bytes);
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
	g_autofree struct prompter *prompters = g_new(struct prompter, trace->location_count);
	struct replay replay = {.analysis = analysis,
	                        .repairs = repairs,
	                        .players = g_new0(struct player, trace->location_count),
	                        .prompters = prompters,
	                        .gatherings = (void *)(starts + analysis->op_count),
	                        .first_ready = TRACE_NONE};
	struct cue *cues = (void *)(replay.gatherings + analysis->instance_count);
	g_autofree bool *takes_time = g_new(bool, analysis->node_count);
	for (const struct trace_process *process = trace->processes; process < trace->processes + trace->process_count;
	     process++) {
		bool has_teams = workers_call_mpi(analysis, process);
		for (uint32_t location = process->first_location;
		     location < process->first_location + process->location_count; location++) {
			const struct timeline *line = &analysis->timelines[location];
			replay.players[location] = (struct player){
			        .starts = starts, .last_start = time_at(line, 0), .awaited.to = TRACE_NONE};
			if (repairs)
				replay.players[location].jumps = jumps_from(offsets_ns[process - trace->processes]);
			/* The room of those that do not play stays untouched, and takes no memory. */
			if (!repairs && !has_teams && line->outline->is_worker)
				continue;
			prompters[location] = (struct prompter){
			        repairs ? (struct cue_reader){.line = line}
			                : cue_reader_ideal(line, has_teams, takes_time + line->first_node),
			        cues};
			make_ready(&replay, location);
			starts += line->op_count;
			cues += cues_room(line);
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
		length = MAX(length, players[analysis->trace->processes[rank].first_location].shift);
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
