#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a recorder knows of OpenMP. */
struct omp_state {
	struct team *outermost; /* of the teams that it has ever led */
	struct team *led;       /* the innermost that it leads now, or NULL */
	uint32_t unrecorded;    /* teams inside that one, for which memory was short */
	uint32_t rank;          /* in the innermost team */
	uint32_t tasks_created;
	bool is_forking; /* between team_fork() and team_lead() */
};
