/*
 * Regions stay open while the program's own code runs, and nest: its functions, its named regions, OpenMP's constructs.
 * All of this is called between region_open() and call_close(). A new call out of region_push() or region_pop() needs a
 * check in is_plain() of functions/hooks.c, where vector registers are not saved.
 */
#pragma once

#include "runtime/call.h"

/* Returns the calling thread's recorder, now busy, or NULL if regions are not recorded or the thread is in a call. */
INLINE struct thread *region_open(struct caller caller)
{
	struct thread *thread = likely(self) ? self : thread_enrol();
	if (unlikely(!thread || !process.records_regions || call_is_nested(thread, caller)))
		return NULL;
	call_occupy(thread, caller);
	gate_check(thread);
	return thread;
}

/* Enters a region in the profile only. Returns NULL if regions are nested too deeply. */
INLINE struct scope *region_push_unlogged(struct thread *thread, struct scope scope, uint64_t ticks)
{
	if (unlikely(thread->scope == thread->scopes + SCOPES_MAX - 1))
		return NULL;
	scope.context = scope.node ? scope.node : thread->scope->context;
	scope.enter_ticks = ticks;
	*++thread->scope = scope;
	if (unlikely(!scope.node))
		return thread->scope;
	thread->context = thread->node = scope.node;
	const struct node *node = &thread->nodes[scope.node];
	tally_add(thread, &node->ticks, -scope.enter_ticks);
	tally_add(thread, &node->count, 1);
	HEADER_SET(thread, alive_ticks, scope.enter_ticks);
	return thread->scope;
}

INLINE struct scope *region_push_at(struct thread *thread, struct scope scope, uint64_t ticks)
{
	struct scope *pushed = region_push_unlogged(thread, scope, ticks);
	if (likely(pushed && scope.node) && call_traces(thread))
		log_enter(thread, scope.node, ticks);
	return pushed;
}

INLINE struct scope *region_push(struct thread *thread, struct scope scope)
{
	return region_push_at(thread, scope, now_ticks());
}

/* Leaves the innermost region. */
INLINE void region_pop(struct thread *thread, uint64_t ticks)
{
	const struct scope *scope = thread->scope--;
	if (unlikely(thread->context == CONTEXT_PAUSED))
		return;
	thread->context = thread->node = thread->scope->context;
	if (unlikely(!scope->node))
		return;
	tally_add(thread, &thread->nodes[scope->node].ticks, ticks);
	HEADER_SET(thread, alive_ticks, ticks);
	if (call_traces(thread))
		log_leave(thread, ticks);
}

/* Leaves `scope`, and whatever is still open inside it; nothing if it has been left. Returns the time. */
INLINE uint64_t region_leave(struct thread *thread, const struct scope *scope)
{
	uint64_t ticks = now_ticks();
	while (thread->scope >= scope)
		region_pop(thread, ticks);
	return ticks;
}

/*
 * Leaves a function or a named region whose end is not that of the regions inside it: named ones go on outside it, as
 * do the functions inside a named one. Their calls are not counted again.
 */
void region_leave_alone(struct thread *thread, struct scope *scope);

/* Returns the innermost open region of this kind and address, or NULL. */
INLINE struct scope *region_find(struct thread *thread, enum node_kind kind, uintptr_t address)
{
	for (struct scope *scope = thread->scope; scope > thread->scopes; scope--)
		if (likely(scope->address == address && scope->kind == kind))
			return scope;
	return NULL;
}
