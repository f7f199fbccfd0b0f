/*
 * OpenMP's constructs as regions, whichever runtime reports them. A caller whose return address is 0 is unknown, as
 * after a tail call; its construct is named like the one around it.
 */
#pragma once

#include "common/log_threads.h"
#include "runtime/region.h"

/* For a busy thread. Returns the innermost open construct of this kind in the innermost team, or NULL. */
INLINE struct scope *construct_find(struct thread *thread, enum node_kind kind)
{
	for (struct scope *scope = thread->scope; scope > thread->scopes; scope--) {
		if (scope->kind == kind)
			return scope;
		if (scope->kind == NODE_OMP_PARALLEL)
			break;
	}
	return NULL;
}

/*
 * Frames above `frame_limit` are left out of its samples, and with 0 all are. No jump may leave a construct, so it ends
 * only when its runtime says so, wherever the stack is.
 */
INLINE struct scope construct_scope(const struct thread *thread, enum node_kind kind, uint32_t node,
                                    uintptr_t frame_limit)
{
	return (struct scope){.node = node, .kind = kind, .sp = thread->scope->sp, .frame_limit = frame_limit};
}

/* For a busy thread. */
INLINE struct scope *construct_push(struct thread *thread, enum node_kind kind, uint32_t node, uintptr_t frame_limit,
                                    uint64_t ticks)
{
	return region_push_at(thread, construct_scope(thread, kind, node, frame_limit), ticks);
}

/* For a busy thread. Returns the node of a construct that shares its line with the innermost open one, or 0. */
INLINE uint32_t construct_node_within(struct thread *thread, enum node_kind kind)
{
	if (unlikely(!thread->context || thread->context == CONTEXT_PAUSED))
		return 0;
	const struct node *outer = &thread->nodes[thread->context];
	return tree_child(thread, thread->context, kind,
	                  node_kind_has_address(outer->kind) ? outer->key : frame_key(NO_MODULE, 0));
}

/* For a busy thread: a record that has the time of the one before it. */
INLINE void construct_log(struct thread *thread, enum threads_record_kind kind, uint64_t value)
{
	if (call_traces(thread))
		log_word(thread, (enum record_kind)kind, value);
}

INLINE void construct_log_at(struct thread *thread, enum threads_record_kind kind, uint64_t value, uint64_t ticks)
{
	if (thread->tracing)
		log_now(thread, ticks);
	construct_log(thread, kind, value);
}

/* A loop, sections or single. `pushed_bytes` are the arguments that are on the caller's stack only for this call. */
void work_begin(struct caller caller, enum node_kind kind, size_t pushed_bytes);

/* The same in a combined construct, which has no call of its own. */
void work_begin_combined(struct caller caller, enum node_kind kind);

void work_end(struct caller caller);

/* A barrier, a wait for tasks, or the wait before a critical or ordered block. */
void wait_begin(struct caller caller, enum node_kind kind);

/* Ends the work and begins the implicit barrier that belongs to it. */
void wait_begin_after_work(struct caller caller);

/* The wait of this kind is over, and its block begins. `lock` identifies a critical section, and is 0 for ordered. */
void block_begin(struct caller caller, enum node_kind wait_kind, uintptr_t lock);

void block_end(struct caller caller, enum node_kind wait_kind, uintptr_t lock);

void wait_end(struct caller caller, enum node_kind kind);

/* Around a lock function. `released` and `acquired` are the lock's address if that is what happens to it, else 0. */
void lock_call_begin(struct caller caller, enum node_kind kind, uintptr_t released);
void lock_call_end(struct caller caller, enum node_kind kind, uintptr_t acquired);
