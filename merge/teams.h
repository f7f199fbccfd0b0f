/* The groups of a process's threads that OTF2 wants as communicators: its OpenMP teams, and all its plain threads. */
#pragma once

#include "common/log_threads.h"
#include "merge/facts.h"

#define NO_TEAM UINT32_MAX

/* The groups are numbered: the rosters first, then the contingent. */
struct teams {
	GPtrArray *rosters; /* GBytes of the threads' indexes by rank, as uint32_t; NO_TEAM where one never arrived */
	GHashTable *histories;
	bool has_contingent;
};

struct teams *teams_read(const struct facts *facts);

static inline uint32_t teams_count(const struct teams *teams)
{
	return teams->rosters->len + teams->has_contingent;
}

/* Returns the number of the roster that a team had in the region that a member began at this time, or NO_TEAM. */
uint32_t teams_find(const struct teams *teams, uint32_t team, uint32_t size, uint64_t ticks);

void teams_free(struct teams *teams);
