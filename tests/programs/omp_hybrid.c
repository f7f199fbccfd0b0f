/* MPI with OpenMP. In each step the threads' shares differ, and the primary reduces inside the region. */
#include "clock.h"
#include "scenario.h"

#include <mpi.h>
#include <omp.h>

static __attribute__((noinline)) void relax(double seconds)
{
	burn(seconds);
}

static int step(void)
{
	int threads = 0;
#pragma omp parallel num_threads(2)
	{
		relax(0.005 * (1 + omp_get_thread_num()));
#pragma omp critical
		threads++;
#pragma omp barrier
#pragma omp master
		MPI_Allreduce(MPI_IN_PLACE, &threads, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	}
	return threads;
}

int main(int argc, char **argv)
{
	int provided, size;
	MPI_Comm copy;
	MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
	MPI_Comm_dup(MPI_COMM_WORLD, &copy);
	MPI_Comm_size(copy, &size);
	for (int i = 0; i < 10; i++) {
		REQUIRE(step() == 2 * size);
		relax(0.002);
		MPI_Barrier(copy);
	}
	MPI_Finalize();
	return 0;
}
