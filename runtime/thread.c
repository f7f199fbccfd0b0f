#include "runtime/thread.h"

#include "runtime/log.h"
#include "runtime/omp/team.h"
#include "runtime/quota.h"
#include "runtime/sample/sampler.h"
#include "runtime/sparse.h"
#include "runtime/stage.h"

#include <errno.h>
#include <stdlib.h>

#define BUFFER_BYTES (256U << 10)

THREAD_LOCAL struct thread *self;

static THREAD_LOCAL struct {
	uint64_t birth_cycles;
	uint64_t birth_ns;
	enum thread_origin origin;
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

void thread_note_birth(enum thread_origin creator)
{
	/* Which of the two clocks counts is not known until the process records. */
	life.birth_cycles = clock_ticks(true);
	life.birth_ns = clock_monotonic_ns();
	life.origin = creator;
	/* The threads of MPI mostly sleep, and those of OpenMP wait for their team. */
	life.is_late = creator == THREAD_MAIN ? !launched.is_task
	                                      : creator != THREAD_OF_PROGRAM || process.state != PROCESS_RECORDING;
	life.retired = false;
}

bool thread_is_late(void)
{
	return life.is_late;
}

bool thread_belongs_to_mpi(void)
{
	return life.origin == THREAD_OF_MPI;
}

static uint64_t birth_ticks(void)
{
	return process.cycle_counter ? life.birth_cycles : life.birth_ns;
}

static int open_map(struct thread *thread)
{
	char *map;
	size_t offset = thread_nodes_offset();
	size_t reserved = offset + TREE_CHUNK_NODES * sizeof(struct node);
	int error = stage_map(thread->index, quota_scratch_takes_map(reserved), reserved,
	                      offset + NODES_MAX * sizeof(struct node), (void **)&map);
	if (error)
		return error;
	struct thread_header *header = (struct thread_header *)map;
	thread->header = header;
	thread->nodes = (struct node *)(map + offset);
	thread->summed = thread->cursor = thread->buffer = (uint64_t *)(map + MAP_BUFFER_OFFSET);
	thread->tracing = process.traces;
	thread->logged_ticks = birth_ticks();
	header->begin_ticks = header->alive_ticks = thread->logged_ticks;
	header->buffer_words = buffer_bytes() / sizeof(uint64_t);
	header->index = thread->index;
	thread->last_start = thread->buffer + LOG_FIRST_WORDS;
	thread->scope = thread->scopes;
	thread->scope->sp = thread->scope->frame_limit = UINTPTR_MAX;
	error = tree_init(thread);
	if (error)
		return error;
	tally_open(thread);
	header->magic = LOG_MAGIC;
	tally_restart(thread);
	stage_count_facts_in(&header->fact_count);
	return 0;
}

static void report_failure(int error)
{
	if (atomic_exchange(&warned, true))
		return;
	warn("cannot reserve a log in %s: %s; a thread of %s runs unrecorded. %s", launched.stage, error_text(-error),
	     launched.program, scratch_remedy(-error));
	stage_fact(FACT_LOSS, "threads ran unrecorded, as scratch had no room for their logs: %s", error_text(-error));
}

static struct thread *new_recorder(void)
{
	struct thread *thread = sparse_map(sizeof(*thread));
	if (!thread) {
		report_failure(-ENOMEM);
		return NULL;
	}
	thread->index = thread_count++;
	int error = open_map(thread);
	if (error) {
		report_failure(error);
		sparse_unmap(thread, sizeof(*thread));
		return NULL;
	}
	thread->next = threads;
	while (!atomic_compare_exchange_weak(&threads, &thread->next, thread))
		continue;
	return thread;
}

/* The primary of an OpenMP worker still writes to its header until the join. */
static bool can_take_over(const struct thread_header *header)
{
	return !header->is_main && header->alive_ticks <= birth_ticks() &&
	       (!header->parked_ticks || header_is_idle(header));
}

static void take_over(struct thread *thread)
{
	uint64_t ended_ticks = thread->header->alive_ticks;
	tally_open(thread);
	team_quit(thread, ended_ticks);
	log_commit(thread);
	tally_add(thread, &thread->header->vacant_ticks, birth_ticks() - ended_ticks);
	HEADER_SET(thread, alive_ticks, birth_ticks());
	HEADER_SET(thread, ended, false);
	tally_close(thread);
}

/* Threads take over the recorders of those that ended, so files and memory follow the most that ran at once. */
static struct thread *vacant_recorder(void)
{
	for (struct thread *thread = threads; thread && life.origin != THREAD_MAIN; thread = thread->next) {
		if (!thread->vacant || !atomic_exchange(&thread->vacant, false))
			continue;
		if (can_take_over(thread->header)) {
			take_over(thread);
			return thread;
		}
		thread->vacant = true;
	}
	return NULL;
}

static void account_for_wait(const struct thread *thread)
{
	tally_open(thread);
	HEADER_SET(thread, is_main, thread->header->is_main || life.origin == THREAD_MAIN);
	if (life.origin == THREAD_OF_OPENMP)
		tally_add(thread, &thread->header->idle_ticks, now_ticks() - birth_ticks());
	else if (life.is_late)
		tally_add(thread, &thread->header->unsampled_ticks, now_ticks() - birth_ticks());
	tally_close(thread);
}

struct thread *thread_enrol(void)
{
	if (self || life.retired || process.state != PROCESS_RECORDING)
		return self;
	int saved_errno = errno;
	bool was_held = sampler_hold(true);
	/* Not every thread is made by pthread_create(). */
	if (!life.birth_ns) {
		thread_note_birth(THREAD_OF_PROGRAM);
		thread_arm_retirement();
	}
	struct thread *thread = self ? self : vacant_recorder();
	self = thread ? thread : new_recorder();
	life.retired = !self;
	if (self) {
		account_for_wait(self);
		sampler_sample_thread();
	}
	sampler_hold(was_held);
	errno = saved_errno;
	return self;
}

/* Not from malloc(): a leak checker does not look inside recorders, and would fail the program. */
void *thread_grow_scratch(struct thread *thread, size_t bytes)
{
	sparse_unmap(thread->scratch, thread->scratch_bytes);
	thread->scratch = sparse_map(2 * bytes);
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
	process.threads_created = 0;
	thread_note_birth(THREAD_MAIN);
}

void thread_retire(void)
{
	struct thread *thread = self;
	life.retired = true;
	self = NULL;
	if (!thread)
		return;
	tally_open(thread);
	HEADER_SET(thread, alive_ticks, now_ticks());
	HEADER_SET(thread, ended, true);
	/* It may have been cancelled in a call. */
	tally_restart(thread);
	thread->vacant = true;
}
