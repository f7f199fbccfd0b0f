/* Intercommunicators, spawned worlds, process topologies, and other ways to name MPI's functions. */
#include "ledger.h"

#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int out[16], in[16];

/* Of three ranks: rank 0 on one side, and ranks 2 and 1, in that order, on the other. */
static MPI_Comm join_sides(void)
{
	MPI_Comm side, both;

	CALL(MPI_Comm_split, WORLD, rank > 0, -rank, &side);
	CALL(MPI_Intercomm_create, side, 0, WORLD, rank ? 0 : 2, 7, &both);
	return both;
}

static void send_across(MPI_Comm both)
{
	for (int remote = 0; remote < 2 && rank == 0; remote++) {
		CALL(MPI_Send, out, remote + 1, MPI_INT, remote, 1, both);
		book_send(2 - remote, 4L * (remote + 1));
	}
	if (rank == 0)
		return;
	CALL(MPI_Recv, in, 16, MPI_INT, MPI_ANY_SOURCE, 1, both, MPI_STATUS_IGNORE);
	book_receive(4L * (3 - rank));
}

static void collectives_across(MPI_Comm both)
{
	int root_is_rank_1 = (int[]){1, MPI_ROOT, MPI_PROC_NULL}[rank];

	CALL(MPI_Barrier, both);
	CALL(MPI_Bcast, in, 2, MPI_INT, root_is_rank_1, both);
	book_bytes(rank == 1 ? 8 : 0, rank == 0 ? 8 : 0);
	CALL(MPI_Reduce, out, in, 3, MPI_INT, MPI_SUM, root_is_rank_1, both);
	book_bytes(rank == 0 ? 12 : 0, rank == 1 ? 12 : 0);
	CALL(MPI_Gather, out, 1, MPI_INT, in, 1, MPI_INT, rank ? 0 : MPI_ROOT, both);
	book_bytes(rank ? 4 : 0, rank ? 0 : 8);
	CALL(MPI_Allgather, out, 2, MPI_INT, in, 2, MPI_INT, both);
	book_bytes(8, rank ? 8 : 16);
	CALL(MPI_Alltoall, out, 1, MPI_INT, in, 1, MPI_INT, both);
	book_bytes(rank ? 4 : 8, rank ? 4 : 8);
}

static void inter(void)
{
	MPI_Comm both = join_sides(), copy, merged;

	send_across(both);
	collectives_across(both);
	CALL(MPI_Comm_dup, both, &copy);
	send_across(copy);
	CALL(MPI_Intercomm_merge, copy, rank == 0, &merged);
	CALL(MPI_Sendrecv_replace, in, 1, MPI_INT, (3 - rank) % 3, 2, MPI_ANY_SOURCE, 2, merged, MPI_STATUS_IGNORE);
	book_send((rank + 2) % 3, 4);
	book_receive(4);
	CALL(MPI_Comm_free, &both);
	send_across(join_sides());
}

static void swap_with_peer(MPI_Comm comm)
{
	CALL(MPI_Sendrecv_replace, in, 1, MPI_INT, 1 - rank, 3, 1 - rank, 3, comm, MPI_STATUS_IGNORE);
	book_send(1 - rank, 4);
	book_receive(4);
}

/* What crosses between two worlds has bytes, but is a message of neither. */
static void work_with_other_world(MPI_Comm other, int is_child)
{
	MPI_Comm merged, own;

	CALL(MPI_Sendrecv_replace, in, 5, MPI_INT, rank, 4, rank, 4, other, MPI_STATUS_IGNORE);
	book_bytes(20, 20);
	swap_with_peer(WORLD);
	CALL(MPI_Intercomm_merge, other, is_child, &merged);
	CALL(MPI_Comm_split, merged, is_child, rank, &own);
	swap_with_peer(own);
	CALL(MPI_Comm_free, &own);
	CALL(MPI_Comm_free, &merged);
	CALL(MPI_Comm_disconnect, &other);
}

/* Two ranks start two more, which keep their books in the directory "children". */
static void spawn(void)
{
	MPI_Comm other;

	CALL(MPI_Comm_get_parent, &other);
	int is_child = other != MPI_COMM_NULL;
	if (is_child)
		REQUIRE(chdir("children") == 0);
	else
		CALL(MPI_Comm_spawn, arguments[-2], &arguments[-1], 2, MPI_INFO_NULL, 0, WORLD, &other,
		     MPI_ERRCODES_IGNORE);
	work_with_other_world(other, is_child);
}

/* A line of two ranks: each lacks one of its two neighbours. */
static void on_line(void)
{
	MPI_Comm line;
	MPI_Request request;

	CALL(MPI_Cart_create, WORLD, 1, (int[]){2}, (int[]){0}, 0, &line);
	CALL(MPI_Neighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, line);
	book_bytes(8, 8);
	CALL(MPI_Ineighbor_allgather, out, 3, MPI_INT, in, 3, MPI_INT, line, &request);
	book_bytes(12, 12);
	CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
	swap_with_peer(line);
}

static void on_graph(void)
{
	MPI_Comm graph;

	CALL(MPI_Graph_create, WORLD, 2, (int[]){1, 2}, (int[]){1, 0}, 0, &graph);
	CALL(MPI_Neighbor_allgatherv, out, 1 + rank, MPI_INT, in, (int[]){2 - rank}, (int[]){0}, MPI_INT, graph);
	book_bytes(4L * (1 + rank), 4L * (2 - rank));
	swap_with_peer(graph);
}

/* Its one edge leads from rank 0 to rank 1. */
static void on_directed_graph(void)
{
	const int peer[] = {1 - rank}, one[] = {1}, zero[] = {0};
	const MPI_Datatype types[] = {MPI_DOUBLE};
	MPI_Comm graph;

	CALL(MPI_Dist_graph_create_adjacent, WORLD, rank, peer, one, 1 - rank, peer, one, MPI_INFO_NULL, 0, &graph);
	CALL(MPI_Neighbor_alltoallv, out, one, zero, MPI_INT, in, one, zero, MPI_INT, graph);
	book_bytes(rank ? 0 : 4, rank ? 4 : 0);
	CALL(MPI_Neighbor_alltoallw, out, one, (MPI_Aint[]){0}, types, in, one, (MPI_Aint[]){0}, types, graph);
	book_bytes(rank ? 0 : 8, rank ? 8 : 0);
	swap_with_peer(graph);
}

static void topologies(void)
{
	on_line();
	on_graph();
	on_directed_graph();
}

/* The program's own use of the profiling interface is in nobody's books. */
static void profiling_names(void)
{
	MPI_Request request;

	swap_with_peer(WORLD);
	PMPI_Barrier(WORLD);
	PMPI_Irecv(in, 1, MPI_INT, 1 - rank, 5, WORLD, &request);
	PMPI_Send(out, 1, MPI_INT, 1 - rank, 5, WORLD);
	PMPI_Wait(&request, MPI_STATUS_IGNORE);
	CALL(MPI_Barrier, WORLD);
}

/* As mpi4py does, to run on old and new libraries. */
static void weak_references(void)
{
	extern void large_send(void) __asm__("MPI_Send_c") __attribute__((weak));
	extern void buffered_send(void) __asm__("MPI_Bsend") __attribute__((weak));

	REQUIRE((large_send != NULL) == (MPI_VERSION >= 4) && buffered_send != NULL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"inter", inter},
	        {"spawn", spawn},
	        {"topologies", topologies},
	        {"profiling_names", profiling_names},
	        {"weak_references", weak_references},
	};

	return ledger_main(argc, argv, scenarios, LENGTH(scenarios));
}
