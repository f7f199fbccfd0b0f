/*
 * The exports know no MPI: every parameter of MPI is an integer or a pointer, so they pass words along. The back end,
 * picked at MPI_Init, gives the words their types.
 */
#pragma once

#include "common/calls.h"
#include "runtime/call.h"

typedef uintptr_t word;

/* An export's array holds one of these two numbers of words. */
#define FEW_WORDS 6
#define MANY_WORDS 14

/* Runs `next` between call_start() and call_stop(), and logs what it did. */
typedef word (*mpi_handler)(struct thread *thread, void *next, word *arguments);

struct mpi_backend {
	/* Returns false if the MPI in this process is not its own. Calls nothing that needs MPI_Init. */
	bool (*bind)(mpi_handler *handlers);
};

word mpi_call(enum call_id id, word *arguments, struct caller caller);

double mpi_read_clock(enum call_id id, struct caller caller);

INLINE word mpi_invoke(void *next, const word *a, int arity)
{
	typedef word (*few)(word, word, word, word, word, word);
	typedef word (*some)(word, word, word, word, word, word, word, word);
	typedef word (*many)(word, word, word, word, word, word, word, word, word, word, word, word, word, word);
	if (arity <= FEW_WORDS)
		return ((few)next)(a[0], a[1], a[2], a[3], a[4], a[5]);
	if (arity <= 8)
		return ((some)next)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
	return ((many)next)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13]);
}
