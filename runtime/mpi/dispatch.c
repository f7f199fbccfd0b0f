#include "runtime/mpi/dispatch.h"

#include "runtime/mpi/library.h"
#include "runtime/stage.h"

#include <errno.h>

/* MPI_ERR_OTHER in Open MPI, and an error in every MPI. */
#define NOT_PROVIDED 16

#define BACKEND(name) extern const struct mpi_backend name##_backend;
MPI_BACKENDS
#undef BACKEND

static void *next_functions[CALL_COUNT];
static mpi_handler handlers[CALL_COUNT];
static bool is_bound;

static bool bind_backend(void)
{
#define BACKEND(name) name##_backend.bind(handlers) ||
	return MPI_BACKENDS false;
#undef BACKEND
}

static void start_mpi(void)
{
	/* Serial stand-ins for MPI have no profiling interface. */
	if (!mpi_find_next("PMPI_Init") || !process_earn_run())
		return;
	is_bound = bind_backend();
	if (is_bound)
		return;
	warn("%s uses an MPI that this strail has no back end for; its MPI calls are not recorded.",
	     program_invocation_short_name);
	stage_text_fact(FACT_LOSS, "MPI calls were not recorded: this strail has no back end for the program's MPI");
}

/* Code that only asks whether MPI is there finds our export, and must get the answer no. */
static word answer_without_mpi(enum call_id id, const word *arguments)
{
	if (id != CALL_Initialized && id != CALL_Finalized)
		return NOT_PROVIDED;
	*(int *)arguments[0] = 0;
	return 0;
}

static word record_plain(struct thread *thread, void *next, const word *arguments, int arity)
{
	call_start(thread, NO_PEER);
	word result = mpi_invoke(next, arguments, arity);
	call_stop(thread);
	call_log(thread);
	return result;
}

INLINE word record(struct thread *thread, enum call_id id, word *arguments, struct caller caller)
{
	void *next = next_functions[id];
	call_open(thread, id, caller);
	word result = likely(handlers[id]) ? handlers[id](thread, next, arguments)
	                                   : record_plain(thread, next, arguments, call_infos[id].arity);
	call_close(thread);
	return result;
}

/* Returns the thread that is to record the call, or NULL; a call that MPI makes itself is not the program's. */
static struct thread *prepare(enum call_id id, struct caller caller)
{
	int saved_errno = errno;
	if (!next_functions[id])
		next_functions[id] = mpi_find_next(call_infos[id].name);
	if ((id == CALL_Init || id == CALL_Init_thread) && !is_bound && process.state != PROCESS_OFF)
		start_mpi();
	struct thread *thread = is_bound ? thread_enrol() : NULL;
	errno = saved_errno;
	return thread && next_functions[id] && !call_is_nested(thread, caller) ? thread : NULL;
}

COLD static word call_unprepared(enum call_id id, word *arguments, struct caller caller)
{
	struct thread *thread = prepare(id, caller);
	if (thread)
		return record(thread, id, arguments, caller);
	void *next = next_functions[id];
	return next ? mpi_invoke(next, arguments, call_infos[id].arity) : answer_without_mpi(id, arguments);
}

word mpi_call(enum call_id id, word *arguments, struct caller caller)
{
	struct thread *thread = self;
	if (unlikely(!thread || thread->caller.sp || !next_functions[id] || !is_bound))
		return call_unprepared(id, arguments, caller);
	return record(thread, id, arguments, caller);
}

double mpi_read_clock(enum call_id id, struct caller caller)
{
	struct thread *thread = prepare(id, caller);
	double (*next)(void) = next_functions[id];
	if (!thread)
		return next ? next() : 0;
	call_open(thread, id, caller);
	call_start(thread, NO_PEER);
	double seconds = next();
	call_stop(thread);
	/* A loop that polls until a deadline still folds. */
	if (thread->header->fold.sites)
		call_log_poll(thread);
	else
		call_log(thread);
	call_close(thread);
	return seconds;
}
