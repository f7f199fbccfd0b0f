/* Somebody else's PMPI tool. */
#include "../clock.h"

#include <mpi.h>
#include <stdio.h>

void (*tool_after_next_wait)(void);

static int sends;

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
	sends++;
	return PMPI_Send(buffer, count, type, peer, tag, comm);
}

void mpi_send_(void *buffer, int *count, int *type, int *peer, int *tag, int *comm, int *error);
__typeof__(mpi_send_) pmpi_send_ __attribute__((weak));

/* The call of its own is not the program's. */
void mpi_send_(void *buffer, int *count, int *type, int *peer, int *tag, int *comm, int *error)
{
	int size;

	MPI_Comm_size(MPI_COMM_WORLD, &size);
	burn(0.005);
	pmpi_send_(buffer, count, type, peer, tag, comm, error);
	printf("the tool saw a send\n");
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
	void (*hook)(void) = tool_after_next_wait;
	int result = PMPI_Wait(request, status);

	tool_after_next_wait = NULL;
	if (hook)
		hook();
	return result;
}

int MPI_Finalize(void)
{
	int total, rank;

	PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
	PMPI_Reduce(&sends, &total, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
	if (rank == 0)
		printf("the tool saw %d sends\n", total);
	return PMPI_Finalize();
}
