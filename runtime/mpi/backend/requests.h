/* The life of a request: made, started, completed, freed. */
#pragma once

#include "runtime/mpi/backend/messages.h"
#include "runtime/mpi/backend/waiting.h"

enum request_kind {
	REQUEST_NOTHING, /* has no records */
	REQUEST_SEND,
	REQUEST_RECV,
	REQUEST_COLLECTIVE,
};

struct request {
	struct handle_entry entry;
	enum request_kind kind;
	bool persistent;
	bool is_cancelled; /* if it is freed before it completes */
	bool is_logged;    /* the trace was on as it started */
	bool lacks_status; /* MPICH leaves the status of MPI_Isendrecv empty */
	uint64_t id;       /* 0 while it is not active */
	struct transfer transfer;
	struct request *twin; /* the send of an MPI_Isendrecv */
	uint64_t listing;     /* only where threads call MPI at once: as which it was put into the table */
};

static struct handle_table requests;
static struct handle_entry *spare_requests;
static uint64_t last_request_id = FIRST_KEPT_REQUEST;
static _Atomic uint64_t listings;
static atomic_bool lists_shared_handle;

/* Whether the request is known, without a look at the table, to have ended in the call that made it. */
INLINE bool request_was_instant(MPI_Request handle)
{
	return abi_request_is_shared(handle) &&
	       likely(!atomic_load_explicit(&lists_shared_handle, memory_order_relaxed));
}

/* With the tables held. */
INLINE void request_list(struct request *request, MPI_Request handle)
{
	if (unlikely(abi_request_is_shared(handle)))
		lists_shared_handle = true;
	if (unlikely(calls_are_concurrent)) {
		request->listing = atomic_load_explicit(&listings, memory_order_relaxed) + 1;
		atomic_store_explicit(&listings, request->listing, memory_order_relaxed);
	}
	handles_add(&requests, &request->entry, (uintptr_t)handle);
}

/* What a handle means at one moment: as soon as MPI has freed it, another thread may get it for a new request. */
struct ticket {
	MPI_Request handle;
	uint64_t listings;
};

INLINE uint64_t listings_now(void)
{
	return atomic_load_explicit(&listings, memory_order_relaxed);
}

/* Older requests with the handle are complete, and their threads are about to say so. */
static struct request *choose_request(struct request *oldest, struct ticket ticket)
{
	struct request *chosen = NULL;
	for (struct request *at = oldest; at; at = (struct request *)at->entry.next)
		if (at->entry.handle == oldest->entry.handle && at->listing <= ticket.listings)
			chosen = at;
	return chosen;
}

/* With the tables held. */
INLINE struct request *request_find(struct ticket ticket)
{
	struct request *oldest = handles_find(&requests, (uintptr_t)ticket.handle);
	if (unlikely(calls_are_concurrent) && oldest && (oldest->entry.next || oldest->listing > ticket.listings))
		return choose_request(oldest, ticket);
	return oldest;
}

INLINE void log_request(struct thread *thread, enum record_kind kind, const struct request *request)
{
	if (likely(request->transfer.comm->id) && call_traces(thread) && likely(request->is_logged))
		log_word(thread, kind, request->id);
}

INLINE void book_start(struct thread *thread, const struct request *request, enum request_kind kind)
{
	if (kind == REQUEST_SEND) {
		book_send(thread, request->transfer, request->id);
	} else if (kind == REQUEST_RECV) {
		log_request(thread, RECORD_IRECV, request);
	} else {
		book_bytes(thread, request->transfer.sent, request->transfer.received);
		if (kind == REQUEST_COLLECTIVE)
			log_request(thread, RECORD_ICOLLECTIVE, request);
	}
}

/* With the tables held. Returns NULL if memory is short. */
INLINE struct request *request_new(const struct thread *thread, enum request_kind kind, struct transfer transfer,
                                   bool persistent)
{
	struct request *request = (struct request *)spare_requests;
	if (likely(request))
		spare_requests = request->entry.next;
	else if (!(request = malloc(sizeof(*request))))
		return NULL;
	*request = (struct request){
	        .kind = kind, .persistent = persistent, .is_logged = thread->tracing, .transfer = transfer};
	request->id = persistent ? 0 : ++last_request_id;
	comm_keep(transfer.comm);
	return request;
}

/* For a call that has made a request, which stays in the table until it ends. */
INLINE struct request *request_keep(struct call *call, enum request_kind kind, struct transfer transfer)
{
	hold_tables();
	struct request *request = request_new(call->thread, kind, transfer, call->form == PERSISTENT);
	if (likely(request))
		request_list(request, made_request(call));
	release_tables();
	if (call->form != PERSISTENT && likely(request))
		book_start(call->thread, request, kind);
	return request;
}

/* An MPI gives one handle to all the requests that are complete at once. They cannot be told apart, so they end here.
 */
INLINE void request_add(struct call *call, enum request_kind kind, struct transfer transfer)
{
	if (call->form == PERSISTENT || kind == REQUEST_RECV || !abi_request_is_shared(made_request(call))) {
		request_keep(call, kind, transfer);
		return;
	}
	if (kind == REQUEST_SEND && likely(call->thread->tracing && is_short(transfer, transfer.sent))) {
		count_send(call->thread, transfer);
		if (log_use_comm(call->thread, transfer.comm))
			log_word(call->thread, RECORD_INSTANT_ISEND, pack_short(transfer, transfer.sent));
		return;
	}
	struct request request = {.is_logged = true, .id = instant_request(call->thread->index), .transfer = transfer};
	book_start(call->thread, &request, kind);
	if (kind == REQUEST_SEND)
		log_request(call->thread, RECORD_ISEND_DONE, &request);
	else if (kind == REQUEST_COLLECTIVE)
		log_collective(call->thread, transfer, request.id);
}

/* For a call that moves bytes and has no records. */
INLINE void book_untraced(struct call *call, uint64_t sent, uint64_t received)
{
	if (call->form == BLOCKING)
		book_bytes(call->thread, sent, received);
	else
		request_add(call, REQUEST_NOTHING, (struct transfer){&unknown_comm, 0, 0, sent, received});
}

static void request_start(struct thread *thread, struct ticket ticket, MPI_Request handle)
{
	hold_tables();
	struct request *request = request_find(ticket);
	if (unlikely(request && handle != ticket.handle)) {
		handles_remove(&requests, &request->entry);
		request_list(request, handle);
	}
	if (request) {
		request->id = ++last_request_id;
		request->is_cancelled = false;
		request->is_logged = thread->tracing;
	}
	release_tables();
	if (request)
		book_start(thread, request, request->kind);
}

COLD static void uncount_send(struct thread *thread, struct comm *comm, int rank, uint64_t bytes)
{
	const struct node *peer = peer_node(thread, comm, rank);
	if (peer) {
		tally_add(thread, &peer->count, -1);
		tally_add(thread, &peer->bytes_sent, -bytes);
	}
}

/* The request's address stays here, so that a copy of it can live in registers. */
INLINE void book_cancelled(struct thread *thread, const struct request *request)
{
	if (request->kind == REQUEST_SEND)
		uncount_send(thread, request->transfer.comm, request->transfer.peer, request->transfer.sent);
	log_request(thread, RECORD_CANCELLED, request);
}

enum outcome {
	COMPLETED,
	FAILED,
	ABANDONED, /* freed while active: a send goes on, and of a receive nothing more will be known */
};

INLINE void book_end(struct thread *thread, const struct request *request, enum outcome outcome,
                     const MPI_Status *status)
{
	if (unlikely(request->kind == REQUEST_NOTHING) ||
	    (unlikely(request->kind == REQUEST_COLLECTIVE) && !request->is_logged))
		return;
	bool has_status = outcome == COMPLETED && request->kind != REQUEST_COLLECTIVE && !request->lacks_status;
	/* A receive whose start is not in the trace looks like a blocking one. */
	uint64_t id = request->is_logged ? request->id : 0;
	if (unlikely(outcome == FAILED ||
	             (outcome == ABANDONED && request->is_cancelled && request->kind == REQUEST_RECV) ||
	             (has_status && status_cancelled(status))))
		book_cancelled(thread, request);
	else if (request->kind == REQUEST_SEND)
		log_request(thread, RECORD_ISEND_DONE, request);
	else if (unlikely(request->kind == REQUEST_COLLECTIVE))
		log_collective(thread, request->transfer, id);
	else if (likely(has_status))
		book_status(thread, request->transfer.comm, status, id);
	else if (outcome == COMPLETED)
		book_receive(thread, request->transfer, id);
}

/* Ends and frees a request that is in no table. */
static void end_unlisted(struct thread *thread, struct request *request, enum outcome outcome, const MPI_Status *status)
{
	book_end(thread, request, outcome, status);
	comm_release(request->transfer.comm);
	free(request);
}

enum afterwards {
	UNLESS_PERSISTENT_FREED,
	FREED,
	KEPT
};

INLINE void request_end(struct thread *thread, struct ticket ticket, enum outcome outcome, const MPI_Status *status,
                        enum afterwards afterwards)
{
	hold_tables();
	struct request *request = request_find(ticket);
	if (unlikely(!request)) {
		release_tables();
		return;
	}
	struct request ended = *request;
	bool freed = afterwards == FREED || (afterwards == UNLESS_PERSISTENT_FREED && likely(!request->persistent));
	if (likely(freed)) {
		handles_remove(&requests, &request->entry);
		request->entry.next = spare_requests;
		spare_requests = &request->entry;
	} else {
		request->id = 0;
		request->twin = NULL;
	}
	release_tables();
	if (unlikely(ended.twin))
		end_unlisted(thread, ended.twin, outcome, status);
	if (likely(ended.id))
		book_end(thread, &ended, outcome, status);
	if (freed)
		comm_release(ended.transfer.comm);
}

INLINE bool is_message(const struct request *request)
{
	return request->kind == REQUEST_SEND || request->kind == REQUEST_RECV;
}

/* The world rank that a request waits for; PEER_ANY if that is not known, and NO_PEER if it waits for nobody. */
INLINE int32_t request_peer(MPI_Request handle)
{
	if (request_was_instant(handle))
		return NO_PEER;
	hold_tables();
	const struct request *request = request_find((struct ticket){handle, listings_now()});
	if (likely(request) && likely(request->id) && likely(is_message(request))) {
		struct transfer message = request->transfer;
		release_tables();
		return awaited_rank(message.comm, message.peer);
	}
	bool is_idle =
	        request ? !request->id || (request->kind == REQUEST_NOTHING && request->transfer.peer == MPI_PROC_NULL)
	                : abi_request_is_shared(handle);
	release_tables();
	return is_idle ? NO_PEER : PEER_ANY;
}

INLINE void list_peers(const struct thread *thread, uint32_t peer_count, int count, const MPI_Request *handles)
{
	for (int i = 0, listed = 0; handles && i < count && listed <= WAITING_REQUESTS_MAX; i++) {
		if (handles[i] == MPI_REQUEST_NULL)
			continue;
		int32_t peer = ++listed > WAITING_REQUESTS_MAX ? PEER_ANY : request_peer(handles[i]);
		if (likely(peer != NO_PEER))
			peer_count = waiting_add(thread, peer_count, peer);
	}
	HEADER_KEEP(thread, waiting.peer_count, peer_count);
}

/* These two return the peer of a call that waits for some requests, and of one that polls them. */
INLINE int32_t awaited_peers(const struct thread *thread, int count, const MPI_Request *handles)
{
	list_peers(thread, 0, count, handles);
	return PEER_LISTED;
}

INLINE int32_t polled_peers(const struct thread *thread, int count, const MPI_Request *handles)
{
	if (waiting_lists_poll(thread))
		list_peers(thread, waiting_polled_count(thread), count, handles);
	return PEER_LISTED;
}
