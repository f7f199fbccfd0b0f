/* The back end for one MPI: compiled once for each mpi.h, as one unit so that the handlers inline into their glue. */
#include "runtime/mpi/backend/completion.h"
#include "runtime/mpi/backend/files.h"
#include "runtime/mpi/backend/lifecycle.h"
#include "runtime/mpi/backend/neighbours.h"
#include "runtime/mpi/backend/p2p.h"
#include "runtime/mpi/backend/windows.h"

#define GLUE(name, arity, form, wide, handle)                                                                          \
	static word record_##name(struct thread *thread, word *arguments, void *next, uintptr_t busy_sp)               \
	{                                                                                                              \
		struct call call = {thread, next, arguments, arity, form, wide, false};                                \
		int result = handle;                                                                                   \
		call_close_to(thread, busy_sp);                                                                        \
		return unlikely(call.hides_error) ? MPI_SUCCESS : (word)result;                                        \
	}

#include "mpi_glue.h"

static bool bind_backend(mpi_handler *handlers)
{
	struct handle_table *tables[] = {&comms,   &formed_comms,        &requests,  &probed_messages,
	                                 &windows, &synchronised_groups, &mpi_files, NULL};
	if (!abi_matches())
		return false;
	for (size_t i = 0; tables[i]; i++)
		if (!handles_grow(tables[i]))
			return false;
	bind_handlers(handlers);
	return true;
}

const struct mpi_backend BACKEND_NAME = {bind_backend, HAS_THIN_BINDINGS};
