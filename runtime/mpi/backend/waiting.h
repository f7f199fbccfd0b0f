/* Notes whom a call is about to wait for, in case that it never returns. */
#pragma once

#include "runtime/mpi/backend/comms.h"

/* Bounds on the work in front of a call. */
#define WAITING_REQUESTS_MAX 32
#define WAITING_POLLS_MAX 16

INLINE int32_t awaited_rank(struct comm *comm, int rank)
{
	return rank == MPI_ANY_SOURCE ? PEER_ANY : comm_world_rank(comm, rank);
}

/* Adds to a list of `count` peers, and returns its new length. In a loop the list is mostly what it was. */
INLINE uint32_t waiting_add(const struct thread *thread, uint32_t count, int32_t peer)
{
	for (uint32_t i = 0; unlikely(i < count); i++)
		if (thread->header->waiting.peers[i] == peer)
			return count;
	if (unlikely(count == WAITING_PEERS_MAX)) {
		count--;
		peer = PEER_ANY;
	}
	HEADER_KEEP(thread, waiting.peers[count], peer);
	return count + 1;
}

/* The first polls of a loop add their peers to one list. Returns whether this is one of them. */
INLINE bool waiting_lists_poll(const struct thread *thread)
{
	return unlikely(thread->header->waiting.polls < WAITING_POLLS_MAX);
}

INLINE uint32_t waiting_polled_count(const struct thread *thread)
{
	const struct waiting *waiting = &thread->header->waiting;
	return waiting->polls ? waiting->peer_count : 0;
}

/* For every collective, in any form: all members count them alike. Returns the call's peer. */
INLINE int32_t waiting_in_collective(struct call *call, struct comm *comm, int32_t root)
{
	HEADER_KEEP(call->thread, waiting.comm_key, comm->key);
	HEADER_SET(call->thread, waiting.collectives, ++comm->collectives);
	HEADER_KEEP(call->thread, waiting.root, root);
	return call->form == BLOCKING && likely(comm->key) ? PEER_MEMBERS : NO_PEER;
}
