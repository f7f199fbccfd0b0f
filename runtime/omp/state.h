#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TEAM_FORK_BITS 5

/* A node of the tree as it was last found. The whole team waits while a worker looks for one. */
struct found_node {
	uint64_t by;
	uint32_t node;
};

/* What a recorder knows of OpenMP. */
struct omp_state {
	struct team *outermost; /* of the teams that it has ever led */
	struct team *led;       /* the innermost that it leads now, or NULL */
	uint32_t unrecorded;    /* teams inside that one, for which memory was short */
	uint32_t rank;          /* in the innermost team */
	uint32_t tasks_created;
	uint64_t logged_team;                             /* the value of the last RECORD_TEAM_BEGIN, plus one */
	bool is_forking;                                  /* between team_fork() and team_lead() */
	struct found_node regions[1U << TEAM_FORK_BITS];  /* of a worker, by the fork's key */
	struct found_node barriers[1U << TEAM_FORK_BITS]; /* by the region's node */
};
