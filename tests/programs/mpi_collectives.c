/* Every collective once, on three ranks. Arguments that MPI ignores are null, so a tracer must ignore them too. */
#include "ledger.h"

#include <stdbool.h>

#define WORLD MPI_COMM_WORLD
#define RANKS 3
#define ROOT 1

static bool nonblocking;
static bool in_place;
static int out[64] = {1, 1};
static int in[64] = {1, 1};

static const int counts[RANKS] = {1, 2, 3};
static const int offsets[RANKS] = {0, 8, 16};

/* Sizes are in ints. */
#define COLLECTIVE(blocking_name, nonblocking_name, sent, received, ...)                                               \
	do {                                                                                                           \
		MPI_Request request = MPI_REQUEST_NULL;                                                                \
		nonblocking ? CALL(nonblocking_name, __VA_ARGS__, &request) : CALL(blocking_name, __VA_ARGS__);        \
		finish(&request, sent, received);                                                                      \
	} while (0)

static void finish(MPI_Request *request, long sent, long received)
{
	book_bytes(4 * sent, 4 * received);
	if (nonblocking)
		CALL(MPI_Wait, request, MPI_STATUS_IGNORE);
}

struct buffer {
	void *start;
	int count;
	MPI_Datatype type;
	const int *counts;
	const int *offsets;
};

static struct buffer own_part(int *start, int count, bool may_be_in_place)
{
	if (in_place && may_be_in_place)
		return (struct buffer){MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, NULL, NULL};
	return (struct buffer){start, count, MPI_INT, NULL, NULL};
}

static struct buffer root_only(int *start)
{
	if (rank != ROOT)
		return (struct buffer){NULL, 0, MPI_DATATYPE_NULL, NULL, NULL};
	return (struct buffer){start, 2, MPI_INT, counts, offsets};
}

static long at_root(long count)
{
	return rank == ROOT ? count : 0;
}

static void gathers(void)
{
	struct buffer even = own_part(out, 2, rank == ROOT);
	struct buffer uneven = own_part(out, counts[rank], rank == ROOT);
	struct buffer all = root_only(in);

	COLLECTIVE(MPI_Gather, MPI_Igather, 2, at_root(6), even.start, even.count, even.type, all.start, all.count,
	           all.type, ROOT, WORLD);
	COLLECTIVE(MPI_Gatherv, MPI_Igatherv, counts[rank], at_root(6), uneven.start, uneven.count, uneven.type,
	           all.start, all.counts, all.offsets, all.type, ROOT, WORLD);
}

static void scatters(void)
{
	struct buffer even = own_part(in, 2, rank == ROOT);
	struct buffer uneven = own_part(in, counts[rank], rank == ROOT);
	struct buffer all = root_only(out);

	COLLECTIVE(MPI_Scatter, MPI_Iscatter, at_root(6), 2, all.start, all.count, all.type, even.start, even.count,
	           even.type, ROOT, WORLD);
	COLLECTIVE(MPI_Scatterv, MPI_Iscatterv, at_root(6), counts[rank], all.start, all.counts, all.offsets, all.type,
	           uneven.start, uneven.count, uneven.type, ROOT, WORLD);
}

static void allgathers(void)
{
	struct buffer even = own_part(out, 2, true);
	struct buffer uneven = own_part(out, counts[rank], true);

	COLLECTIVE(MPI_Allgather, MPI_Iallgather, 2, 6, even.start, even.count, even.type, in, 2, MPI_INT, WORLD);
	COLLECTIVE(MPI_Allgatherv, MPI_Iallgatherv, counts[rank], 6, uneven.start, uneven.count, uneven.type, in,
	           counts, offsets, MPI_INT, WORLD);
}

static void alltoalls(void)
{
	const int byte_offsets[RANKS] = {0, 64, 128};
	const int pairwise[RANKS] = {rank + 1, rank + 2, rank + 3};
	MPI_Datatype types[RANKS] = {MPI_INT, MPI_INT, MPI_INT};
	struct buffer even = own_part(out, 2, true);
	long total = 3 * rank + 6;

	COLLECTIVE(MPI_Alltoall, MPI_Ialltoall, 6, 6, even.start, even.count, even.type, in, 2, MPI_INT, WORLD);
	COLLECTIVE(MPI_Alltoallv, MPI_Ialltoallv, total, total, even.start, in_place ? NULL : pairwise,
	           in_place ? NULL : offsets, even.type, in, pairwise, offsets, MPI_INT, WORLD);
	types[rank] = MPI_DOUBLE;
	total += pairwise[rank];
	COLLECTIVE(MPI_Alltoallw, MPI_Ialltoallw, total, total, even.start, in_place ? NULL : pairwise,
	           in_place ? NULL : byte_offsets, in_place ? NULL : types, in, pairwise, byte_offsets, types, WORLD);
}

static void reductions(void)
{
	const void *part = own_part(out, 0, true).start;

	COLLECTIVE(MPI_Allreduce, MPI_Iallreduce, 2, 2, part, in, 2, MPI_INT, MPI_SUM, WORLD);
	REQUIRE(in[0] == RANKS && in[1] == RANKS);
	COLLECTIVE(MPI_Reduce, MPI_Ireduce, 2, at_root(2), rank == ROOT ? part : out, root_only(in).start, 2, MPI_INT,
	           MPI_SUM, ROOT, WORLD);
	COLLECTIVE(MPI_Reduce_scatter, MPI_Ireduce_scatter, 6, counts[rank], part, in, counts, MPI_INT, MPI_SUM, WORLD);
	COLLECTIVE(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, 6, 2, part, in, 2, MPI_INT, MPI_SUM, WORLD);
	COLLECTIVE(MPI_Scan, MPI_Iscan, 2, 2, part, in, 2, MPI_INT, MPI_SUM, WORLD);
	COLLECTIVE(MPI_Exscan, MPI_Iexscan, 2, rank == 0 ? 0 : 2, part, in, 2, MPI_INT, MPI_SUM, WORLD);
}

static void every_collective(void)
{
	REQUIRE(ranks == RANKS);
	in_place = arguments[0] && strcmp(arguments[0], "in_place") == 0;
	COLLECTIVE(MPI_Barrier, MPI_Ibarrier, 0, 0, WORLD);
	COLLECTIVE(MPI_Bcast, MPI_Ibcast, at_root(2), 2 - at_root(2), in, 2, MPI_INT, ROOT, WORLD);
	reductions();
	gathers();
	scatters();
	allgathers();
	alltoalls();
}

static void every_nonblocking_collective(void)
{
	nonblocking = true;
	every_collective();
}

/* Each rank completes them in another order. */
static void overlapping(void)
{
	MPI_Request requests[RANKS];

	CALL(MPI_Ibarrier, WORLD, &requests[0]);
	CALL(MPI_Ibcast, out, 2, MPI_INT, ROOT, WORLD, &requests[1]);
	book_bytes(at_root(8), 8 - at_root(8));
	CALL(MPI_Iallreduce, MPI_IN_PLACE, in, 3, MPI_INT, MPI_SUM, WORLD, &requests[2]);
	book_bytes(12, 12);
	CALL(MPI_Barrier, WORLD);
	for (int i = 0; i < RANKS; i++) {
		for (int done = 0; !done;)
			CALL(MPI_Test, &requests[(rank + i) % RANKS], &done, MPI_STATUS_IGNORE);
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"blocking", every_collective},
	        {"nonblocking", every_nonblocking_collective},
	        {"overlapping", overlapping},
	};

	return ledger_main(argc, argv, scenarios, LENGTH(scenarios));
}
