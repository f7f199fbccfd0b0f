/* Handlers of sends, receives and probes. */
#pragma once

#include "runtime/mpi/backend/requests.h"

INLINE int on_send(struct call *call, int64_t count, MPI_Datatype type, int peer, int tag, MPI_Comm handle)
{
	struct comm *comm = comm_find(handle);
	int result = run(call, call->form == BLOCKING ? comm_world_rank(comm, peer) : NO_PEER);
	if (unlikely(result != MPI_SUCCESS))
		return result;
	struct transfer message = {comm, peer, tag, payload_bytes(count, type), 0};
	if (call->form != BLOCKING)
		request_add(call, peer == MPI_PROC_NULL ? REQUEST_NOTHING : REQUEST_SEND, message);
	else if (peer != MPI_PROC_NULL)
		book_send(call->thread, message, 0);
	return result;
}

INLINE int receive(struct call *call, struct comm *comm, int peer, word *status_argument)
{
	MPI_Status own;
	const MPI_Status *status = need_status(status_argument, &own);
	int result = run(call, comm_world_rank(comm, peer));
	if (was_delivered(result))
		book_status(call->thread, comm, status, 0);
	return result;
}

INLINE int on_recv(struct call *call, int peer, MPI_Comm handle, word *status)
{
	return receive(call, comm_find(handle), peer, status);
}

INLINE int post_receive(struct call *call, struct comm *comm, int peer, int tag)
{
	int result = run(call, NO_PEER);
	if (likely(result == MPI_SUCCESS))
		request_add(call, peer == MPI_PROC_NULL ? REQUEST_NOTHING : REQUEST_RECV,
		            (struct transfer){comm, peer, tag, 0, 0});
	return result;
}

INLINE int on_post_recv(struct call *call, int peer, int tag, MPI_Comm handle)
{
	return post_receive(call, comm_find(handle), peer, tag);
}

INLINE int on_sendrecv(struct call *call, int64_t count, MPI_Datatype type, int receiver, int tag, int sender,
                       MPI_Comm handle, word *status_argument)
{
	struct comm *comm = comm_find(handle);
	MPI_Status own;
	const MPI_Status *status = need_status(status_argument, &own);
	int result = run(call, comm_world_rank(comm, sender == MPI_PROC_NULL ? receiver : sender));
	if (!was_delivered(result))
		return result;
	if (receiver != MPI_PROC_NULL)
		book_send(call->thread, (struct transfer){comm, receiver, tag, payload_bytes(count, type), 0}, 0);
	book_status(call->thread, comm, status, 0);
	return result;
}

static int on_isendrecv(struct call *call, int64_t count, MPI_Datatype type, int receiver, int tag,
                        int64_t wanted_count, MPI_Datatype wanted_type, int sender, int wanted_tag, MPI_Comm handle)
{
	struct comm *comm = comm_find(handle);
	int result = run(call, NO_PEER);
	if (result != MPI_SUCCESS)
		return result;
	struct transfer wanted = {comm, sender, wanted_tag, 0, payload_bytes(wanted_count, wanted_type)};
	struct request *request = request_add(call, sender == MPI_PROC_NULL ? REQUEST_NOTHING : REQUEST_RECV, wanted);
	if (!request)
		return result;
	request->lacks_status = sender != MPI_ANY_SOURCE && wanted_tag != MPI_ANY_TAG;
	if (receiver == MPI_PROC_NULL)
		return result;
	struct transfer message = {comm, receiver, tag, payload_bytes(count, type), 0};
	hold_tables();
	request->twin = request_new(REQUEST_SEND, message, false);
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
	return run(call, comm_world_rank(comm_find(handle), peer));
}

INLINE int on_iprobe(struct call *call, const int *found)
{
	int result = run_unlogged(call, NO_PEER);
	log_as_poll(call, result != MPI_SUCCESS || *found);
	return result;
}

/* A matched message: its receive names no communicator. */
struct probed {
	struct handle_entry entry;
	struct comm *comm;
	int peer;
};

static struct handle_table probed_messages;

static void remember_probed(MPI_Message message, struct comm *comm, int peer)
{
	struct probed *probed = malloc(sizeof(*probed));
	if (!probed)
		return;
	*probed = (struct probed){.comm = comm_keep(comm), .peer = peer};
	hold_tables();
	handles_add(&probed_messages, &probed->entry, (uintptr_t)message);
	release_tables();
}

/* The caller releases the communicator. */
static struct probed take_probed(const MPI_Message *message)
{
	hold_tables();
	struct probed *probed = message ? handles_find(&probed_messages, (uintptr_t)*message) : NULL;
	if (probed)
		handles_remove(&probed_messages, &probed->entry);
	release_tables();
	struct probed taken = probed ? *probed : (struct probed){.comm = &unknown_comm, .peer = MPI_PROC_NULL};
	free(probed);
	return taken;
}

INLINE int on_mprobe(struct call *call, int peer, MPI_Comm handle, const MPI_Message *message)
{
	int result = on_probe(call, peer, handle);
	if (result == MPI_SUCCESS && peer != MPI_PROC_NULL)
		remember_probed(*message, comm_find(handle), peer);
	return result;
}

INLINE int on_improbe(struct call *call, int peer, MPI_Comm handle, const int *found, const MPI_Message *message)
{
	int result = on_iprobe(call, found);
	if (result == MPI_SUCCESS && *found && peer != MPI_PROC_NULL)
		remember_probed(*message, comm_find(handle), peer);
	return result;
}

INLINE int on_mrecv(struct call *call, const MPI_Message *message, word *status)
{
	struct probed probed = take_probed(message);
	int result = receive(call, probed.comm, probed.peer, status);
	comm_release(probed.comm);
	return result;
}

INLINE int on_imrecv(struct call *call, const MPI_Message *message)
{
	struct probed probed = take_probed(message);
	int result = post_receive(call, probed.comm, probed.peer, MPI_ANY_TAG);
	comm_release(probed.comm);
	return result;
}
