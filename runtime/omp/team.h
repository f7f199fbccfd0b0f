/*
 * Parallel regions. The primary thread calls team_fork(), team_lead(), team_arrive() and team_join(); a worker calls
 * team_follow() and team_arrive().
 *
 * No runtime tells a worker when the last barrier ends: it goes on waiting, for the next region. So the primary leaves
 * the time of the join in each worker's header, where the worker finds it later, or the merge does.
 */
#pragma once

#include "runtime/omp/construct.h"

/* One for each thread and level of nesting, used again for every region. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the cache lines have different readers
struct team {
	/* What the workers read, in one cache line. */
	struct {
		void *first_word; /* libgomp looks for task reductions here */
		void (*function)(void *);
		void *data;
		const struct gomp_runtime *runtime;
	} body;
	uint64_t fork_key;
	uint64_t code_key;
	uint64_t instance;
	uint32_t id;
	enum node_kind work; /* of a combined construct, or NODE_ROOT */

	_Alignas(64) void *_Atomic rosters; /* for each size, the members' headers by rank */

	_Alignas(64) struct team *outer;
	struct team *inner;
	struct thread_header *only_member; /* the roster for size 1 */
	const void *tool_address;          /* as OMPT gave it */
	uintptr_t caller_sp;
	uint64_t fork_ticks;
	uint32_t size;
	uint32_t outer_rank;
};

/* `address` is that of the region's line. Returns NULL if it is not recorded; else the thread is busy until it leads.
 */
struct team *team_fork(struct caller caller, uintptr_t address);

/* Frames above `frame_limit` are the runtime's; with 0, those from the caller of team_fork() up. */
void team_lead(uint32_t size, uintptr_t frame_limit);

/* Frames from the caller up are the runtime's. */
void team_follow(struct caller caller, struct team *team, uint32_t rank, uint32_t size);

/* The thread has done its part and waits for the others. */
void team_arrive(struct caller caller);

void team_join(struct caller caller);

/* For a busy thread: if it is a worker, it leaves its last team at the join, and has been idle from then to `ticks`. */
void team_quit(struct thread *thread, uint64_t ticks);
