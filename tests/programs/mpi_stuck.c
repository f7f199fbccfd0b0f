/* Ways to hang, and to look like it. Each rank creates ready.<rank> just before. */
#include "scenario.h"

#include <mpi.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank, ranks, value;

static void announce(void)
{
	char name[32];
	snprintf(name, sizeof(name), "ready.%d", rank);
	REQUIRE(fclose(fopen(name, "w")) == 0);
}

static void receive(int peer)
{
	MPI_Recv(&value, 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
}

static void ring(void)
{
	announce();
	receive((rank + 1) % ranks);
}

static void await_two(int first, int second)
{
	int values[2];
	MPI_Request requests[3] = {MPI_REQUEST_NULL};
	MPI_Irecv(&values[0], 1, MPI_INT, first, 0, WORLD, &requests[1]);
	MPI_Irecv(&values[1], 1, MPI_INT, second, 0, WORLD, &requests[2]);
	MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
}

static void poll_for(int peer)
{
	MPI_Request request;
	MPI_Irecv(&value, 1, MPI_INT, peer, 0, WORLD, &request);
	for (int done = 0; !done; usleep(2000))
		MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

/* Four ranks. Rank 3 could still free the others. */
static void vague(void)
{
	announce();
	if (rank == 0)
		await_two(1, 3);
	if (rank == 1)
		receive(MPI_ANY_SOURCE);
	if (rank == 2)
		poll_for(3);
	sleep(300);
}

/* Four ranks. Ranks 2 and 3 miss a barrier of 1, 2 and 3, and rank 0, which is no member, is done. */
static void absent(void)
{
	MPI_Comm three;
	MPI_Comm_split(WORLD, rank > 0, -rank, &three);
	MPI_Barrier(three);
	announce();
	if (rank == 1)
		MPI_Barrier(three);
	if (rank > 1)
		receive(1);
}

/* Two ranks that never stop, and are nearly always in a call with each other. */
static void busy(void)
{
	announce();
	for (;;)
		MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"ring", ring}, {"vague", vague}, {"absent", absent}, {"busy", busy}};
	const struct scenario *scenario = scenario_find(argv, scenarios, LENGTH(scenarios));
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &ranks);
	scenario->run();
	MPI_Finalize();
	return 0;
}
