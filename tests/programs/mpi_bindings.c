/* The calls of mpi_bindings.F90, one for one, on two ranks. This one keeps the books for both. */
#include "ledger.h"

#define WORLD MPI_COMM_WORLD
#define PEER (1 - rank)

static double results[8];

static void blocking(void)
{
	double values[3] = {1.5 * (rank + 1), 2.5 * (rank + 1), 3.5 * (rank + 1)};
	MPI_Status status;
	int count;

	if (rank == 1) {
		CALL(MPI_Send, values, 3, MPI_DOUBLE, 0, 1, WORLD);
		book_send(0, 24);
		CALL(MPI_Ssend, values, 1, MPI_DOUBLE, 0, 2, WORLD);
		book_send(0, 8);
		return;
	}
	CALL(MPI_Recv, values, 3, MPI_DOUBLE, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
	book_receive(24);
	CALL(MPI_Recv, values, 3, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
	book_receive(8);
	CALL(MPI_Get_count, &status, MPI_DOUBLE, &count);
	results[0] = values[0] + values[1] + values[2] + 100 * count + 1000 * status.MPI_SOURCE;
}

static void nonblocking(void)
{
	MPI_Request requests[2];
	int out[2] = {7 + rank, 8 + rank}, in[2], index;

	CALL(MPI_Irecv, in, 2, MPI_INT, PEER, 3, WORLD, &requests[0]);
	CALL(MPI_Isend, out, 2, MPI_INT, PEER, 3, WORLD, &requests[1]);
	book_send(PEER, 8);
	CALL(MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
	book_receive(8);
	CALL(MPI_Waitall, 0, requests, MPI_STATUSES_IGNORE);
	CALL(MPI_Recv_init, in, 1, MPI_INT, PEER, 4, WORLD, &requests[1]);
	CALL(MPI_Start, &requests[1]);
	CALL(MPI_Send, &out[1], 1, MPI_INT, PEER, 4, WORLD);
	book_send(PEER, 4);
	CALL(MPI_Waitany, 2, requests, &index, MPI_STATUS_IGNORE);
	book_receive(4);
	CALL(MPI_Request_free, &requests[1]);
	results[1] = in[0] + 100 * in[1];
}

static void in_place(void)
{
	double values[2] = {0.25 + rank, 0.5 + rank};
	int each[2] = {0};

	CALL(MPI_Allreduce, MPI_IN_PLACE, values, 2, MPI_DOUBLE, MPI_SUM, WORLD);
	book_bytes(16, 16);
	each[rank] = 5 + rank;
	CALL(MPI_Allgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, each, 1, MPI_INT, WORLD);
	book_bytes(4, 8);
	results[2] = values[0] * each[0];
	results[3] = values[1] * each[1];
}

static void strings(void)
{
	char name[MPI_MAX_OBJECT_NAME], value[16];
	MPI_Comm reversed;
	MPI_Info info;
	int length, found;

	CALL(MPI_Comm_split, WORLD, 0, -rank, &reversed);
	CALL(MPI_Comm_set_name, reversed, "back to front");
	CALL(MPI_Comm_get_name, reversed, name, &length);
	CALL(MPI_Info_create, &info);
	CALL(MPI_Info_set, info, "colour", "deep red");
	CALL(MPI_Info_get, info, "colour", 15, value, &found);
	CALL(MPI_Info_free, &info);
	CALL(MPI_Bcast, value, 8, MPI_CHAR, 0, reversed);
	book_bytes(8L * rank, 8L * PEER);
	CALL(MPI_Comm_free, &reversed);
	if (rank == 0)
		printf("%s; %s\n", name, value);
}

static void one_sided(void)
{
	_Alignas(16) int exposed[4] = {0};
	int given[2] = {20 + rank, 30 + rank};
	MPI_Win window;

	CALL(MPI_Win_create, exposed, 16, 4, MPI_INFO_NULL, WORLD, &window);
	CALL(MPI_Win_fence, 0, window);
	CALL(MPI_Put, given, 2, MPI_INT, PEER, 1, 2, MPI_INT, window);
	book_bytes(8, 0);
	CALL(MPI_Win_fence, 0, window);
	CALL(MPI_Win_free, &window);
	for (int i = 0; i < 4; i++)
		results[4 + i] = exposed[i];
}

int main(void)
{
	CALL(MPI_Init, NULL, NULL);
	CALL(MPI_Comm_rank, WORLD, &rank);
	ranks = 2;
	double start = CALL(MPI_Wtime);
	/* The first call of a function takes another way than later ones. */
	for (int turn = 0; turn < 3; turn++) {
		blocking();
		nonblocking();
		in_place();
	}
	strings();
	one_sided();
	CALL(MPI_Barrier, WORLD);
	REQUIRE(CALL(MPI_Wtime) > start);
	for (int i = 0; i < LENGTH(results) && rank == 0; i++)
		printf("%8.2f%s", results[i], i == LENGTH(results) - 1 ? "\n" : "");
	CALL(MPI_Finalize);
	ledger_write();
	return 0;
}
