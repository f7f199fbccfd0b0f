/* An MPI for one process, with handles of its own. */
#pragma once

#define STUB_WORLD 91
#define STUB_DOUBLE 8

int MPI_Init(int *argc, char ***argv);
int MPI_Comm_size(int comm, int *size);
int MPI_Allreduce(const void *given, void *result, int count, int type, int operation, int comm);
double MPI_Wtime(void);
int MPI_Finalize(void);
void mpi_init_(int *error);
