/* One MPI call as its handler sees it. The generated glue fills it with constants, which the compiler folds. */
#pragma once

#include "runtime/mpi/backend/abi.h"
#include "runtime/mpi/errors.h"
#include "runtime/mpi/handles.h"

#include <sched.h>

enum form {
	BLOCKING,
	IMMEDIATE,
	PERSISTENT
};

struct call {
	struct thread *thread;
	void *next;
	word *arguments;
	int arity;
	enum form form;
	bool wide;        /* counts are MPI_Count */
	bool hides_error; /* it has failed, and MPI has returned success */
};

/* Returns the call's error, also a hidden one. `peer` is the world rank that it may wait for. */
INLINE int run_unlogged(struct call *call, int32_t peer)
{
	call_start(call->thread, peer);
	int result = (int)mpi_invoke(call->next, call->arguments, call->arity);
	call_stop(call->thread);
	int handled = mpi_take_handled_error(call->thread);
	if (likely(handled == MPI_SUCCESS) || result != MPI_SUCCESS)
		return result;
	call->hides_error = true;
	return handled;
}

INLINE int run(struct call *call, int32_t peer)
{
	HEADER_KEEP(call->thread, waiting.polls, 0);
	int result = run_unlogged(call, peer);
	call_log(call->thread);
	return result;
}

INLINE void count_poll(const struct thread *thread, bool found)
{
	const struct thread_header *header = thread->header;
	const struct waiting *waiting = &header->waiting;
	if (unlikely(!waiting->polls)) {
		TALLY_SET(thread, waiting, poll_begin_ticks, header->call.enter_ticks);
		TALLY_SET(thread, waiting, polling_ticks, 0);
	}
	if (unlikely(header->call.enter_ticks - waiting->poll_end_ticks >= process.ticks_per_us))
		tally_add(thread, &header->poll_runs, 1);
	HEADER_SET(thread, waiting.poll_node, thread->node);
	TALLY_SET(thread, waiting, poll_end_ticks, header->alive_ticks);
	tally_add(thread, &waiting->polling_ticks, header->alive_ticks - header->call.enter_ticks);
	tally_add(thread, &waiting->polls, found ? -waiting->polls : 1);
}

/* Logs a poll that has run, and returns `found`. */
INLINE bool log_as_poll(struct call *call, bool found)
{
	if (unlikely(found)) {
		count_poll(call->thread, true);
		call_log(call->thread);
		return true;
	}
	count_poll(call->thread, false);
	call_log_poll(call->thread);
	return false;
}

INLINE MPI_Request made_request(const struct call *call)
{
	return *(MPI_Request *)call->arguments[call->arity - 1];
}

/* Returns the status that MPI will fill: the program's, or `own` in place of an ignored one. */
INLINE MPI_Status *need_status(word *argument, MPI_Status *own)
{
	if (*argument == (word)MPI_STATUS_IGNORE)
		*argument = (word)own;
	return (MPI_Status *)*argument;
}

/* Only after a call has succeeded: a bad datatype would reach the program's error handler through us. */
INLINE uint64_t payload_bytes(int64_t count, MPI_Datatype type)
{
	uint64_t basic_size = abi_basic_size(type);
	if (likely(basic_size && count > 0))
		return (uint64_t)count * basic_size;
	MPI_Count size = 0;
	if (count > 0)
		query.Type_size_x(type, &size);
	return (uint64_t)count * (uint64_t)size;
}

INLINE bool is_success_or(int error, int wanted_class)
{
	int class;
	return likely(error == MPI_SUCCESS) || (!query.Error_class(error, &class) && class == wanted_class);
}

/* A truncated message was still received. */
INLINE bool was_delivered(int error)
{
	return is_success_or(error, MPI_ERR_TRUNCATE);
}

/* The tables of handles are shared by the threads that call MPI, and held for a few instructions. */
static bool calls_are_concurrent;
static atomic_flag tables_are_held;

INLINE void hold_tables(void)
{
	if (unlikely(calls_are_concurrent))
		while (unlikely(atomic_flag_test_and_set_explicit(&tables_are_held, memory_order_acquire)))
			sched_yield();
}

INLINE void release_tables(void)
{
	atomic_flag_clear_explicit(&tables_are_held, memory_order_release);
}

static void add_handle(struct handle_table *table, struct handle_entry *entry, uintptr_t handle)
{
	hold_tables();
	handles_add(table, entry, handle);
	release_tables();
}

INLINE void *find_handle(const struct handle_table *table, uintptr_t handle)
{
	hold_tables();
	void *entry = handles_find(table, handle);
	release_tables();
	return entry;
}

/* Removes a handle from a table, and returns its entry or NULL. */
static void *take_handle(struct handle_table *table, uintptr_t handle)
{
	hold_tables();
	struct handle_entry *entry = handles_find(table, handle);
	if (entry)
		handles_remove(table, entry);
	release_tables();
	return entry;
}
