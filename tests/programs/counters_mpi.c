/* Rank 1 spins in one MPI_Recv while rank 0 computes. */
#include "clock.h"

#include <mpi.h>

int main(int argc, char **argv)
{
	int rank, word = 0;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (rank == 0) {
		burn(0.8);
		MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
	} else {
		MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	return MPI_Finalize();
}
