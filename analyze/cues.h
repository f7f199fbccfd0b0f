/*
 * What a location does in a replay, read ahead from its tables in long pieces. A replay takes thousands of locations in
 * turn, for a few ops each: straight from the tables, it would need pages of five of them for each location at all
 * times.
 */
#pragma once

#include "analyze/model.h"

enum cue_kind {
	CUE_START,         /* of an op that nobody waits for; only to repair clocks */
	CUE_GIVE,          /* `link` has the partner's location, if any, and the own op */
	CUE_GIVE_TO_ALL,   /* `link` is the instance */
	CUE_TAKE,          /* `link` is the partner */
	CUE_TAKE_FROM_ALL, /* `link` is the instance */
	CUE_END,
};

/* On the ideal network `at` counts only the location's work. To repair clocks it is the recorded time. */
struct cue {
	int64_t at : 56;
	enum cue_kind kind : 8;
	struct link link;
};

struct cue_reader {
	const struct timeline *line;
	const bool *takes_time; /* by node, on the ideal network; NULL to repair clocks */
	bool has_teams;         /* if not, the ideal network leaves forks and barriers of teams out */
	uint32_t op, completion, step;
	int64_t work;
};

/* `takes_time` is room for the location's nodes, and must outlast the reader. */
struct cue_reader cue_reader_ideal(const struct timeline *line, bool has_teams, bool *takes_time);

/* How many cues of the location to read at a time. */
uint32_t cues_room(const struct timeline *line);

/* Returns the end of those that it has written: at least one, and at most cues_room(). None follows CUE_END. */
struct cue *cues_read(const struct analysis *analysis, struct cue_reader *kept, struct cue *cues);
