/* Two ranks that pause with MPI_Pcontrol, with requests and regions open across both edges. */
#include "clock.h"
#include "scenario.h"

#include <mpi.h>
#include <strail.h>

#define WORLD MPI_COMM_WORLD

static int rank;

static __attribute__((noinline)) void exchange(void)
{
	int got;
	MPI_Sendrecv(&rank, 1, MPI_INT, !rank, 0, &got, 1, MPI_INT, !rank, 0, WORLD, MPI_STATUS_IGNORE);
	REQUIRE(got == !rank);
}

static __attribute__((noinline)) void start(int tag, int *got, MPI_Request requests[3])
{
	MPI_Irecv(got, 1, MPI_INT, !rank, tag, WORLD, &requests[0]);
	MPI_Isend(&rank, 1, MPI_INT, !rank, tag, WORLD, &requests[1]);
	MPI_Ibarrier(WORLD, &requests[2]);
}

static __attribute__((noinline)) void pause_for_a_while(void)
{
	MPI_Request before[3], during[3], across[3];
	int got[3];
	start(1, &got[0], before);
	start(2, &got[1], across);
	MPI_Pcontrol(0);
	MPI_Waitall(3, before, MPI_STATUSES_IGNORE);
	for (int i = 0; i < 100; i++)
		exchange();
	burn(0.1);
	start(3, &got[2], during);
	MPI_Pcontrol(1);
	MPI_Waitall(3, across, MPI_STATUSES_IGNORE);
	MPI_Waitall(3, during, MPI_STATUSES_IGNORE);
	REQUIRE(got[0] == !rank && got[1] == !rank && got[2] == !rank);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	strail_region_begin("all");
	for (int i = 0; i < 3; i++)
		exchange();
	pause_for_a_while();
	exchange();
	strail_pause();
	MPI_Barrier(WORLD);
	strail_resume();
	strail_region_end("all");
	MPI_Finalize();
	return 0;
}
