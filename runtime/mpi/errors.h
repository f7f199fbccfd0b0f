/*
 * An MPI can return success from a call that has failed if the program's error handler clears the code; MPICH 5 does
 * after any handler. The arguments of such a call may be invalid and its results unset, so the error handlers are
 * watched.
 */
#pragma once

#include "runtime/mpi/dispatch.h"

/* mpi_call() for the functions that make an error handler of their first argument. */
word mpi_call_with_error_handler(struct entry entry, word *arguments, struct caller caller);

/* mpi_invoke() for a call that a callback makes inside another: its error is not that of the outer call. */
word mpi_invoke_nested(struct thread *thread, struct entry entry, const word *arguments);

/* Returns the code that an error handler was given during the call that has just stopped, or 0. */
INLINE int mpi_take_handled_error(struct thread *thread)
{
	int error = thread->handled_error;
	if (likely(!error))
		return 0;
	thread->handled_error = 0;
	return thread->failed_call_ticks == thread->header->call.enter_ticks ? error : 0;
}
