/* Handlers of neighbourhood collectives. OTF2 has no event for them, so they only get their bytes. */
#pragma once

#include "runtime/mpi/backend/collectives.h"

/* A grid's neighbours beyond its edges are MPI_PROC_NULL, and get nothing. */
static void measure_grid(struct neighbours *neighbours, MPI_Comm handle)
{
	int dimensions = 0;
	query.Cartdim_get(handle, &dimensions);
	neighbours->sources = neighbours->destinations = 2 * dimensions;
	for (int dimension = 0; dimension < dimensions && dimension < 32; dimension++) {
		int below, above;
		query.Cart_shift(handle, dimension, 1, &below, &above);
		neighbours->absent |= ((below == MPI_PROC_NULL) | (above == MPI_PROC_NULL) * 2ULL) << 2 * dimension;
	}
}

static const struct neighbours *neighbours_of(struct comm *comm, MPI_Comm handle)
{
	struct neighbours *neighbours = &comm->neighbours;
	if (neighbours->are_known)
		return neighbours;
	int topology = MPI_UNDEFINED, is_weighted;
	query.Topo_test(handle, &topology);
	if (topology == MPI_CART)
		measure_grid(neighbours, handle);
	else if (topology == MPI_DIST_GRAPH)
		query.Dist_graph_neighbors_count(handle, &neighbours->sources, &neighbours->destinations, &is_weighted);
	else if (topology == MPI_GRAPH && !query.Graph_neighbors_count(handle, comm->rank, &neighbours->sources))
		neighbours->destinations = neighbours->sources;
	neighbours->are_known = true;
	return neighbours;
}

static uint64_t neighbours_bytes(const struct call *call, struct blocks blocks, int count, uint64_t absent)
{
	uint64_t bytes = 0;
	for (int i = 0; i < count; i++)
		bytes += i < 64 && absent >> i & 1 ? 0 : block_bytes(call, blocks, i);
	return bytes;
}

/* With `is_one_block`, every neighbour gets the same data, which counts once. */
static int exchange_with_neighbours(struct call *call, struct blocks out, bool is_one_block, struct blocks in,
                                    MPI_Comm handle)
{
	struct comm *comm = comm_find(handle);
	int result = run(call, NO_PEER);
	if (result != MPI_SUCCESS || comm == &unknown_comm)
		return result;
	const struct neighbours *neighbours = neighbours_of(comm, handle);
	uint64_t sent = neighbours_bytes(call, out, neighbours->destinations, neighbours->absent);
	book_untraced(call, sent && is_one_block ? block_bytes(call, out, 0) : sent,
	              neighbours_bytes(call, in, neighbours->sources, neighbours->absent));
	return result;
}

INLINE int on_neighbor_allgather(struct call *call, int64_t out, MPI_Datatype out_type, int64_t in,
                                 MPI_Datatype in_type, MPI_Comm handle)
{
	return exchange_with_neighbours(call, SAME(out, out_type), true, SAME(in, in_type), handle);
}

INLINE int on_neighbor_allgatherv(struct call *call, int64_t out, MPI_Datatype out_type, const void *in,
                                  MPI_Datatype in_type, MPI_Comm handle)
{
	return exchange_with_neighbours(call, SAME(out, out_type), true, VARYING(in, in_type), handle);
}

INLINE int on_neighbor_alltoall(struct call *call, int64_t out, MPI_Datatype out_type, int64_t in, MPI_Datatype in_type,
                                MPI_Comm handle)
{
	return exchange_with_neighbours(call, SAME(out, out_type), false, SAME(in, in_type), handle);
}

INLINE int on_neighbor_alltoallv(struct call *call, const void *out, MPI_Datatype out_type, const void *in,
                                 MPI_Datatype in_type, MPI_Comm handle)
{
	return exchange_with_neighbours(call, VARYING(out, out_type), false, VARYING(in, in_type), handle);
}

INLINE int on_neighbor_alltoallw(struct call *call, const void *out, const MPI_Datatype *out_types, const void *in,
                                 const MPI_Datatype *in_types, MPI_Comm handle)
{
	return exchange_with_neighbours(call, MIXED(out, out_types), false, MIXED(in, in_types), handle);
}
