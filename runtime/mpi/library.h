/* Finds the symbols of the program's MPI, which may have been loaded late and with local scope. */
#pragma once

#include <stdbool.h>

/* Returns the function that the program would call without strail, or NULL. */
void *mpi_find_next(const char *name);

/* Whether only strail has this function, and the MPI whose functions have been found does not. */
bool mpi_is_absent(const char *name);

/* Returns a symbol of the MPI whose functions have been found, or the program's own copy of it, or NULL. */
void *mpi_find_symbol(const char *name);

/* Whether the program's calls of this function go to somebody else first. */
bool mpi_is_interposed(const char *name);
