/* The functions of stdio. Their own reads and writes stay inside libc, so the bytes are those that the program passes.
 */
#include "runtime/io/intercept.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define PARADIGM IO_STDIO

/* Negative for streams in memory, and for the NULL of fflush(). */
static int descriptor_of(FILE *stream)
{
	int saved_errno = errno;
	int fd = stream ? fileno_unlocked(stream) : -1;
	errno = saved_errno;
	return fd;
}

static int mode_flags(const char *mode)
{
	int flags = *mode == 'r' ? O_RDONLY : O_WRONLY | O_CREAT | (*mode == 'a' ? O_APPEND : O_TRUNC);
	for (; *mode && *mode != ','; mode++)
		if (*mode == '+')
			flags = (flags & ~O_ACCMODE) | O_RDWR;
		else
			flags |= *mode == 'x' ? O_EXCL : *mode == 'e' ? O_CLOEXEC : 0;
	return flags;
}

#define OPEN(symbol, name, parameters, arguments, begin, mode)                                                         \
	WRAP(FILE *, symbol, name, parameters, arguments, begin,                                                       \
	     io_end_open(io, descriptor_of(result), mode_flags(mode)))

#define OPEN_SPELLINGS(size)                                                                                           \
	OPEN(fopen##size, fopen, (const char *path, const char *mode), (path, mode), io_begin_open(io, path), mode)    \
	OPEN(freopen##size, freopen, (const char *path, const char *mode, FILE *stream), (path, mode, stream),         \
	     io_begin_reopen(io, descriptor_of(stream)), mode)                                                         \
	OPEN(tmpfile##size, tmpfile, (void), (), io_begin_open(io, NULL), "w+x")

OPEN_SPELLINGS()
OPEN_SPELLINGS(64)

WRAP(int, fclose, fclose, (FILE * stream), (stream), io_begin_close(io, descriptor_of(stream)), io_end_close(io))

WRAPPER(int, pclose, (FILE * stream))
{
	if (io_is_recorded())
		descriptor_forget(descriptor_of(stream));
	return NEXT(pclose)(stream);
}

#define BEGIN(stream) io_begin_transfer(io, descriptor_of(stream))

static void end_text(struct io_call *io, enum io_operation operation, int64_t bytes)
{
	io_end_transfer(io, operation, MAX(bytes, 0), bytes);
}

/* For the calls that ask for no particular size. */
#define END_TEXT(operation, bytes)                                                                                     \
	if (io->thread)                                                                                                \
	end_text(io, operation, bytes)

#define TEXT(type, symbol, name, operation, stream, parameters, arguments, bytes)                                      \
	WRAP(type, symbol, name, parameters, arguments, BEGIN(stream), END_TEXT(operation, bytes))

#define BLOCKS(symbol, name, operation, parameters, arguments)                                                         \
	WRAP(size_t, symbol, name, parameters, arguments, BEGIN(stream),                                               \
	     END_TRANSFER(operation, size *count, size *result))

#define GET_LINE(symbol, parameters, arguments)                                                                        \
	TEXT(char *, symbol, fgets, IO_READ, stream, parameters, arguments, result ? strlen(result) : 0)

#define GET_BYTE(symbol) TEXT(int, symbol, fgetc, IO_READ, stream, (FILE * stream), (stream), result != EOF)
#define PUT_BYTE(symbol)                                                                                               \
	TEXT(int, symbol, fputc, IO_WRITE, stream, (int byte, FILE *stream), (byte, stream), result != EOF)

#define SPELLINGS(lock)                                                                                                \
	BLOCKS(fread##lock, fread, IO_READ, (void *data, size_t size, size_t count, FILE *stream),                     \
	       (data, size, count, stream))                                                                            \
	BLOCKS(__fread##lock##_chk, fread, IO_READ,                                                                    \
	       (void *data, size_t room, size_t size, size_t count, FILE *stream), (data, room, size, count, stream))  \
	BLOCKS(fwrite##lock, fwrite, IO_WRITE, (const void *data, size_t size, size_t count, FILE *stream),            \
	       (data, size, count, stream))                                                                            \
	GET_LINE(fgets##lock, (char *text, int size, FILE *stream), (text, size, stream))                              \
	GET_LINE(__fgets##lock##_chk, (char *text, size_t room, int size, FILE *stream), (text, room, size, stream))   \
	GET_BYTE(fgetc##lock)                                                                                          \
	GET_BYTE(getc##lock)                                                                                           \
	PUT_BYTE(fputc##lock)                                                                                          \
	PUT_BYTE(putc##lock)                                                                                           \
	TEXT(int, getchar##lock, getchar, IO_READ, stdin, (void), (), result != EOF)                                   \
	TEXT(int, putchar##lock, putchar, IO_WRITE, stdout, (int byte), (byte), result != EOF)                         \
	TEXT(int, fputs##lock, fputs, IO_WRITE, stream, (const char *text, FILE *stream), (text, stream),              \
	     result == EOF ? 0 : strlen(text))                                                                         \
	TEXT(int, fflush##lock, fflush, IO_SYNC, stream, (FILE * stream), (stream), 0)

SPELLINGS()
SPELLINGS(_unlocked)

/* What getc() and putc() became before glibc 2.28. */
GET_BYTE(_IO_getc)
PUT_BYTE(_IO_putc)

TEXT(int, puts, puts, IO_WRITE, stdout, (const char *text), (text), result == EOF ? 0 : strlen(text) + 1)
TEXT(ssize_t, getline, getline, IO_READ, stream, (char **text, size_t *room, FILE *stream), (text, room, stream),
     result)

#define GET_UNTIL(symbol)                                                                                              \
	TEXT(ssize_t, symbol, getline, IO_READ, stream, (char **text, size_t *room, int end, FILE *stream),            \
	     (text, room, end, stream), result)

GET_UNTIL(getdelim)
GET_UNTIL(__getdelim)

#define PRINT(symbol, list_symbol, name, stream, parameters, arguments)                                                \
	WRAP_FORMATTED(symbol, list_symbol, name, parameters, arguments, BEGIN(stream), END_TEXT(IO_WRITE, result))

PRINT(fprintf, vfprintf, fprintf, stream, (FILE * stream, const char *format), (stream, format))
PRINT(__fprintf_chk, __vfprintf_chk, fprintf, stream, (FILE * stream, int level, const char *format),
      (stream, level, format))
PRINT(printf, vprintf, printf, stdout, (const char *format), (format))
PRINT(__printf_chk, __vprintf_chk, printf, stdout, (int level, const char *format), (level, format))

static int64_t position_of(FILE *stream)
{
	int saved_errno = errno;
	int64_t position = ftello(stream);
	errno = saved_errno;
	return position;
}

static void begin_scan(struct io_call *io, FILE *stream)
{
	BEGIN(stream);
	io->position = io->thread ? position_of(stream) : 0;
}

#define SCAN(symbol, list_symbol, name, stream, parameters, arguments)                                                 \
	WRAP_FORMATTED(symbol, list_symbol, name, parameters, arguments, begin_scan(io, stream),                       \
	               END_TEXT(IO_READ, position_of(stream) - io->position))

#define SCAN_SPELLINGS(standard)                                                                                       \
	SCAN(standard##fscanf, standard##vfscanf, fscanf, stream, (FILE * stream, const char *format),                 \
	     (stream, format))                                                                                         \
	SCAN(standard##scanf, standard##vscanf, scanf, stdin, (const char *format), (format))

SCAN_SPELLINGS()
SCAN_SPELLINGS(__isoc99_)
SCAN_SPELLINGS(__isoc23_)
