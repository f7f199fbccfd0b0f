/* Needs libc alone, and is async-signal-safe. */
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Whether this much can be written without a SIGPIPE or, under `ulimit -f`, a SIGXFSZ that would end the process. */
static inline bool standard_error_takes(size_t bytes)
{
	struct stat status;
	if (fstat(STDERR_FILENO, &status))
		return false;
	struct pollfd stream = {STDERR_FILENO, POLLOUT, 0};
	if (!S_ISREG(status.st_mode))
		return poll(&stream, 1, 0) > 0 && stream.revents == POLLOUT;
	bool appends = fcntl(STDERR_FILENO, F_GETFL) & O_APPEND;
	off_t offset = appends ? status.st_size : syscall(SYS_lseek, STDERR_FILENO, 0, SEEK_CUR);
	struct rlimit limit;
	return getrlimit(RLIMIT_FSIZE, &limit) || offset + bytes <= limit.rlim_cur;
}
