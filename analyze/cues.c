#include "analyze/cues.h"

#include "analyze/causes.h"
#include "analyze/channels.h"

/* The room is then half as large as that for the ops' starts. */
#define OPS_A_CUE 4
#define LEAST_CUES 16
#define MOST_CUES 2048
#define LINES_AHEAD 5
#define STEP_LINES_AHEAD 20

uint32_t cues_room(const struct timeline *line)
{
	return CLAMP(line->op_count / OPS_A_CUE, LEAST_CUES, MOST_CUES);
}

struct cue_reader cue_reader_ideal(const struct timeline *line, bool has_teams, bool *takes_time)
{
	for (uint32_t i = 0; i < line->node_count; i++) {
		const struct node_traits *node = &line->traits[i];
		bool waits_for_team = node->role == REGION_TEAM_BARRIER ||
		                      (node->activity == ACTIVITY_IDLE && line->outline->is_worker);
		takes_time[i] = node->activity != ACTIVITY_MPI && !(has_teams && waits_for_team);
	}
	return (struct cue_reader){line, takes_time, .has_teams = has_teams};
}

static inline int64_t work_before(const struct analysis *analysis, struct cue_reader *reader, uint32_t end)
{
	if (reader->step >= end)
		return reader->work;
	const int64_t from = analysis->begin, to = analysis->end;
	struct step_walk walk = step_walk_from(&reader->line->steps, reader->step);
	int64_t work = reader->work, time = time_at(reader->line, reader->step), before = CLAMP(time, from, to);
	for (uint32_t index = reader->step; index < end; index++) {
		struct stretch next = step_walk_next(&walk);
		time += next.length;
		int64_t after = CLAMP(time, from, to);
		work += reader->takes_time[next.node] * (after - before);
		before = after;
	}
	reader->step = end;
	return reader->work = work;
}

static inline bool is_skipped_team_op(const struct cue_reader *reader, struct op op)
{
	return (op.type == OP_FORK || op.type == OP_TEAM_BARRIER) && !reader->has_teams && reader->takes_time;
}

/* These two return whether the op has a cue. */
static inline bool read_start(const struct analysis *analysis, struct cue_reader *reader, struct cue *cue)
{
	uint32_t index = reader->op++;
	struct op op = reader->line->ops[index];
	struct link link = reader->line->links[index];
	bool is_collective = op.type >= OP_FIRST_COLLECTIVE;
	bool gives = op.gives && !is_skipped_team_op(reader, op) && !(is_collective && link.to == TRACE_NONE);
	if (!gives && reader->takes_time)
		return false;
	int64_t at = reader->takes_time ? work_before(analysis, reader, op.step) : time_at(reader->line, op.step);
	*cue = is_collective ? (struct cue){at, gives ? CUE_GIVE_TO_ALL : CUE_START, link}
	                     : (struct cue){at, gives ? CUE_GIVE : CUE_START, {link.to, index}};
	return true;
}

static inline bool takes_part(const struct analysis *analysis, const struct cue_reader *reader, struct op op)
{
	if (!reader->takes_time)
		return op_must_follow(analysis, op);
	return !is_skipped_team_op(reader, op) && op.type != OP_LOCK && op.type != OP_WINDOW_LOCK &&
	       op.type != OP_SCAN && (op.type != OP_SEND || op.is_strict);
}

static inline bool read_completion(const struct analysis *analysis, struct cue_reader *reader, struct cue *cue)
{
	const struct timeline *line = reader->line;
	struct completion done = line->completions[reader->completion++];
	struct op op = line->ops[done.op];
	struct link link = line->links[done.op];
	if (!op.takes || link.to == TRACE_NONE || !takes_part(analysis, reader, op))
		return false;
	const struct instance *instance = op.type >= OP_FIRST_COLLECTIVE ? group_instance(analysis, link) : NULL;
	if (instance && instance->latest.to == TRACE_NONE)
		return false;
	/* Where it need not wait for its partner, the trace has to show that it could have. */
	if (!op_must_follow(analysis, op) &&
	    (instance ? instance->latest_start : start_of(analysis, link)) > time_at(line, done.step + 1))
		return false;
	*cue = (struct cue){reader->takes_time ? work_before(analysis, reader, done.step)
	                                       : time_at(line, done.step + 1),
	                    instance ? CUE_TAKE_FROM_ALL : CUE_TAKE, link};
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

static struct cue read_end(const struct analysis *analysis, struct cue_reader *reader)
{
	if (!reader->takes_time)
		return (struct cue){.kind = CUE_END};
	int64_t work = work_before(analysis, reader, reader->line->step_count - 1);
	return (struct cue){work + stuck_time(analysis, reader->line), .kind = CUE_END};
}

/* With many ranks the rows have left the cache since the last time, and are too few for the processor to see ahead. */
PREFETCHER prefetch_rows(const struct cue_reader *reader)
{
	const struct timeline *line = reader->line;
	if (!line->links)
		return;
	const void *rows[] = {line->ops + reader->op, line->links + reader->op, line->completions + reader->completion};
	for (size_t at = 0; at < LINES_AHEAD * CACHE_LINE_BYTES; at += CACHE_LINE_BYTES)
		for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
			__builtin_prefetch((const char *)rows[i] + at);
	steps_prefetch(&line->steps, reader->step);
	for (size_t at = 0; at < STEP_LINES_AHEAD * CACHE_LINE_BYTES; at += CACHE_LINE_BYTES)
		__builtin_prefetch(steps_address(&line->steps, reader->step) + at);
}

struct cue *cues_read(const struct analysis *analysis, struct cue_reader *kept, struct cue *cues)
{
	/* Copies, which no cue can alias, stay in registers. */
	const struct timeline line = *kept->line;
	struct cue_reader reader = *kept;
	reader.line = &line;
	prefetch_rows(&reader);
	for (const struct cue *end = cues + cues_room(&line); cues < end;) {
		bool has_completion = reader.completion < line.completion_count;
		if (reader.op < line.op_count &&
		    (!has_completion || line.ops[reader.op].step <= line.completions[reader.completion].step)) {
			cues += read_start(analysis, &reader, cues);
		} else if (has_completion) {
			cues += read_completion(analysis, &reader, cues);
		} else {
			*cues++ = read_end(analysis, &reader);
			break;
		}
	}
	reader.line = kept->line;
	*kept = reader;
	return cues;
}
