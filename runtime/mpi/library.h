/* Finds the symbols of the program's MPI, which may have been loaded late and with local scope. */
#pragma once

/* Returns the definition that the program would call without strail, or NULL. */
void *mpi_find_next(const char *name);

/* Returns one of MPI's variables, or the program's own copy of it, or NULL. */
void *mpi_find_variable(const char *name);
