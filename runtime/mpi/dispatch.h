/*
 * The exports know no MPI: every parameter of MPI is an integer or a pointer, so they pass words along. The back end,
 * picked as MPI starts, gives the words of the C interface their types.
 *
 * A call from Fortran is counted where it enters, and described when the binding calls C, under either of C's names.
 * The binding has turned Fortran's handles and constants into C's by then.
 */
#pragma once

#include "common/calls.h"
#include "runtime/call.h"

typedef uintptr_t word;

/* The names of one function. */
enum binding {
	BINDING_C,         /* MPI_Send */
	BINDING_PROFILING, /* PMPI_Send */
	BINDING_FORTRAN,   /* mpi_send_ */
	BINDING_F08,       /* mpi_send_f08_ */
	BINDING_F08TS,     /* mpi_send_f08ts_ */
	BINDING_CPTR,      /* mpi_alloc_mem_cptr_ */
	/* How MPICH 4.0 spells mpi_type_size_c_f08_ and mpi_send_c_f08ts_. */
	BINDING_F08_LARGE,
	BINDING_F08TS_LARGE,
	BINDINGS
};

struct entry {
	uint16_t id; /* enum call_id */
	uint8_t binding;
	uint8_t arity;
};

/* An export's array holds one of these numbers of words. */
#define FEW_WORDS 6
#define SOME_WORDS 8
#define MANY_WORDS 14
#define WORDS_FOR(arity) ((arity) <= FEW_WORDS ? FEW_WORDS : (arity) <= SOME_WORDS ? SOME_WORDS : MANY_WORDS)

/*
 * Runs `next` between call_start() and call_stop(), logs what it did and closes the call. Below a Fortran binding,
 * `busy_sp` is the thread's `caller.sp`, and it stays busy; else that is 0.
 */
typedef word (*mpi_handler)(struct thread *thread, word *arguments, void *next, uintptr_t busy_sp);

struct mpi_backend {
	/* Returns false if the MPI in this process is not its own. Calls nothing that needs MPI_Init. */
	bool (*bind)(mpi_handler *handlers);
};

/* Where one name of a function leads. */
struct route {
	void *next;
	_Atomic mpi_handler handler; /* NULL until `next` is set, and a call has gone this way */
};

extern HIDDEN struct route mpi_routes[BINDINGS][MPI_CALL_COUNT];

/* mpi_dispatch(), not inlined. */
word mpi_call(struct entry entry, word *arguments, struct caller caller);

/* For the first call of its kind, one without a handler, and one that is not the program's or not recorded. */
word mpi_call_unusual(struct entry entry, word *arguments, struct caller caller);

/* Opens the usual call: one of the program, on a thread that records. Else returns NULL. */
struct thread *mpi_open(enum call_id id, struct caller caller);

void mpi_record_without_c(struct thread *thread);
double mpi_read_clock(struct entry entry, struct caller caller);

INLINE word mpi_invoke(void *next, const word *a, int arity)
{
	typedef word (*few)(word, word, word, word, word, word);
	typedef word (*some)(word, word, word, word, word, word, word, word);
	typedef word (*many)(word, word, word, word, word, word, word, word, word, word, word, word, word, word);
	if (arity <= FEW_WORDS)
		return ((few)next)(a[0], a[1], a[2], a[3], a[4], a[5]);
	if (arity <= SOME_WORDS)
		return ((some)next)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
	return ((many)next)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13]);
}

INLINE struct route *route_of(struct entry entry)
{
	return &mpi_routes[entry.binding][entry.id];
}

INLINE mpi_handler handler_of(struct entry entry)
{
	return atomic_load_explicit(&route_of(entry)->handler, memory_order_acquire);
}

/* For an open call whose route has a handler. */
INLINE word mpi_handle(struct thread *thread, struct entry entry, word *arguments)
{
	if (entry.binding <= BINDING_PROFILING)
		return handler_of(entry)(thread, arguments, route_of(entry)->next, 0);
	thread->awaited_call = entry.id + 1;
	word result = mpi_invoke(route_of(entry)->next, arguments, entry.arity);
	/* The binding had no need of C, as for a wait on no requests. */
	if (unlikely(thread->awaited_call))
		mpi_record_without_c(thread);
	thread->caller.sp = 0;
	return result;
}

/* Whether this is the call from a Fortran binding to C. */
INLINE bool mpi_is_awaited(const struct thread *thread, struct entry entry)
{
	return entry.binding <= BINDING_PROFILING && thread && thread->awaited_call == entry.id + 1U;
}

INLINE word mpi_handle_awaited(struct thread *thread, struct entry entry, word *arguments)
{
	thread->awaited_call = 0;
	return handler_of(entry)(thread, arguments, route_of(entry)->next, thread->caller.sp);
}

INLINE word mpi_dispatch(struct entry entry, word *arguments, struct caller caller)
{
	if (unlikely(!handler_of(entry)))
		return mpi_call_unusual(entry, arguments, caller);
	if (entry.binding == BINDING_PROFILING)
		return likely(mpi_is_awaited(self, entry)) ? mpi_handle_awaited(self, entry, arguments)
		                                           : mpi_call_unusual(entry, arguments, caller);
	struct thread *thread = mpi_open(entry.id, caller);
	return likely(thread) ? mpi_handle(thread, entry, arguments) : mpi_call_unusual(entry, arguments, caller);
}
