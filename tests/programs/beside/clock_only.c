/* The benchmark's control: a tracer that only reads the clock, $CLOCK_READINGS times a call in C and in Fortran alike.
 */
#include "common/clock.h"

#include <mpi.h>
#include <stdlib.h>

static volatile unsigned long long last_ticks;
static long readings_a_side;

__attribute__((constructor)) static void configure(void)
{
	readings_a_side = strtol(getenv("CLOCK_READINGS") ?: "2", NULL, 10) / 2;
}

static inline void read_clock(void)
{
	for (long i = 0; i < readings_a_side; i++)
		last_ticks = clock_ticks(true);
}

#define TIMED(call) (read_clock(), (call), read_clock())

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request)
{
	int result;
	TIMED(result = PMPI_Irecv(buffer, count, type, peer, tag, comm, request));
	return result;
}

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request)
{
	int result;
	TIMED(result = PMPI_Isend(buffer, count, type, peer, tag, comm, request));
	return result;
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses)
{
	int result;
	TIMED(result = PMPI_Waitall(count, requests, statuses));
	return result;
}

typedef void fortran_start(void *buffer, int *count, int *type, int *peer, int *tag, int *comm, int *request,
                           int *error);
typedef void fortran_waitall(int *count, int *requests, int *statuses, int *error);
fortran_start mpi_irecv_, mpi_isend_;
fortran_waitall mpi_waitall_;
__attribute__((weak)) fortran_start pmpi_irecv_, pmpi_isend_;
__attribute__((weak)) fortran_waitall pmpi_waitall_;

void mpi_irecv_(void *buffer, int *count, int *type, int *peer, int *tag, int *comm, int *request, int *error)
{
	TIMED(pmpi_irecv_(buffer, count, type, peer, tag, comm, request, error));
}

void mpi_isend_(void *buffer, int *count, int *type, int *peer, int *tag, int *comm, int *request, int *error)
{
	TIMED(pmpi_isend_(buffer, count, type, peer, tag, comm, request, error));
}

void mpi_waitall_(int *count, int *requests, int *statuses, int *error)
{
	TIMED(pmpi_waitall_(count, requests, statuses, error));
}
