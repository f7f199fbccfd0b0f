#include "runtime/mpi/dispatch.h"

#include "runtime/mpi/errors.h"
#include "runtime/mpi/library.h"
#include "runtime/mpi/weak.h"
#include "runtime/stage.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* MPI_ERR_OTHER in Open MPI, and an error in every MPI. */
#define NOT_PROVIDED 16

#define BACKEND(name) extern const struct mpi_backend name##_backend;
MPI_BACKENDS
#undef BACKEND

struct route mpi_routes[BINDINGS][MPI_CALL_COUNT];
static mpi_handler handlers[MPI_CALL_COUNT];
static const struct mpi_backend *backend;
/* Whether a call under the function's PMPI_ name counts: if another tool has its MPI_ name, it is the program's. */
static bool counts_profiling[MPI_CALL_COUNT];

static bool starts_mpi(enum call_id id)
{
	return id == CALL_Init || id == CALL_Init_thread || id == CALL_Session_init;
}

static bool ends_mpi(enum call_id id)
{
	return id == CALL_Finalize || id == CALL_Session_finalize;
}

static void *find_fortran(const char *prefix, struct entry entry)
{
	static const char suffixes[BINDINGS][16] = {
	        [BINDING_FORTRAN] = "_",
	        [BINDING_F08] = "_f08_",
	        [BINDING_F08TS] = "_f08ts_",
	        [BINDING_CPTR] = "_cptr_",
	        [BINDING_F08_LARGE] = "_f08_large_",
	        [BINDING_F08TS_LARGE] = "_f08ts_large_",
	};
	const char *name = call_infos[entry.id].name;
	char symbol[64];
	size_t length = strlen(name) - (entry.binding >= BINDING_F08_LARGE ? strlen("_c") : 0);
	snprintf(symbol, sizeof(symbol), "%s%.*s%s", prefix, (int)length, name, suffixes[entry.binding]);
	for (char *at = symbol; *at; at++)
		if (*at >= 'A' && *at <= 'Z')
			*at += 'a' - 'A';
	return mpi_find_next(symbol);
}

static void *find_next(struct entry entry)
{
	const char *name = call_infos[entry.id].name;
	if (entry.binding != BINDING_PROFILING)
		return entry.binding == BINDING_C ? mpi_find_next(name) : find_fortran("", entry);
	char symbol[64];
	snprintf(symbol, sizeof(symbol), "P%s", name);
	counts_profiling[entry.id] = starts_mpi(entry.id) || ends_mpi(entry.id) || mpi_is_interposed(name);
	return mpi_find_next(symbol);
}

static void *resolve(struct entry entry, struct caller caller)
{
	void *next = find_next(entry);
	/* An MPI with local scope has to be found before anything can be called absent. */
	if (!next)
		mpi_find_next("MPI_Init");
	if (starts_mpi(entry.id))
		mpi_hide_absent_from_all();
	else
		mpi_hide_absent_from(caller.return_address);
	return next;
}

static const struct mpi_backend *bind_backend(void)
{
#define BACKEND(name) &name##_backend,
	const struct mpi_backend *const all[] = {MPI_BACKENDS NULL}, *const *each = all;
#undef BACKEND
	while (*each && !(*each)->bind(handlers))
		each++;
	return *each;
}

static void report_unknown_mpi(void)
{
	/* We cannot ask this MPI for the rank, and one rank's line is enough. */
	const char *rank = getenv("PMI_RANK") ?: getenv("PMIX_RANK") ?: getenv("SLURM_PROCID") ?: "0";
	if (!strcmp(rank, "0"))
		warn("%s uses an MPI that this strail has no back end for; its MPI calls are not recorded.",
		     launched.program);
	stage_text_fact(FACT_LOSS, "MPI calls were not recorded: this strail has no back end for the program's MPI");
}

static void choose_backend(void)
{
	backend = bind_backend();
	if (!backend)
		report_unknown_mpi();
}

static void start_mpi(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	/* Serial stand-ins for MPI have no profiling interface. */
	if (!mpi_find_next("PMPI_Init") || !process_earn_run())
		return;
	pthread_once(&once, choose_backend);
	process.records_mpi = backend;
}

/* Code that only asks whether MPI is there finds our export, and must get the answer no. */
static word answer_without_mpi(enum call_id id, const word *arguments)
{
	if (id != CALL_Initialized && id != CALL_Finalized)
		return NOT_PROVIDED;
	*(int *)arguments[0] = 0;
	return 0;
}

void mpi_record_without_c(struct thread *thread)
{
	mpi_open_awaited(thread->awaited_call - 1, thread);
	call_start(thread, NO_PEER);
	call_stop(thread);
	call_log(thread);
	call_close_to(thread, thread->caller.sp);
}

/* Another tool's wrapper may make any calls. MPI's own lies beside its profiling name. */
static bool is_thin(struct entry entry)
{
	if (!is_fortran(entry) || !backend->has_thin_bindings)
		return false;
	int saved_errno = errno;
	void *profiling = find_fortran("p", entry);
	bool is_own = profiling && module_find((uintptr_t)profiling) == module_find((uintptr_t)route_of(entry)->next);
	errno = saved_errno;
	return is_own;
}

/* Once its `next` is known. Returns whether the function has a handler. */
INLINE bool open_route(struct entry entry)
{
	if (handlers[entry.id] && unlikely(!handler_of(entry))) {
		route_of(entry)->handler = handlers[entry.id];
		route_of(entry)->is_thin = is_thin(entry);
	}
	return handlers[entry.id];
}

__attribute__((noinline)) static word record(struct entry entry, word *arguments, struct caller caller)
{
	struct thread *thread = self;
	bool has_handler = open_route(entry);
	if (has_handler && is_fortran(entry))
		return mpi_run_binding(thread, entry, arguments, caller);
	call_open(thread, entry.id, caller);
	if (has_handler)
		return mpi_handle(thread, entry, arguments, 0);
	call_start(thread, NO_PEER);
	word result = mpi_invoke(route_of(entry)->next, arguments, entry.arity);
	call_stop(thread);
	call_log(thread);
	call_close(thread);
	return result;
}

/* For a call that is not the program's own: MPI makes it, or a binding does. */
INLINE word pass_on(struct thread *thread, struct entry entry, word *arguments)
{
	if (mpi_is_awaited(thread, entry)) {
		open_route(entry);
		return mpi_handle_awaited(thread, entry, arguments);
	}
	/* A profiling name may be how MPI or another tool carries out the outer call. */
	if (thread && entry.binding != BINDING_PROFILING)
		return mpi_invoke_nested(thread, entry, arguments);
	return mpi_invoke(route_of(entry)->next, arguments, entry.arity);
}

/* Returns the thread that is to record the call, or NULL. */
static struct thread *prepare(struct entry entry, struct caller caller)
{
	int saved_errno = errno;
	process_load();
	void **next = &route_of(entry)->next;
	if (!*next)
		*next = resolve(entry, caller);
	bool is_programs = *next && (entry.binding != BINDING_PROFILING || counts_profiling[entry.id]);
	if (starts_mpi(entry.id) && *next && !process.records_mpi && process.state != PROCESS_OFF &&
	    !(self && self->caller.sp))
		start_mpi();
	struct thread *thread = process.records_mpi && is_programs ? thread_enrol() : NULL;
	errno = saved_errno;
	return thread && !call_is_nested(thread, caller) ? thread : NULL;
}

__attribute__((noinline)) static word call_unprepared(struct entry entry, word *arguments, struct caller caller)
{
	struct thread *thread = prepare(entry, caller);
	if (!route_of(entry)->next)
		return answer_without_mpi(entry.id, arguments);
	return thread && !mpi_is_awaited(thread, entry) ? record(entry, arguments, caller)
	                                                : pass_on(self, entry, arguments);
}

INLINE bool is_prepared(const struct thread *thread, struct entry entry)
{
	return thread && route_of(entry)->next && process.records_mpi;
}

word mpi_call_unusual(struct entry entry, word *arguments, struct caller caller)
{
	struct thread *thread = self;
	if (unlikely(!is_prepared(thread, entry)))
		return call_unprepared(entry, arguments, caller);
	if (call_is_nested(thread, caller) || mpi_is_awaited(thread, entry) ||
	    (entry.binding == BINDING_PROFILING && !counts_profiling[entry.id]))
		return pass_on(thread, entry, arguments);
	return record(entry, arguments, caller);
}

__attribute__((noinline)) static struct thread *open_after_search(enum call_id id, struct thread *thread)
{
	call_open(thread, id, thread->caller);
	return thread;
}

/* A site that is not at hand is left by a jump, so that no register has to be saved for it. */
__attribute__((noinline)) struct thread *mpi_open(enum call_id id, struct caller caller)
{
	struct thread *thread = self;
	if (!mpi_is_usual(thread))
		return NULL;
	return likely(call_open_at_hand(thread, id, caller)) ? thread : open_after_search(id, thread);
}

__attribute__((noinline)) struct thread *mpi_open_awaited(enum call_id id, struct thread *thread)
{
	thread->awaited_call = 0;
	return likely(call_open_at_hand(thread, id, thread->binding_caller)) ? thread : open_after_search(id, thread);
}

word mpi_call(struct entry entry, word *arguments, struct caller caller)
{
	return mpi_dispatch(entry, arguments, caller);
}

double mpi_read_clock(struct entry entry, struct caller caller)
{
	struct thread *thread = self;
	if (unlikely(!is_prepared(thread, entry) || call_is_nested(thread, caller)))
		thread = prepare(entry, caller);
	double (*next)(void) = route_of(entry)->next;
	if (!thread)
		return next ? next() : 0;
	call_open(thread, entry.id, caller);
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
