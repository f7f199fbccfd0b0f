/*
 * Code that runs on several versions of MPI, as mpi4py does, refers to the newer functions weakly and calls them if
 * they are there. Our exports would make them all seem to be, so the references to those that are not are made null
 * again.
 */
#pragma once

#include <stdint.h>

/* In the module that holds `pc`, once. */
void mpi_hide_absent_from(uintptr_t pc);

void mpi_hide_absent_from_all(void);
