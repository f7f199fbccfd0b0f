/* Handlers of sends, receives and probes. */
#pragma once

#include "runtime/mpi/backend/requests.h"

INLINE int on_send(struct call *call, int64_t count, MPI_Datatype type, int peer, int tag, MPI_Comm handle)
{
	struct comm *comm = comm_find(handle);
	int result = run(call, call->form == BLOCKING ? comm_world_rank(comm, peer) : NO_PEER);
	if (unlikely(result != MPI_SUCCESS))
		return result;
	struct transfer message = {comm, peer, tag, peer == MPI_PROC_NULL ? 0 : payload_bytes(count, type), 0};
	if (call->form != BLOCKING)
		request_add(call, unlikely(peer == MPI_PROC_NULL) ? REQUEST_NOTHING : REQUEST_SEND, message);
	else if (peer != MPI_PROC_NULL)
		book_send(call->thread, message, 0);
	return result;
}

INLINE int on_psend_init(struct call *call, int partitions, int64_t count, MPI_Datatype type, int peer, int tag,
                         MPI_Comm handle)
{
	return on_send(call, partitions * count, type, peer, tag, handle);
}

INLINE int on_recv(struct call *call, int peer, MPI_Comm handle, word *status_argument)
{
	struct comm *comm = comm_find(handle);
	MPI_Status own;
	const MPI_Status *status = need_status(status_argument, &own);
	int result = run(call, awaited_rank(comm, peer));
	if (was_delivered(result))
		book_status(call->thread, comm, status, 0);
	return result;
}

INLINE int on_post_recv(struct call *call, int peer, int tag, MPI_Comm handle)
{
	struct comm *comm = comm_find(handle);
	int result = run(call, NO_PEER);
	if (likely(result == MPI_SUCCESS))
		request_add(call, unlikely(peer == MPI_PROC_NULL) ? REQUEST_NOTHING : REQUEST_RECV,
		            (struct transfer){comm, peer, tag, 0, 0});
	return result;
}

INLINE int on_sendrecv(struct call *call, int64_t count, MPI_Datatype type, int receiver, int tag, int sender,
                       MPI_Comm handle, word *status_argument)
{
	struct comm *comm = comm_find(handle);
	MPI_Status own;
	const MPI_Status *status = need_status(status_argument, &own);
	int result = run(call, awaited_rank(comm, sender == MPI_PROC_NULL ? receiver : sender));
	if (!was_delivered(result))
		return result;
	if (receiver != MPI_PROC_NULL)
		book_send(call->thread, (struct transfer){comm, receiver, tag, payload_bytes(count, type), 0}, 0);
	book_status(call->thread, comm, status, 0);
	return result;
}

COLD static void note_unknown_receive(struct thread *thread)
{
	static atomic_bool is_noted;
	HEADER_SET(thread, has_gaps, true);
	if (!atomic_exchange(&is_noted, true))
		stage_text_fact(FACT_LOSS,
		                "receives of MPI_Isendrecv with a wildcard are missing: this MPI gives no status");
}

static int on_isendrecv(struct call *call, int64_t count, MPI_Datatype type, int receiver, int tag,
                        int64_t wanted_count, MPI_Datatype wanted_type, int sender, int wanted_tag, MPI_Comm handle)
{
	struct comm *comm = comm_find(handle);
	int result = run(call, NO_PEER);
	if (result != MPI_SUCCESS)
		return result;
	bool is_unknown = !ISENDRECV_HAS_STATUS && sender != MPI_PROC_NULL &&
	                  (sender == MPI_ANY_SOURCE || wanted_tag == MPI_ANY_TAG);
	if (is_unknown)
		note_unknown_receive(call->thread);
	bool receives = sender != MPI_PROC_NULL && !is_unknown;
	struct transfer wanted = {comm, sender, wanted_tag, 0, receives ? payload_bytes(wanted_count, wanted_type) : 0};
	struct request *request = request_keep(call, receives ? REQUEST_RECV : REQUEST_NOTHING, wanted);
	if (!request)
		return result;
	request->lacks_status = !ISENDRECV_HAS_STATUS;
	if (receiver == MPI_PROC_NULL)
		return result;
	struct transfer message = {comm, receiver, tag, payload_bytes(count, type), 0};
	hold_tables();
	request->twin = request_new(call->thread, REQUEST_SEND, message, false);
	release_tables();
	if (request->twin) {
		request->twin->lacks_status = true;
		book_start(call->thread, request->twin, REQUEST_SEND);
	}
	return result;
}

INLINE int on_isendrecv_replace(struct call *call, int64_t count, MPI_Datatype type, int receiver, int tag, int sender,
                                int wanted_tag, MPI_Comm handle)
{
	return on_isendrecv(call, count, type, receiver, tag, count, type, sender, wanted_tag, handle);
}

INLINE int on_probe(struct call *call, int peer, MPI_Comm handle)
{
	return run(call, awaited_rank(comm_find(handle), peer));
}

INLINE int poll_for(struct call *call, struct comm *comm, int peer, const int *found)
{
	const struct thread *thread = call->thread;
	if (waiting_lists_poll(thread)) {
		uint32_t peer_count = waiting_add(thread, waiting_polled_count(thread), awaited_rank(comm, peer));
		HEADER_KEEP(thread, waiting.peer_count, peer_count);
	}
	int result = run_unlogged(call, PEER_LISTED);
	log_as_poll(call, result != MPI_SUCCESS || *found);
	return result;
}

INLINE int on_iprobe(struct call *call, int peer, MPI_Comm handle, const int *found)
{
	return poll_for(call, comm_find(handle), peer, found);
}

INLINE int on_parrived(struct call *call, const int *found)
{
	return poll_for(call, &unknown_comm, MPI_ANY_SOURCE, found);
}

/* A probe that matches a message takes its place in the order of receives, so it is logged as posting one. */
static struct handle_table probed_messages;

static void post_probed(struct thread *thread, MPI_Message message, struct comm *comm, int peer)
{
	hold_tables();
	struct request *request = request_new(thread, peer == MPI_PROC_NULL ? REQUEST_NOTHING : REQUEST_RECV,
	                                      (struct transfer){comm, peer, MPI_ANY_TAG, 0, 0}, false);
	if (request)
		handles_add(&probed_messages, &request->entry, (uintptr_t)message);
	release_tables();
	if (request && peer != MPI_PROC_NULL)
		book_start(thread, request, REQUEST_RECV);
}

static struct request *take_probed(const MPI_Message *message)
{
	return message ? take_handle(&probed_messages, (uintptr_t)*message) : NULL;
}

INLINE int on_mprobe(struct call *call, int peer, MPI_Comm handle, const MPI_Message *message)
{
	int result = on_probe(call, peer, handle);
	if (result == MPI_SUCCESS)
		post_probed(call->thread, *message, comm_find(handle), peer);
	return result;
}

INLINE int on_improbe(struct call *call, int peer, MPI_Comm handle, const int *found, const MPI_Message *message)
{
	int result = on_iprobe(call, peer, handle, found);
	if (result == MPI_SUCCESS && *found)
		post_probed(call->thread, *message, comm_find(handle), peer);
	return result;
}

INLINE int on_mrecv(struct call *call, const MPI_Message *message, word *status_argument)
{
	struct request *request = take_probed(message);
	MPI_Status own;
	const MPI_Status *status = need_status(status_argument, &own);
	int result = run(call, request ? comm_world_rank(request->transfer.comm, request->transfer.peer) : NO_PEER);
	if (request)
		end_unlisted(call->thread, request, was_delivered(result) ? COMPLETED : FAILED, status);
	return result;
}

INLINE int on_imrecv(struct call *call, const MPI_Message *message)
{
	struct request *request = take_probed(message);
	int result = run(call, NO_PEER);
	if (request && result != MPI_SUCCESS) {
		end_unlisted(call->thread, request, FAILED, NULL);
	} else if (request) {
		hold_tables();
		request_list(request, made_request(call));
		release_tables();
	}
	return result;
}
