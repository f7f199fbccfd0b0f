/* Handlers of MPI-IO. Bytes written count as sent, and bytes read as received. */
#pragma once

#include "runtime/mpi/backend/requests.h"

INLINE int on_file_open(struct call *call, const char *name, int mode, const MPI_File *made)
{
	(void)name, (void)mode, (void)made;
	return run(call, NO_PEER);
}

INLINE int on_file_close(struct call *call, const MPI_File *file)
{
	(void)file;
	return run(call, NO_PEER);
}

INLINE int on_file_sync(struct call *call, MPI_File file)
{
	(void)file;
	return run(call, NO_PEER);
}

INLINE int on_file_write(struct call *call, MPI_File file, int64_t count, MPI_Datatype type)
{
	(void)file;
	int result = run(call, NO_PEER);
	if (result == MPI_SUCCESS)
		book_untraced(call, payload_bytes(count, type), 0);
	return result;
}

/* A read that has only begun counts what it asks for. */
INLINE int on_file_start_read(struct call *call, MPI_File file, int64_t count, MPI_Datatype type)
{
	(void)file;
	int result = run(call, NO_PEER);
	if (result == MPI_SUCCESS)
		book_untraced(call, 0, payload_bytes(count, type));
	return result;
}

INLINE int on_file_read(struct call *call, MPI_File file, word *status_argument)
{
	(void)file;
	MPI_Status own = {0};
	const MPI_Status *status = need_status(status_argument, &own);
	int result = run(call, NO_PEER);
	if (result == MPI_SUCCESS)
		book_bytes(call->thread, 0, status_bytes(status));
	return result;
}
