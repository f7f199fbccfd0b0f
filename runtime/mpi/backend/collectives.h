/*
 * Handlers of collectives, in all their forms. Bytes are those that this rank's buffers give and take, MPI_IN_PLACE
 * counted as if they were separate. Arguments that MPI ignores on a rank may hold anything, so they are never read.
 */
#pragma once

#include "runtime/mpi/backend/requests.h"

struct collective {
	struct transfer transfer;
	int result;
	bool is_valid;  /* it succeeded, on a communicator that we know */
	bool is_root;   /* its arguments for all the peers count */
	bool is_member; /* its arguments for a share of its own count */
};

INLINE struct collective run_rooted(struct call *call, enum collective_op op, int root, MPI_Comm handle)
{
	struct comm *comm = comm_find(handle);
	bool waits_for_root = call->form == BLOCKING && (op == OP_BCAST || op == OP_SCATTER || op == OP_SCATTERV) &&
	                      (comm->is_inter || root != comm->rank);
	int result =
	        run(call, waiting_in_collective(call, comm, waits_for_root ? comm_world_rank(comm, root) : NO_PEER));
	uint32_t logged_root = root == MPI_ROOT ? ROOT_SELF : root == MPI_PROC_NULL ? ROOT_THIS_GROUP : (uint32_t)root;
	bool is_valid = result == MPI_SUCCESS && comm != &unknown_comm;
	return (struct collective){.transfer = {comm, (int)logged_root, op, 0, 0},
	                           .result = result,
	                           .is_valid = is_valid,
	                           .is_root = is_valid && root == (comm->is_inter ? MPI_ROOT : comm->rank),
	                           .is_member = is_valid && root >= 0};
}

INLINE struct collective run_collective(struct call *call, enum collective_op op, MPI_Comm handle)
{
	struct comm *comm = comm_find(handle);
	int result = run(call, waiting_in_collective(call, comm, NO_PEER));
	return (struct collective){.transfer = {comm, (int)ROOT_NONE, op, 0, 0},
	                           .result = result,
	                           .is_valid = result == MPI_SUCCESS && comm != &unknown_comm};
}

INLINE int finish(struct call *call, struct collective collective, uint64_t sent, uint64_t received)
{
	if (unlikely(!collective.is_valid))
		return collective.result;
	collective.transfer.sent = sent;
	collective.transfer.received = received;
	if (call->form == BLOCKING) {
		book_bytes(call->thread, sent, received);
		log_collective(call->thread, collective.transfer, 0);
	} else {
		request_add(call, REQUEST_COLLECTIVE, collective.transfer);
	}
	return collective.result;
}

/* The data that goes to, or comes from, each peer: one count or a count each, one type or a type each. */
struct blocks {
	int64_t count;
	const void *counts;
	MPI_Datatype type;
	const MPI_Datatype *types;
};

#define SAME(count_, type_) ((struct blocks){.count = (count_), .type = (type_)})
#define VARYING(counts_, type_) ((struct blocks){.counts = (counts_), .type = (type_)})
#define MIXED(counts_, types_) ((struct blocks){.counts = (counts_), .types = (types_)})

INLINE int64_t block_count(const struct call *call, struct blocks blocks, int peer)
{
	if (!blocks.counts)
		return blocks.count;
	return call->wide ? ((const MPI_Count *)blocks.counts)[peer] : ((const int *)blocks.counts)[peer];
}

INLINE uint64_t block_bytes(const struct call *call, struct blocks blocks, int peer)
{
	int64_t count = block_count(call, blocks, peer);
	return count ? payload_bytes(count, blocks.types ? blocks.types[peer] : blocks.type) : 0;
}

INLINE uint64_t total_bytes(const struct call *call, struct blocks blocks, int peers)
{
	if (!blocks.counts)
		return payload_bytes(blocks.count * peers, blocks.type);
	uint64_t sum = 0;
	for (int peer = 0; peer < peers; peer++)
		sum += blocks.types ? block_bytes(call, blocks, peer) : (uint64_t)block_count(call, blocks, peer);
	return blocks.types ? sum : payload_bytes((int64_t)sum, blocks.type);
}

/* A rank's own share, which with MPI_IN_PLACE is described among everyone's. */
INLINE uint64_t share_bytes(const struct call *call, const struct comm *comm, const void *buffer, struct blocks share,
                            struct blocks all)
{
	return buffer == MPI_IN_PLACE ? block_bytes(call, all, comm->rank) : block_bytes(call, share, 0);
}

INLINE int on_barrier(struct call *call, MPI_Comm handle)
{
	return finish(call, run_collective(call, OP_BARRIER, handle), 0, 0);
}

INLINE int on_bcast(struct call *call, int64_t count, MPI_Datatype type, int root, MPI_Comm handle)
{
	struct collective done = run_rooted(call, OP_BCAST, root, handle);
	uint64_t bytes = done.is_root || done.is_member ? payload_bytes(count, type) : 0;
	return finish(call, done, done.is_root ? bytes : 0, done.is_root ? 0 : bytes);
}

INLINE int on_reduce(struct call *call, int64_t count, MPI_Datatype type, int root, MPI_Comm handle)
{
	struct collective done = run_rooted(call, OP_REDUCE, root, handle);
	uint64_t bytes = done.is_root || done.is_member ? payload_bytes(count, type) : 0;
	return finish(call, done, done.is_member ? bytes : 0, done.is_root ? bytes : 0);
}

/* Gathers and scatters: the root has `all` the blocks, and each member a `share`. */
INLINE int deal(struct call *call, enum collective_op op, const void *buffer, struct blocks share, struct blocks all,
                int root, MPI_Comm handle)
{
	struct collective done = run_rooted(call, op, root, handle);
	const struct comm *comm = done.transfer.comm;
	uint64_t own = done.is_member ? share_bytes(call, comm, buffer, share, all) : 0;
	uint64_t total = done.is_root ? total_bytes(call, all, comm->peer_count) : 0;
	return op == OP_GATHER || op == OP_GATHERV ? finish(call, done, own, total) : finish(call, done, total, own);
}

INLINE int on_gather(struct call *call, const void *buffer, int64_t count, MPI_Datatype type, int64_t each,
                     MPI_Datatype each_type, int root, MPI_Comm handle)
{
	return deal(call, OP_GATHER, buffer, SAME(count, type), SAME(each, each_type), root, handle);
}

INLINE int on_gatherv(struct call *call, const void *buffer, int64_t count, MPI_Datatype type, const void *each,
                      MPI_Datatype each_type, int root, MPI_Comm handle)
{
	return deal(call, OP_GATHERV, buffer, SAME(count, type), VARYING(each, each_type), root, handle);
}

INLINE int on_scatter(struct call *call, int64_t each, MPI_Datatype each_type, const void *buffer, int64_t count,
                      MPI_Datatype type, int root, MPI_Comm handle)
{
	return deal(call, OP_SCATTER, buffer, SAME(count, type), SAME(each, each_type), root, handle);
}

INLINE int on_scatterv(struct call *call, const void *each, MPI_Datatype each_type, const void *buffer, int64_t count,
                       MPI_Datatype type, int root, MPI_Comm handle)
{
	return deal(call, OP_SCATTERV, buffer, SAME(count, type), VARYING(each, each_type), root, handle);
}

INLINE int gather_to_all(struct call *call, enum collective_op op, const void *buffer, struct blocks share,
                         struct blocks all, MPI_Comm handle)
{
	struct collective done = run_collective(call, op, handle);
	const struct comm *comm = done.transfer.comm;
	if (!done.is_valid)
		return done.result;
	return finish(call, done, share_bytes(call, comm, buffer, share, all),
	              total_bytes(call, all, comm->peer_count));
}

INLINE int on_allgather(struct call *call, const void *buffer, int64_t count, MPI_Datatype type, int64_t each,
                        MPI_Datatype each_type, MPI_Comm handle)
{
	return gather_to_all(call, OP_ALLGATHER, buffer, SAME(count, type), SAME(each, each_type), handle);
}

INLINE int on_allgatherv(struct call *call, const void *buffer, int64_t count, MPI_Datatype type, const void *each,
                         MPI_Datatype each_type, MPI_Comm handle)
{
	return gather_to_all(call, OP_ALLGATHERV, buffer, SAME(count, type), VARYING(each, each_type), handle);
}

INLINE int exchange(struct call *call, enum collective_op op, const void *buffer, struct blocks out, struct blocks in,
                    MPI_Comm handle)
{
	struct collective done = run_collective(call, op, handle);
	if (!done.is_valid)
		return done.result;
	int peers = done.transfer.comm->peer_count;
	uint64_t received = total_bytes(call, in, peers);
	return finish(call, done, buffer == MPI_IN_PLACE ? received : total_bytes(call, out, peers), received);
}

INLINE int on_alltoall(struct call *call, const void *buffer, int64_t out, MPI_Datatype out_type, int64_t in,
                       MPI_Datatype in_type, MPI_Comm handle)
{
	return exchange(call, OP_ALLTOALL, buffer, SAME(out, out_type), SAME(in, in_type), handle);
}

INLINE int on_alltoallv(struct call *call, const void *buffer, const void *out, MPI_Datatype out_type, const void *in,
                        MPI_Datatype in_type, MPI_Comm handle)
{
	return exchange(call, OP_ALLTOALLV, buffer, VARYING(out, out_type), VARYING(in, in_type), handle);
}

INLINE int on_alltoallw(struct call *call, const void *buffer, const void *out, const MPI_Datatype *out_types,
                        const void *in, const MPI_Datatype *in_types, MPI_Comm handle)
{
	return exchange(call, OP_ALLTOALLW, buffer, MIXED(out, out_types), MIXED(in, in_types), handle);
}

INLINE int combine(struct call *call, enum collective_op op, int64_t count, MPI_Datatype type, MPI_Comm handle)
{
	struct collective done = run_collective(call, op, handle);
	uint64_t bytes = done.is_valid ? payload_bytes(count, type) : 0;
	return finish(call, done, bytes, op == OP_EXSCAN && !done.transfer.comm->rank ? 0 : bytes);
}

INLINE int on_allreduce(struct call *call, int64_t count, MPI_Datatype type, MPI_Comm handle)
{
	return combine(call, OP_ALLREDUCE, count, type, handle);
}

INLINE int on_scan(struct call *call, int64_t count, MPI_Datatype type, MPI_Comm handle)
{
	return combine(call, OP_SCAN, count, type, handle);
}

INLINE int on_exscan(struct call *call, int64_t count, MPI_Datatype type, MPI_Comm handle)
{
	return combine(call, OP_EXSCAN, count, type, handle);
}

INLINE int combine_and_deal(struct call *call, enum collective_op op, struct blocks all, MPI_Comm handle)
{
	struct collective done = run_collective(call, op, handle);
	const struct comm *comm = done.transfer.comm;
	if (!done.is_valid)
		return done.result;
	return finish(call, done, total_bytes(call, all, comm->size), block_bytes(call, all, comm->rank));
}

INLINE int on_reduce_scatter(struct call *call, const void *each, MPI_Datatype type, MPI_Comm handle)
{
	return combine_and_deal(call, OP_REDUCE_SCATTER, VARYING(each, type), handle);
}

INLINE int on_reduce_scatter_block(struct call *call, int64_t each, MPI_Datatype type, MPI_Comm handle)
{
	return combine_and_deal(call, OP_REDUCE_SCATTER_BLOCK, SAME(each, type), handle);
}
