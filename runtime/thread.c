#include "runtime/thread.h"

#include "runtime/region.h"
#include "runtime/sample/sampler.h"
#include "runtime/sample/side_stack.h"
#include "runtime/stage.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#define BUFFER_BYTES (256U << 10)

THREAD_LOCAL struct thread *self;

static THREAD_LOCAL struct {
	uint64_t birth_cycles;
	uint64_t birth_ns;
	bool is_main;
	bool belongs_to_mpi;
	bool is_late; /* it ran for a while without being sampled */
	bool retired; /* it has ended, or could not be given a recorder */
} life;

static _Atomic(struct thread *) threads;
static atomic_uint thread_count;
static atomic_bool warned;

static size_t buffer_bytes(void)
{
	return process.traces ? BUFFER_BYTES : 0;
}

size_t thread_nodes_offset(void)
{
	return MAP_BUFFER_OFFSET + buffer_bytes();
}

void thread_note_birth(bool is_main)
{
	/* Which of the two clocks counts is not known until the process records. */
	life.birth_cycles = clock_ticks(true);
	life.birth_ns = clock_monotonic_ns();
	life.is_main = is_main;
	life.is_late = !(is_main ? process.is_task : process.state == PROCESS_RECORDING);
	life.retired = false;
}

static uint64_t birth_ticks(void)
{
	return process.cycle_counter ? life.birth_cycles : life.birth_ns;
}

static int open_map(struct thread *thread)
{
	char *map;
	size_t offset = thread_nodes_offset();
	int error = stage_map(thread->index, offset + TREE_CHUNK_NODES * sizeof(struct node),
	                      offset + NODES_MAX * sizeof(struct node), (void **)&map);
	if (error)
		return error;
	thread->header = (struct thread_header *)map;
	thread->nodes = (struct node *)(map + offset);
	thread->cursor = thread->buffer = (uint64_t *)(map + MAP_BUFFER_OFFSET);
	thread->last_start = (uint64_t *)(map + offset) - RECORD_MAX_WORDS;
	thread->tracing = process.traces;
	thread->logged_ticks = birth_ticks();
	thread->header->begin_ticks = thread->header->alive_ticks = thread->logged_ticks;
	thread->header->buffer_words = buffer_bytes() / sizeof(uint64_t);
	thread->header->index = thread->index;
	thread->scope = thread->scopes;
	thread->scope->sp = thread->scope->frame_limit = UINTPTR_MAX;
	error = tree_init(thread);
	keep_order();
	if (!error)
		thread->header->magic = LOG_MAGIC;
	return error;
}

static void report_failure(int error)
{
	if (atomic_exchange(&warned, true))
		return;
	warn("cannot reserve a log in %s: %s; a thread of %s runs unrecorded. Set scratch= to a larger file system.",
	     process.stage, error_text(-error), program_invocation_short_name);
	stage_fact(FACT_LOSS, "threads ran unrecorded, as scratch had no room for their logs: %s", error_text(-error));
}

static struct thread *new_recorder(void)
{
	struct thread *thread = mmap(NULL, sizeof(*thread), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (thread == MAP_FAILED) {
		report_failure(-ENOMEM);
		return NULL;
	}
	thread->index = thread_count++;
	int error = open_map(thread);
	if (error) {
		report_failure(error);
		munmap(thread, sizeof(*thread));
		return NULL;
	}
	thread->next = threads;
	while (!atomic_compare_exchange_weak(&threads, &thread->next, thread))
		continue;
	return thread;
}

/* Threads take over the recorders of those that ended, so files and memory follow the most that ran at once. */
static struct thread *vacant_recorder(void)
{
	for (struct thread *thread = threads; thread; thread = thread->next)
		if (thread->vacant && thread->header->alive_ticks <= birth_ticks() && !life.is_main &&
		    atomic_exchange(&thread->vacant, false)) {
			thread->header->vacant_ticks += birth_ticks() - MIN(birth_ticks(), thread->header->alive_ticks);
			thread->header->ended = false;
			return thread;
		}
	return NULL;
}

struct thread *thread_enrol(void)
{
	if (self || life.retired || process.state != PROCESS_RECORDING)
		return self;
	int saved_errno = errno;
	bool was_held = sampler_hold(true);
	/* Not every thread is made by pthread_create(). */
	if (!life.birth_ns)
		thread_note_birth(false);
	struct thread *thread = self ? self : vacant_recorder();
	self = thread ? thread : new_recorder();
	life.retired = !self;
	if (self) {
		self->header->is_main |= life.is_main;
		self->header->unsampled_ticks += life.is_late ? now_ticks() - birth_ticks() : 0;
		sampler_sample_thread();
	}
	sampler_hold(was_held);
	errno = saved_errno;
	return self;
}

bool thread_belongs_to_mpi(void)
{
	return life.belongs_to_mpi;
}

void *thread_grow_scratch(struct thread *thread, size_t bytes)
{
	free(thread->scratch);
	thread->scratch = malloc(2 * bytes);
	thread->scratch_bytes = thread->scratch ? 2 * bytes : 0;
	return thread->scratch;
}

const struct thread *threads_first(void)
{
	return threads;
}

void threads_forget(void)
{
	self = NULL;
	threads = NULL;
	thread_count = 0;
	thread_note_birth(true);
}

static void retire(void *unused)
{
	(void)unused;
	sampler_hold(true);
	sampler_stop_thread();
	struct thread *thread = self;
	life.retired = true;
	self = NULL;
	if (!thread)
		return;
	region_leave(thread, thread->scopes + 1);
	call_close(thread);
	thread->header->call.node = 0;
	thread->header->alive_ticks = now_ticks();
	thread->header->ended = true;
	thread->vacant = true;
}

struct thread_start {
	void *(*routine)(void *);
	void *argument;
	bool belongs_to_mpi;
};

static pthread_key_t retirement;

static void create_retirement_key(void)
{
	pthread_key_create(&retirement, retire);
}

static void *start_thread(void *allocated)
{
	struct thread_start start = *(struct thread_start *)allocated;
	free(allocated);
	thread_note_birth(false);
	life.belongs_to_mpi = start.belongs_to_mpi;
	life.is_late |= start.belongs_to_mpi;
	pthread_setspecific(retirement, &life);
	/* MPI's own threads mostly sleep; they appear only if they do real work. */
	if (life.is_late)
		sampler_watch_thread();
	else
		sampler_sample_thread();
	return start.routine(start.argument);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
	static __typeof__(pthread_create) *next;
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	if (!next)
		next = dlsym(RTLD_NEXT, "pthread_create");
	bool watched = process.state == PROCESS_RECORDING || (process.state != PROCESS_OFF && !process.is_launcher);
	struct thread_start *start = watched ? malloc(sizeof(*start)) : NULL;
	if (!start)
		return next(id, attributes, routine, argument);
	pthread_once(&once, create_retirement_key);
	*start = (struct thread_start){routine, argument, life.belongs_to_mpi || (self && self->caller.sp)};
	pthread_attr_t padded;
	int error = next(id, side_stack_pad(attributes, &padded), start_thread, start);
	if (error)
		free(start);
	return error;
}
