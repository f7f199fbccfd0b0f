/* The functions on descriptors, in all the spellings that large-file support and _FORTIFY_SOURCE give them. */
#include "runtime/io/intercept.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/uio.h>

#define PARADIGM IO_POSIX

/* The optional mode travels in a register like any other argument, so it can be passed on unseen. */
#define OPEN(symbol, name, parameters, arguments, flags)                                                               \
	WRAP(int, symbol, name, parameters, arguments, io_begin_open(io, path), io_end_open(io, result, flags))

#define OPEN_SPELLINGS(size)                                                                                           \
	OPEN(open##size, open, (const char *path, int flags, mode_t mode), (path, flags, mode), flags)                 \
	OPEN(__open##size, open, (const char *path, int flags, mode_t mode), (path, flags, mode), flags)               \
	OPEN(__open##size##_2, open, (const char *path, int flags), (path, flags), flags)                              \
	OPEN(openat##size, openat, (int at, const char *path, int flags, mode_t mode), (at, path, flags, mode), flags) \
	OPEN(__openat##size##_2, openat, (int at, const char *path, int flags), (at, path, flags), flags)              \
	OPEN(creat##size, creat, (const char *path, mode_t mode), (path, mode), O_WRONLY | O_CREAT | O_TRUNC)          \
	OPEN(mkstemp##size, mkstemp, (char *path), (path), UNIQUE)                                                     \
	OPEN(mkstemps##size, mkstemp, (char *path, int suffix), (path, suffix), UNIQUE)                                \
	OPEN(mkostemp##size, mkstemp, (char *path, int flags), (path, flags), (flags & ~O_ACCMODE) | UNIQUE)           \
	OPEN(mkostemps##size, mkstemp, (char *path, int suffix, int flags), (path, suffix, flags),                     \
	     (flags & ~O_ACCMODE) | UNIQUE)

#define UNIQUE (O_RDWR | O_CREAT | O_EXCL)

OPEN_SPELLINGS()
OPEN_SPELLINGS(64)

#define DUPLICATE(symbol, parameters, arguments, target, flags)                                                        \
	WRAP(int, symbol, symbol, parameters, arguments, io_begin_duplicate(io, fd, target),                           \
	     io_end_duplicate(io, fd, result, flags))

DUPLICATE(dup, (int fd), (fd), -1, 0)
DUPLICATE(dup2, (int fd, int target), (fd, target), target, 0)
DUPLICATE(dup3, (int fd, int target, int flags), (fd, target, flags), target, flags)

WRAP(int, close, close, (int fd), (fd), io_begin_close(io, fd), io_end_close(io))

WRAPPER(int, close_range, (unsigned first, unsigned last, int flags))
{
	if (io_is_recorded() && descriptors_are_ours())
		descriptors_forget(first, last);
	return NEXT(close_range)(first, last, flags);
}

WRAPPER(void, closefrom, (int first))
{
	if (io_is_recorded() && descriptors_are_ours())
		descriptors_forget(MAX(first, 0), UINT_MAX);
	NEXT(closefrom)(first);
}

#define TRANSFER(symbol, name, operation, parameters, arguments, wanted_bytes)                                         \
	WRAP(ssize_t, symbol, name, parameters, arguments, io_begin_transfer(io, fd),                                  \
	     END_TRANSFER(operation, wanted_bytes, result))

/* After a failure the vector may be unreadable. */
static uint64_t vector_bytes(const struct iovec *parts, int count, ssize_t result)
{
	uint64_t bytes = 0;
	for (int i = 0; result >= 0 && i < count; i++)
		bytes += parts[i].iov_len;
	return bytes;
}

#define POSITIONED_SPELLINGS(verb, operation, size)                                                                    \
	TRANSFER(p##verb##size, p##verb, operation, (int fd, void *data, size_t bytes, off_t at),                      \
	         (fd, data, bytes, at), bytes)                                                                         \
	TRANSFER(p##verb##v##size, p##verb##v, operation, (int fd, const struct iovec *parts, int count, off_t at),    \
	         (fd, parts, count, at), vector_bytes(parts, count, result))

#define FLAGGED(symbol, name, operation)                                                                               \
	TRANSFER(symbol, name, operation, (int fd, const struct iovec *parts, int count, off_t at, int flags),         \
	         (fd, parts, count, at, flags), vector_bytes(parts, count, result))

#define TRANSFER_SPELLINGS(verb, operation)                                                                            \
	TRANSFER(verb, verb, operation, (int fd, void *data, size_t bytes), (fd, data, bytes), bytes)                  \
	TRANSFER(verb##v, verb##v, operation, (int fd, const struct iovec *parts, int count), (fd, parts, count),      \
	         vector_bytes(parts, count, result))                                                                   \
	POSITIONED_SPELLINGS(verb, operation, )                                                                        \
	POSITIONED_SPELLINGS(verb, operation, 64)                                                                      \
	FLAGGED(p##verb##v2, p##verb##v, operation)                                                                    \
	FLAGGED(p##verb##v64v2, p##verb##v, operation)

TRANSFER_SPELLINGS(read, IO_READ)
TRANSFER_SPELLINGS(write, IO_WRITE)

TRANSFER(__read_chk, read, IO_READ, (int fd, void *data, size_t bytes, size_t room), (fd, data, bytes, room), bytes)
TRANSFER(__pread_chk, pread, IO_READ, (int fd, void *data, size_t bytes, off_t at, size_t room),
         (fd, data, bytes, at, room), bytes)
TRANSFER(__pread64_chk, pread, IO_READ, (int fd, void *data, size_t bytes, off_t at, size_t room),
         (fd, data, bytes, at, room), bytes)

#define PRINT(symbol, list_symbol, parameters, arguments)                                                              \
	WRAP_FORMATTED(symbol, list_symbol, dprintf, parameters, arguments, io_begin_transfer(io, fd),                 \
	               END_TRANSFER(IO_WRITE, MAX(result, 0), result))

PRINT(dprintf, vdprintf, (int fd, const char *format), (fd, format))
PRINT(__dprintf_chk, __vdprintf_chk, (int fd, int level, const char *format), (fd, level, format))

#define SYNC(symbol, parameters, arguments)                                                                            \
	WRAP(int, symbol, symbol, parameters, arguments, io_begin_transfer(io, fd), END_TRANSFER(IO_SYNC, 0, 0))

SYNC(fsync, (int fd), (fd))
SYNC(fdatasync, (int fd), (fd))
SYNC(syncfs, (int fd), (fd))
SYNC(sync_file_range, (int fd, off_t at, off_t bytes, unsigned flags), (fd, at, bytes, flags))
