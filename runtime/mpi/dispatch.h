/*
 * The exports know no MPI: every parameter of MPI is an integer or a pointer, so they pass words along. The back end,
 * picked as MPI starts, gives the words of the C interface their types.
 *
 * A call from Fortran leaves its call site where it enters, and is recorded when the binding calls C, under either of
 * C's names. The binding has turned Fortran's handles and constants into C's by then. A *thin* binding always calls its
 * PMPI_ function and no other, so it needs no watching, and returns straight to the program.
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
 * Runs `next` between call_start() and call_stop(), logs what it did and closes the call. Below a watched binding,
 * `busy_sp` is the thread's `caller.sp`, and it stays busy; else that is 0.
 */
typedef word (*mpi_handler)(struct thread *thread, word *arguments, void *next, uintptr_t busy_sp);

struct mpi_backend {
	/* Returns false if the MPI in this process is not its own. Calls nothing that needs MPI_Init. */
	bool (*bind)(mpi_handler *handlers);
	bool has_thin_bindings; /* for the calls that generate.awk picks */
};

/* Where one name of a function leads. */
struct route {
	void *next;
	_Atomic mpi_handler handler; /* NULL until `next` is set, and a call has gone this way */
	atomic_bool is_thin;
};

extern HIDDEN struct route mpi_routes[BINDINGS][MPI_CALL_COUNT];

/* mpi_dispatch(), not inlined. */
word mpi_call(struct entry entry, word *arguments, struct caller caller);

/* For the first call of its kind, one without a handler, and one that is not the program's or not recorded. */
word mpi_call_unusual(struct entry entry, word *arguments, struct caller caller);

/* Opens the usual call: one of the program, on a thread that records. Else returns NULL. */
struct thread *mpi_open(enum call_id id, struct caller caller);

/* Opens the call that a Fortran binding was entered for, and returns `thread`. */
struct thread *mpi_open_awaited(enum call_id id, struct thread *thread);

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

INLINE bool is_fortran(struct entry entry)
{
	return entry.binding > BINDING_PROFILING;
}

INLINE bool mpi_is_usual(const struct thread *thread)
{
	return likely(thread) && likely(!thread->caller.sp) && likely(process.records_mpi);
}

INLINE void mpi_await(struct thread *thread, struct entry entry, struct caller caller)
{
	thread->binding_caller = caller;
	thread->awaited_call = entry.id + 1;
}

/* Returns whether the export may now jump to the binding. */
INLINE bool mpi_await_thin(struct entry entry, struct caller caller)
{
	struct thread *thread = self;
	if (!atomic_load_explicit(&route_of(entry)->is_thin, memory_order_acquire) || !mpi_is_usual(thread))
		return false;
	mpi_await(thread, entry, caller);
	return true;
}

/* The thread is busy all through the binding, so that no other call of that counts as the program's. */
INLINE word mpi_run_binding(struct thread *thread, struct entry entry, const word *arguments, struct caller caller)
{
	thread->caller = caller;
	mpi_await(thread, entry, caller);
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
	return !is_fortran(entry) && thread && thread->awaited_call == entry.id + 1U;
}

INLINE word mpi_handle(struct thread *thread, struct entry entry, word *arguments, uintptr_t busy_sp)
{
	return handler_of(entry)(thread, arguments, route_of(entry)->next, busy_sp);
}

INLINE word mpi_handle_awaited(struct thread *thread, struct entry entry, word *arguments)
{
	uintptr_t busy_sp = thread->caller.sp;
	return mpi_handle(mpi_open_awaited(entry.id, thread), entry, arguments, busy_sp);
}

INLINE word mpi_dispatch(struct entry entry, word *arguments, struct caller caller)
{
	if (unlikely(!handler_of(entry)))
		return mpi_call_unusual(entry, arguments, caller);
	if (is_fortran(entry))
		return mpi_is_usual(self) ? mpi_run_binding(self, entry, arguments, caller)
		                          : mpi_call_unusual(entry, arguments, caller);
	if (entry.binding == BINDING_PROFILING)
		return likely(mpi_is_awaited(self, entry)) ? mpi_handle_awaited(self, entry, arguments)
		                                           : mpi_call_unusual(entry, arguments, caller);
	struct thread *thread = mpi_open(entry.id, caller);
	return likely(thread) ? mpi_handle(thread, entry, arguments, 0) : mpi_call_unusual(entry, arguments, caller);
}
