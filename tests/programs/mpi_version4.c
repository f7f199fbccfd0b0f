/* What MPI 4 added, on two ranks. */
#include "ledger.h"

#define WORLD MPI_COMM_WORLD
#define PEER (1 - rank)

static int out[16] = {1, 2, 3, 4, 5, 6, 7, 8}, in[16];

/* Needs 2 GiB of memory. */
static void beyond_int(void)
{
	const MPI_Count bytes = (1LL << 31) + 8;
	char *buffer = calloc(bytes, 1);

	REQUIRE(buffer != NULL);
	if (rank == 0) {
		CALL(MPI_Send_c, buffer, bytes, MPI_BYTE, 1, 1, WORLD);
		book_send(1, bytes);
	} else {
		CALL(MPI_Recv_c, buffer, bytes, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
		book_receive(bytes);
	}
	free(buffer);
}

static void large_counts(void)
{
	const MPI_Count counts[] = {1, 3};
	MPI_Request request;

	CALL(MPI_Irecv_c, in, 16, MPI_INT, PEER, 1, WORLD, &request);
	CALL(MPI_Send_c, out, 5, MPI_INT, PEER, 1, WORLD);
	book_send(PEER, 20);
	CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
	book_receive(20);
	CALL(MPI_Allgatherv_c, out, counts[rank], MPI_INT, in, counts, (MPI_Aint[]){0, 1}, MPI_INT, WORLD);
	book_bytes(4 * counts[rank], 16);
	CALL(MPI_Bcast_c, in, 2, MPI_INT, 1, WORLD);
	book_bytes(8L * rank, 8L * PEER);
}

static void persistent_collectives(void)
{
	MPI_Request requests[2];

	CALL(MPI_Allreduce_init, out, in, 2, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[0]);
	CALL(MPI_Bcast_init, &in[4], 3, MPI_INT, 1, WORLD, MPI_INFO_NULL, &requests[1]);
	for (int round = 0; round < 3; round++) {
		CALL(MPI_Startall, 2, requests);
		book_bytes(8 + 12L * rank, 8 + 12L * PEER);
		CALL(MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
		REQUIRE(in[1] == 4);
	}
	for (int i = 0; i < 2; i++)
		CALL(MPI_Request_free, &requests[i]);
}

static void partitioned(void)
{
	MPI_Request request;

	if (rank == 0)
		CALL(MPI_Psend_init, out, 4, 2, MPI_INT, 1, 2, WORLD, MPI_INFO_NULL, &request);
	else
		CALL(MPI_Precv_init, in, 4, 2, MPI_INT, 0, 2, WORLD, MPI_INFO_NULL, &request);
	for (int round = 0; round < 2; round++) {
		CALL(MPI_Start, &request);
		if (rank == 0) {
			book_send(1, 32);
			CALL(MPI_Pready_range, 0, 3, request);
		}
		CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
		book_receive(32L * rank);
	}
	REQUIRE(rank == 0 || in[7] == 8);
	CALL(MPI_Request_free, &request);
}

static void both_ways(void)
{
	MPI_Request request;

	CALL(MPI_Isendrecv, out, 1 + rank, MPI_INT, PEER, 3, in, 1 + PEER, MPI_INT, PEER, 3, WORLD, &request);
	book_send(PEER, 4L * (1 + rank));
	CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
	book_receive(4L * (1 + PEER));
}

static void wildcard(void)
{
	MPI_Request request;

	CALL(MPI_Isendrecv, out, 1, MPI_INT, PEER, 3, in, 16, MPI_INT, MPI_ANY_SOURCE, 3, WORLD, &request);
	CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
}

static void additions(void)
{
	large_counts();
	persistent_collectives();
	partitioned();
	both_ways();
}

static void use_session(MPI_Session session)
{
	MPI_Group group;
	MPI_Comm comm;

	CALL(MPI_Group_from_session_pset, session, "mpi://WORLD", &group);
	CALL(MPI_Comm_create_from_group, group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
	CALL(MPI_Group_free, &group);
	CALL(MPI_Comm_rank, comm, &rank);
	CALL(MPI_Comm_size, comm, &ranks);
	CALL(MPI_Sendrecv, out, 2, MPI_INT, PEER, 1, in, 2, MPI_INT, PEER, 1, comm, MPI_STATUS_IGNORE);
	book_send(PEER, 8);
	book_receive(8);
	CALL(MPI_Barrier, comm);
	CALL(MPI_Comm_free, &comm);
}

/* There is no MPI_Init, and the second session outlives the first. */
static int sessions(void)
{
	MPI_Session each[2];

	for (int i = 0; i < 2; i++)
		CALL(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &each[i]);
	for (int i = 0; i < 2; i++) {
		use_session(each[i]);
		CALL(MPI_Session_finalize, &each[i]);
	}
	ledger_write();
	return 0;
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"additions", additions}, {"wildcard", wildcard}, {"beyond_int", beyond_int}};

	if (argc == 2 && strcmp(argv[1], "sessions") == 0)
		return sessions();
	return ledger_main(argc, argv, scenarios, LENGTH(scenarios));
}
