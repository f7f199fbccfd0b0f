/* One call of a file function: an io_begin function, the real one, and the io_end function of the same name. */
#pragma once

#include "common/calls.h"
#include "runtime/io/descriptors.h"
#include "runtime/io/next.h"

#include <pthread.h>
#include <stdarg.h>

struct io_call {
	enum call_id id;
	enum io_paradigm paradigm;
	struct caller caller;
	struct thread *thread; /* NULL if the call is not recorded */
	struct open_file file;
	struct open_file closed;
	bool logs_close;
	int64_t position; /* for calls that do not tell how much they read */
	struct _pthread_cleanup_buffer cleanup;
};

/* `path` may be NULL. `result` is the new descriptor, or negative; `flags` are as for open(). */
void io_begin_open(struct io_call *io, const char *path);
void io_end_open(struct io_call *io, int result, int flags);

/* Ended by io_end_open(). */
void io_begin_reopen(struct io_call *io, int fd);

/* `target` is negative if the kernel picks it. */
void io_begin_duplicate(struct io_call *io, int fd, int target);
void io_end_duplicate(struct io_call *io, int fd, int result, int flags);

void io_begin_close(struct io_call *io, int fd);
void io_end_close(struct io_call *io);

/* The end is only for a call that is recorded. Negative `bytes` count as none. */
void io_begin_transfer(struct io_call *io, int fd);
void io_end_transfer(struct io_call *io, enum io_operation operation, uint64_t wanted_bytes, int64_t bytes);

void io_start_clock(struct thread *thread);
void io_stop_clock(struct thread *thread);

INLINE bool io_is_recorded(void)
{
	return unlikely(atomic_load_explicit(&process.state, memory_order_relaxed) == PROCESS_RECORDING) &&
	       process.records_regions;
}

// NOLINTBEGIN(bugprone-macro-parentheses): types and lists of parameters

/* The wrappers get their names from the assembler, since libc's headers rename or define many of these functions. */
#define WRAPPER(type, symbol, parameters)                                                                              \
	EXPORT type wrap_##symbol parameters __asm__(#symbol);                                                         \
	EXPORT type wrap_##symbol parameters

/* The function that `symbol` would be without its wrapper. */
#define NEXT(symbol)                                                                                                   \
	({                                                                                                             \
		static void *_Atomic found;                                                                            \
		void *function = atomic_load_explicit(&found, memory_order_relaxed);                                   \
		if (unlikely(!function))                                                                               \
			atomic_store_explicit(&found, function = next_function(#symbol), memory_order_relaxed);        \
		(__typeof__(&wrap_##symbol))function;                                                                  \
	})

/* Calls the next `symbol` and yields its result. `begin` and `end` are statements that see `io`, and `end` `result`. */
#define INTERCEPT(symbol, name, arguments, begin, end)                                                                 \
	({                                                                                                             \
		__auto_type next = NEXT(symbol);                                                                       \
		__typeof__(next arguments) result;                                                                     \
		if (!io_is_recorded()) {                                                                               \
			result = next arguments;                                                                       \
		} else {                                                                                               \
			struct io_call call, *io = &call;                                                              \
			io->id = CALL_##name;                                                                          \
			io->paradigm = PARADIGM;                                                                       \
			io->caller = CALLER;                                                                           \
			io->thread = NULL;                                                                             \
			begin;                                                                                         \
			if (io->thread)                                                                                \
				io_start_clock(io->thread);                                                            \
			result = next arguments;                                                                       \
			if (io->thread)                                                                                \
				io_stop_clock(io->thread);                                                             \
			end;                                                                                           \
		}                                                                                                      \
		result;                                                                                                \
	})

/* Defines `symbol`, which counts as the function `name` of the PARADIGM that the file has defined. */
#define WRAP(type, symbol, name, parameters, arguments, begin, end)                                                    \
	WRAPPER(type, symbol, parameters)                                                                              \
	{                                                                                                              \
		return INTERCEPT(symbol, name, arguments, begin, end);                                                 \
	}

/* The same for a function of a `format` and more, which passes `list` to `list_symbol`. */
#define WRAP_VARIADIC(symbol, list_symbol, name, parameters, arguments, begin, end)                                    \
	WRAPPER(int, symbol, parameters)                                                                               \
	{                                                                                                              \
		va_list list;                                                                                          \
		va_start(list, format);                                                                                \
		int outcome = INTERCEPT(list_symbol, name, arguments, begin, end);                                     \
		va_end(list);                                                                                          \
		return outcome;                                                                                        \
	}

#define UNPACK(...) __VA_ARGS__

/* Defines both. `parameters` and `arguments` end with the format. */
#define WRAP_FORMATTED(symbol, list_symbol, name, parameters, arguments, begin, end)                                   \
	WRAP(int, list_symbol, name, (UNPACK parameters, va_list list), (UNPACK arguments, list), begin, end)          \
	WRAP_VARIADIC(symbol, list_symbol, name, (UNPACK parameters, ...), (UNPACK arguments, list), begin, end)

/* The sizes are worked out only if they are needed. */
#define END_TRANSFER(operation, wanted_bytes, bytes)                                                                   \
	if (io->thread)                                                                                                \
	io_end_transfer(io, operation, wanted_bytes, bytes)

// NOLINTEND(bugprone-macro-parentheses)
