/* Finds the node of a call or a region without walking the stack each time. */
#pragma once

#include "runtime/tree.h"

/* Walks the stack, for a thread whose `caller` is set, and remembers the result. */
const struct site *site_learn(struct thread *thread, enum node_kind kind, uintptr_t key);

/* The same, but the site's node is 0 until the caller sets it. */
struct site *site_reserve(struct thread *thread, enum node_kind kind, uintptr_t key);

/* Forgets all sites of this key. */
void site_forget(struct thread *thread, uintptr_t key);

/* Walks it again, and returns the node that the site has on this very stack. */
uint32_t site_walk(struct thread *thread, const struct site *site);

/* Returns the node of a region directly below `parent`, or 0. */
uint32_t site_without_caller(struct thread *thread, uint32_t parent, enum node_kind kind, uintptr_t key);

INLINE struct site *site_ways(struct thread *thread, uintptr_t return_address, uintptr_t sp, uintptr_t key)
{
	return &thread->sites[hash_spread(return_address ^ (sp + key) << 20 ^ (uint64_t)thread->context << 40) >>
	                      (64 - SITE_CACHE_BITS)];
}

INLINE uint32_t site_check(const struct site *site, struct check check)
{
	return (uint32_t) * (const uintptr_t *)(site->sp + check.offset) ^ check.value;
}

INLINE bool site_has_same_path(const struct site *site)
{
	for (const struct check *at = site->checks; at != site->checks_end; at += SITE_CHECKS_AT_ONCE)
		if (unlikely(site_check(site, at[0]) | site_check(site, at[1]) | site_check(site, at[2]) |
		             site_check(site, at[3])))
			return false;
	return true;
}

/*
 * `key` is a call's id, or a region's address. Two call paths may reach one site at the same stack depth, so a hit also
 * needs the return addresses further up to be where they were. Returns NULL for a site that is not known.
 */
INLINE const struct site *site_lookup(struct thread *thread, enum node_kind kind, uintptr_t key, struct caller caller)
{
	uintptr_t sp = process.samples ? caller.sp : 0;
	const struct site *site = site_ways(thread, caller.return_address, sp, key);
	if (likely(thread->modules_epoch == atomic_load_explicit(&modules_epoch, memory_order_relaxed)))
		for (const struct site *end = site + SITE_WAYS; site < end; site++)
			if (likely(site->return_address == caller.return_address && site->sp == sp &&
			           site->key == key && site->context == thread->context && site->kind == kind &&
			           site_has_same_path(site)))
				return site;
	return NULL;
}

INLINE const struct site *site_find(struct thread *thread, enum node_kind kind, uintptr_t key, struct caller caller)
{
	const struct site *site = site_lookup(thread, kind, key, caller);
	return likely(site) ? site : site_learn(thread, kind, key);
}
