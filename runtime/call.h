/*
 * One intercepted call: call_open(), call_start(), the real function, call_stop(), call_log() or call_log_poll() and
 * any records of what it did, call_close().
 */
#pragma once

#include "runtime/gate.h"
#include "runtime/log.h"
#include "runtime/site.h"
#include "runtime/window.h"

/* A call this long can afford a walk of the whole stack. */
#define LONG_CALL_US 200

/* The real function's return address has been overwritten, so a jump or an exception has left it. */
INLINE bool call_was_left(const struct thread *thread)
{
#ifdef __x86_64__
	return thread->header->call.node && ((const uintptr_t *)thread->caller.sp)[-1] != thread->caller.return_address;
#else
	(void)thread;
	return false;
#endif
}

/* A call that an error handler left by longjmp or an exception never closed; the stack shows that it is gone. */
INLINE bool call_is_above(const struct thread *thread, struct caller caller)
{
	return caller.sp < thread->caller.sp && !call_was_left(thread);
}

/*
 * Whether a signal handler has interrupted the busy thread on a stack of its own, which may lie anywhere. Not COLD: gcc
 * would take all that follows in the callers for cold too.
 */
bool call_is_interrupted(const struct thread *thread);

INLINE bool call_is_nested(const struct thread *thread, struct caller caller)
{
	return unlikely(thread->caller.sp) && (call_is_above(thread, caller) || call_is_interrupted(thread));
}

void region_leave_unwound(struct thread *thread, uintptr_t sp);

/* Leaves the regions that a longjmp or an exception has: the stack is at `sp`. */
INLINE void region_unwind(struct thread *thread, uintptr_t sp)
{
	if (unlikely(thread->scope->sp < sp))
		region_leave_unwound(thread, sp);
}

/* Makes the thread busy until call_close(). */
INLINE void call_occupy(struct thread *thread, struct caller caller)
{
	thread->caller = caller;
	keep_order();
	tally_open(thread);
}

/* While the program has paused recording, the call's node is 0. */
INLINE void call_open(struct thread *thread, uint32_t call, struct caller caller)
{
	call_occupy(thread, caller);
	gate_check(thread);
	region_unwind(thread, caller.sp);
	thread->site = site_find(thread, NODE_CALL, call, caller);
	thread->node = thread->site->node;
}

/* call_open() where it has nothing to call. If this returns false, the thread is busy and call_open() is still due. */
INLINE bool call_open_at_hand(struct thread *thread, uint32_t call, struct caller caller)
{
	thread->caller = caller;
	keep_order();
	if (unlikely(gate_has_changed(thread) || thread->scope->sp < caller.sp))
		return false;
	const struct site *site = site_at_hand(thread, NODE_CALL, call, caller);
	if (unlikely(!site))
		return false;
	thread->site = site;
	thread->node = site->node;
	tally_open(thread);
	return true;
}

/* Returns the time, having followed the trace's window up to it. */
INLINE uint64_t call_now(struct thread *thread)
{
	uint64_t ticks = now_ticks();
	if (likely(ticks < atomic_load_explicit(&process.window_edge_ticks, memory_order_relaxed)))
		return ticks;
	window_update();
	gate_check(thread);
	return now_ticks();
}

INLINE void call_start(struct thread *thread, int32_t peer)
{
	uint64_t ticks = call_now(thread);
	struct thread_header *header = tally_header(thread);
	uint32_t node = thread->node;
	header->call.peer = peer;
	header->call.enter_ticks = ticks;
	header->tally += call_sum(ticks, node, peer);
	keep_order();
	header->call.node = node;
}

INLINE void call_stop(struct thread *thread)
{
	uint64_t leave_ticks = now_ticks();
	struct thread_header *header = tally_header(thread);
	uint64_t enter_ticks = header->call.enter_ticks;
	uint64_t started_sum = call_sum(enter_ticks, header->call.node, header->call.peer);
	header->call.node = 0;
	keep_order();
	if (unlikely(leave_ticks < enter_ticks))
		leave_ticks = enter_ticks;
	uint64_t ticks = leave_ticks - enter_ticks;
	if (unlikely(thread->site->deeper) && ticks > LONG_CALL_US * process.ticks_per_us)
		thread->node = site_walk(thread, thread->site);
	tally_header(thread)->tally -= started_sum;
	const struct node *node = &thread->nodes[thread->node];
	tally_add(thread, &node->count, 1);
	tally_add(thread, &node->ticks, ticks);
	HEADER_SET(thread, alive_ticks, leave_ticks);
}

/* Whether records are written; if not, counts the one that a trace now lacks. */
INLINE bool call_traces(struct thread *thread)
{
	if (likely(thread->tracing))
		return true;
	if (unlikely(thread->header->trace_end_ticks && !thread->gate))
		tally_add(thread, &thread->header->lost_events, 1);
	return false;
}

INLINE void call_log(struct thread *thread)
{
	if (call_traces(thread))
		log_call(thread, thread->node, thread->header->call.enter_ticks, thread->header->alive_ticks);
}

INLINE void call_log_poll(struct thread *thread)
{
	if (call_traces(thread))
		log_poll(thread, thread->node, thread->header->call.enter_ticks, thread->header->alive_ticks);
}

INLINE void call_close_to(struct thread *thread, uintptr_t busy_sp)
{
	log_commit(thread);
	tally_close(thread);
	thread->caller.sp = busy_sp;
}

INLINE void call_close(struct thread *thread)
{
	call_close_to(thread, 0);
}
