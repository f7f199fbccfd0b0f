#include "runtime/mpi/errors.h"

/* The same for every kind of object, and in Fortran. An MPI may pass up to two more words. */
typedef void error_handler(void *object, int *code, ...);

/* An error handler gets no data of its own, so each has a watcher to itself. */
#define EIGHT_WATCHERS(X, high) X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7)
#define WATCHERS(X) EIGHT_WATCHERS(X, 00) EIGHT_WATCHERS(X, 01) EIGHT_WATCHERS(X, 02) EIGHT_WATCHERS(X, 03)
#define WATCHER_COUNT 32

static _Atomic word watched[WATCHER_COUNT];

COLD static void watch(void *object, int *code, word third, word fourth, int index)
{
	struct thread *thread = self;
	if (thread) {
		thread->handled_error = *code;
		thread->failed_call_ticks = thread->header->call.enter_ticks;
	}
	((error_handler *)watched[index])(object, code, third, fourth);
}

#define DEFINE_WATCHER(index)                                                                                          \
	static void watch_##index(void *object, int *code, word third, word fourth)                                    \
	{                                                                                                              \
		watch(object, code, third, fourth, index);                                                             \
	}
WATCHERS(DEFINE_WATCHER)

/* A watcher stands for itself, as a binding or a tool hands it on. So does a function that finds none free. */
static word watcher_of(word function)
{
#define LIST_WATCHER(index) (word) watch_##index,
	const word watchers[WATCHER_COUNT] = {WATCHERS(LIST_WATCHER)};
	for (int i = 0; function && i < WATCHER_COUNT; i++) {
		word held = 0;
		if (function == watchers[i] || atomic_compare_exchange_strong(&watched[i], &held, function) ||
		    held == function)
			return watchers[i];
	}
	return function;
}

word mpi_call_with_error_handler(struct entry entry, word *arguments, struct caller caller)
{
	arguments[0] = watcher_of(arguments[0]);
	return mpi_call(entry, arguments, caller);
}

word mpi_invoke_nested(struct thread *thread, struct entry entry, const word *arguments)
{
	int error = thread->handled_error;
	uint64_t failed_call_ticks = thread->failed_call_ticks;
	word result = mpi_invoke(route_of(entry)->next, arguments, entry.arity);
	thread->handled_error = error;
	thread->failed_call_ticks = failed_call_ticks;
	return result;
}
