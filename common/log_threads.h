/* Records and facts of OpenMP and of plain threads. A record has the time of the one before it. */
#pragma once

#include "common/log_format.h"

/*
 * Repeats: team, size, ticks, rank, index of the thread. From that time on, this thread has that rank whenever
 * the team has that size. Nobody knows all members as a team starts, so each says when it takes somebody's place.
 */
#define FACT_TEAM_MEMBER "team_member"
#define FACT_PTHREADS "pthreads" /* the program created threads of its own */

#define TEAM_SIZE_MAX 1024

enum threads_record_kind {
	RECORD_TEAM_BEGIN = RECORD_FIRST_THREADS, /* team and team_place(). Rank 0 forks as well */
	RECORD_TEAM_END,
	RECORD_ACQUIRE,       /* acquisition order and lock */
	RECORD_RELEASE,       /* lock */
	RECORD_TASK_CREATE,   /* generation */
	RECORD_TASK_BEGIN,    /* generation and the creator's rank */
	RECORD_TASK_END,      /* whether it is complete */
	RECORD_THREAD_CREATE, /* the thread's number */
	RECORD_THREAD_BEGIN,  /* the same */
	RECORD_THREAD_END,

	/* These two have times of their own, and stand for all that most teams log. */
	RECORD_TEAM_AGAIN,   /* a RECORD_ENTER, after a RECORD_TEAM_BEGIN like the last one */
	RECORD_LAST_BARRIER, /* a RECORD_CALL; then the region around it and the team end */
};

#define TEAM_RANK_BITS 12

/* A team that is too large has no known members, so its numbers do not matter. */
static inline uint32_t team_place(uint32_t rank, uint32_t size)
{
	return size <= TEAM_SIZE_MAX ? rank | size << TEAM_RANK_BITS : 0;
}
