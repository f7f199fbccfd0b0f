/* Stands in for the build id of a binary that has none. Async-signal-safe. */
#pragma once

#include "common/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#define FILE_STAMP_PREFIX "stamp-"
#define FILE_STAMP_BYTES 24

static inline const char *file_stamp(const char *path, char stamp[FILE_STAMP_BYTES])
{
	struct stat status = {0};
	stat(path, &status);
	uint64_t hash = hash_combine(hash_combine(status.st_size, status.st_mtim.tv_sec), status.st_mtim.tv_nsec);
	snprintf(stamp, FILE_STAMP_BYTES, FILE_STAMP_PREFIX "%016" PRIx64, hash_combine(hash, status.st_ino));
	return stamp;
}
