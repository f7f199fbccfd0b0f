/* The file functions that the runtime intercepts: name, enum call_role. Other spellings, such as open64, count here. */
#pragma once

// clang-format off
#define POSIX_CALLS(X) \
	X(open, IO_METADATA) X(openat, IO_METADATA) X(creat, IO_METADATA) X(mkstemp, IO_METADATA) \
	X(dup, IO_METADATA) X(dup2, IO_METADATA) X(dup3, IO_METADATA) X(close, IO_METADATA) \
	X(read, IO) X(pread, IO) X(readv, IO) X(preadv, IO) \
	X(write, IO) X(pwrite, IO) X(writev, IO) X(pwritev, IO) X(dprintf, IO) \
	X(fsync, IO) X(fdatasync, IO) X(sync_file_range, IO) X(syncfs, IO)

#define STDIO_CALLS(X) \
	X(fopen, IO_METADATA) X(freopen, IO_METADATA) X(tmpfile, IO_METADATA) X(fclose, IO_METADATA) \
	X(fread, IO) X(fgets, IO) X(fgetc, IO) X(getchar, IO) X(getline, IO) X(fscanf, IO) X(scanf, IO) \
	X(fwrite, IO) X(fputs, IO) X(puts, IO) X(fputc, IO) X(putchar, IO) X(fprintf, IO) X(printf, IO) \
	X(fflush, IO)
// clang-format on

#define IO_CALLS(X) POSIX_CALLS(X) STDIO_CALLS(X)
