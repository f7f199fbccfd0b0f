/* Serial stubs, as programs bring along. With PROFILING they pass for a real MPI, and one that strail does not know. */
#include "stubs.h"

#include <string.h>

int MPI_Init(int *argc, char ***argv) // NOLINT(readability-non-const-parameter): MPI's signature
{
	(void)argc, (void)argv;
	return 0;
}

#ifdef PROFILING
int PMPI_Init(int *argc, char ***argv) __attribute__((alias("MPI_Init")));
#endif

void mpi_init_(int *error)
{
	*error = MPI_Init(NULL, NULL);
}

int MPI_Comm_size(int comm, int *size)
{
	*size = 1;
	return comm != STUB_WORLD;
}

int MPI_Allreduce(const void *given, void *result, int count, int type, int operation, int comm)
{
	(void)operation;
	memcpy(result, given, (size_t)count * type);
	return comm != STUB_WORLD;
}

double MPI_Wtime(void)
{
	return 12.5;
}

int MPI_Finalize(void)
{
	return 0;
}
