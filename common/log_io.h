/*
 * Records and facts of file I/O. A record's value is a handle's number. A NODE_FILE's key is a record_pair() of a
 * file's number and an enum io_operation; its bytes, like those of the call above it, are sent if written and received
 * if read.
 */
#pragma once

#include "common/log_format.h"

#define FACT_FILE "file"               /* repeats: number, path */
#define FACT_FILE_HANDLE "file_handle" /* repeats: number, file, then a struct handle_origin */

/* A process names this many files, and as many handles. Their numbers are not dense. */
#define FILES_MAX 4096
#define FIRST_FILE_NUMBER 3
#define FILE_NUMBER_LIMIT (FIRST_FILE_NUMBER + 2 * FILES_MAX)

/* Stands for the files beyond that. Its handles have the numbers of their paradigms. */
#define OTHER_FILES 2

enum io_paradigm {
	IO_POSIX,
	IO_STDIO,
	IO_MPI,
	IO_PARADIGMS
};
_Static_assert(IO_PARADIGMS <= FIRST_FILE_NUMBER, "numbers for the handles of other files");

struct handle_origin {
	enum io_paradigm paradigm;
	bool is_found;     /* the trace does not show it being opened, nor closed */
	int flags;         /* as for open() */
	uint64_t comm_key; /* of those who opened it together, or 0 */
	uint64_t instance; /* tells apart the handles that a file has at one time */
};

enum io_operation {
	IO_OPEN,
	IO_READ,
	IO_WRITE,
	IO_SYNC,
	IO_CLOSE,
	IO_OPERATIONS
};

enum io_record_kind {
	RECORD_FILE_OPEN = RECORD_FIRST_IO, /* flags, as for open() */
	RECORD_FILE_DUPLICATE,              /* flags and the original's handle */
	RECORD_FILE_CLOSE,
	RECORD_FILE_READ,  /* bytes asked for; bytes moved */
	RECORD_FILE_WRITE, /* the same */
	RECORD_FILE_SYNC,  /* the same */
};

#define TRANSFER_WORDS 3
