/* Books messages and collectives to the profile and the trace. */
#pragma once

#include "runtime/mpi/backend/comms.h"

/* What a call, or the request that it makes, does. */
struct transfer {
	struct comm *comm;
	int peer; /* or the root, as the log spells it */
	int tag;  /* or the collective operation */
	uint64_t sent;
	uint64_t received;
};

static __attribute__((noinline)) const struct node *learn_shortcut(struct thread *thread, struct shortcut *shortcut,
                                                                   uint64_t tag)
{
	uint32_t parent = tag >> 32;
	uint32_t id = tree_child(thread, parent, parent ? NODE_SIZE : NODE_PEER, (uint32_t)tag - 1);
	if (unlikely(!id))
		return NULL;
	/* A signal handler may jump out from here. */
	shortcut->tag = 0;
	keep_order();
	shortcut->node = &thread->nodes[id];
	keep_order();
	shortcut->tag = tag;
	return shortcut->node;
}

/* The node of a peer below the root, or of a size below a call, sooner than tree_child(). NULL if the tree is full. */
INLINE const struct node *message_node(struct thread *thread, uint32_t parent, uint32_t key)
{
	uint64_t tag = record_pair(key + 1, parent);
	struct shortcut *shortcut = &thread->shortcuts[hash_spread(tag) >> (64 - SHORTCUT_BITS)];
	if (unlikely(shortcut->tag != tag))
		return learn_shortcut(thread, shortcut, tag);
	if (!shortcut->node)
		__builtin_unreachable();
	return shortcut->node;
}

/* Returns NULL for a peer in another world, during a pause, and when the tree is full. */
INLINE const struct node *peer_node(struct thread *thread, struct comm *comm, int peer)
{
	int32_t world_rank = comm_world_rank(comm, peer);
	return likely(world_rank != NO_PEER && thread->node) ? message_node(thread, 0, world_rank) : NULL;
}

INLINE bool is_short(struct transfer message, uint64_t bytes)
{
	return !((uint32_t)message.peer >> SHORT_PEER_BITS | (uint32_t)message.tag >> SHORT_TAG_BITS |
	         bytes >> SHORT_BYTES_BITS);
}

INLINE uint64_t pack_short(struct transfer message, uint64_t bytes)
{
	return (uint32_t)message.peer | ((uint32_t)message.tag | bytes << SHORT_TAG_BITS) << SHORT_PEER_BITS;
}

INLINE enum record_kind short_kind(enum record_kind kind)
{
	if (kind == RECORD_SEND || kind == RECORD_RECV)
		return kind == RECORD_SEND ? RECORD_SHORT_SEND : RECORD_SHORT_RECV;
	return kind == RECORD_ISEND ? RECORD_SHORT_ISEND : RECORD_SHORT_IRECV_DONE;
}

/* A `request` of 0 makes it a blocking one. */
INLINE void log_message(struct thread *thread, enum record_kind kind, struct transfer message, uint64_t bytes,
                        uint64_t request)
{
	if (!log_use_comm(thread, message.comm))
		return;
	uint64_t *record;
	if (likely(is_short(message, bytes))) {
		record = log_append(thread, request ? 2 : 1);
		*record = record_head(short_kind(kind), pack_short(message, bytes));
	} else {
		record = log_append(thread, request ? 3 : 2);
		*record++ = record_head(kind, bytes);
		*record = record_pair(message.peer, message.tag);
	}
	if (request)
		record[1] = request;
}

INLINE void count_send(struct thread *thread, struct transfer message)
{
	uint32_t size_bits = likely(message.sent) ? 64 - __builtin_clzll(message.sent) : 0;
	const struct node *size = likely(thread->node) ? message_node(thread, thread->node, size_bits) : NULL;
	const struct node *peer = peer_node(thread, message.comm, message.peer);
	tally_add(thread, &thread->nodes[thread->node].bytes_sent, message.sent);
	if (likely(size))
		tally_add(thread, &size->count, 1);
	if (likely(peer)) {
		tally_add(thread, &peer->count, 1);
		tally_add(thread, &peer->bytes_sent, message.sent);
	}
}

INLINE void book_send(struct thread *thread, struct transfer message, uint64_t request)
{
	count_send(thread, message);
	log_message(thread, request ? RECORD_ISEND : RECORD_SEND, message, message.sent, request);
}

INLINE void book_receive(struct thread *thread, struct transfer message, uint64_t request)
{
	const struct node *peer = peer_node(thread, message.comm, message.peer);
	tally_add(thread, &thread->nodes[thread->node].bytes_received, message.received);
	if (likely(peer)) {
		tally_add(thread, &peer->received, 1);
		tally_add(thread, &peer->bytes_received, message.received);
	}
	if (likely(request))
		log_message(thread, RECORD_IRECV_DONE, message, message.received, request);
	else
		log_message(thread, RECORD_RECV, message, message.received, 0);
}

INLINE void book_status(struct thread *thread, struct comm *comm, const MPI_Status *status, uint64_t request)
{
	if (likely(status->MPI_SOURCE != MPI_PROC_NULL))
		book_receive(thread,
		             (struct transfer){comm, status->MPI_SOURCE, status->MPI_TAG, 0, status_bytes(status)},
		             request);
}

INLINE void book_bytes(struct thread *thread, uint64_t sent, uint64_t received)
{
	tally_add(thread, &thread->nodes[thread->node].bytes_sent, sent);
	tally_add(thread, &thread->nodes[thread->node].bytes_received, received);
}

INLINE void log_collective(struct thread *thread, struct transfer collective, uint64_t request)
{
	if (!log_use_comm(thread, collective.comm))
		return;
	if (!request && (uint32_t)collective.peer == ROOT_NONE &&
	    likely(!((collective.sent | collective.received) >> SHORT_BYTES_BITS))) {
		log_word(thread, RECORD_SHORT_COLLECTIVE,
		         collective.tag | (collective.sent | collective.received << SHORT_BYTES_BITS)
		                                  << SHORT_OPERATION_BITS);
		return;
	}
	uint64_t *record = log_append(thread, request ? 4 : 3);
	record[0] = record_head(request ? RECORD_ICOLLECTIVE_DONE : RECORD_COLLECTIVE,
	                        record_pair(collective.peer, collective.tag));
	record[1] = collective.sent;
	record[2] = collective.received;
	if (request)
		record[3] = request;
}
