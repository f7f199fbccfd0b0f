/* The parts of the search for causes. */
#pragma once

#include "analyze/model.h"

/* The calls in which two locations last waited for one another, or for all. */
struct meeting {
	uint32_t own, other;       /* steps; none if they never met */
	bool own_rest, other_rest; /* whether the call is work from when the other side left its own */
} __attribute__((packed));

/* For each wait: what it passes back to the waits of its cause since the two last met. */
struct blame {
	uint32_t first_wait, end_wait; /* the cause's */
	float share;                   /* the wait over the cause's excess work and waiting */
};

/* What a worker knows of another location. */
struct peer {
	uint32_t owner; /* the location, plus one, for which `met` holds */
	struct meeting met;
};

/* The rows of the cause of a wait this far ahead are fetched into the cache. */
#define WAITS_AHEAD 4
#define CACHE_LINE_BYTES 64

static inline bool wait_has_cost(const struct wait *wait)
{
	return wait->kind != WAIT_OMP_IDLE && wait->kind != WAIT_OMP_LOCK;
}

/* Fills in the meetings of the location's waits, and their blames but for the shares. `peers` starts as zeros, one for
 * each location. */
void meetings_find(const struct analysis *analysis, uint32_t location, struct peer *peers, struct meeting *meetings,
                   struct blame *blames);

/* How much more than its own length a wait costs, as others wait in turn: 0 if nobody does. */
typedef double spread;

/* What each unit of the cause's excess and waiting costs through this wait. Scalasca charges all of a team's waiting.
 */
static inline double blame_scale(const struct wait *wait, float share, double further)
{
	return (wait->kind == WAIT_OMP_BARRIER ? share : MIN(share, 1)) + further * share;
}

/* A part of the critical path. Those of a location form a list, by their indexes plus one. */
struct segment {
	uint32_t later;
	int64_t begin, end;
};

/* The items of the stage in which the passes that cannot be divided run side by side. */
enum solo {
	SOLO_REPLAY,
	SOLO_CRITICAL_PATH,
	SOLO_SPREAD,
	SOLOS
};

gboolean delays_measure(struct analysis *analysis, GError **error);
gboolean delays_charge(struct analysis *analysis, GError **error);

/* The first writes the spreads of all locations' waits. The others return a length. */
void delays_spread(const struct analysis *analysis, struct column *spreads);
int64_t critical_path_walk(const struct analysis *analysis, struct column *tallies, struct column *segments,
                           uint32_t *earliest_segments);
int64_t replay_ideally(const struct analysis *analysis, struct column *scratch);
