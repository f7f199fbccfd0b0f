/* Finds the node of a call or a region without walking the stack each time. */
#pragma once

#include "runtime/tree.h"

#define SITE_TURNS_MAX 8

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

INLINE struct site *site_ways(struct thread *thread, uint64_t seed, uintptr_t sp, uintptr_t key)
{
	/* Constants of 32 bits fit into the instructions, and the products need not wait for each other. */
	uint32_t hash = (uint32_t)seed * 0x9e3779b1 + (uint32_t)(sp + key) * 0x85ebca6b + thread->context * 0xc2b2ae35;
	return &thread->sites[hash >> (32 - SITE_CACHE_BITS)];
}

/* Both processors have a word's low half first. */
INLINE uint32_t site_check(const struct site *site, struct check check)
{
	return *(const uint32_t *)(site->sp + check.offset) ^ check.value;
}

/* Returns the innermost return address that is no longer where it was, or NULL. */
INLINE const struct check *site_first_change(const struct site *site)
{
	for (const struct check *at = site->checks; at != site->checks_end; at += SITE_CHECKS_AT_ONCE)
#pragma GCC unroll 4
		for (int i = 0; i < SITE_CHECKS_AT_ONCE; i++)
			if (unlikely(site_check(site, at[i])))
				return at + i;
	return NULL;
}

INLINE struct site site_wanted(const struct thread *thread, enum node_kind kind, uintptr_t key, struct caller caller)
{
	return (struct site){.return_address = caller.return_address,
	                     .sp = process.samples ? caller.sp : 0,
	                     .key = key,
	                     .context = thread->context,
	                     .kind = (uint8_t)kind};
}

INLINE bool site_is(const struct site *site, const struct site *wanted)
{
	return likely(site->return_address == wanted->return_address) && likely(site->sp == wanted->sp) &&
	       likely(site->key == wanted->key) && likely(site->context == wanted->context) &&
	       likely(site->kind == wanted->kind);
}

INLINE struct site *site_among(struct site *ways, const struct site *wanted)
{
	for (struct site *site = ways; site < ways + SITE_WAYS; site++)
		if (site_is(site, wanted))
			return site;
	return NULL;
}

/* Where a site is, or belongs: in place of `site`, or else among `ways`. */
struct site_search {
	struct site *ways;
	struct site *site;
	bool is_found;
};

/*
 * `key` is a call's id, or a region's address. Many call paths may reach one site at the same stack depth, as where a
 * program wraps MPI_Wtime, so a hit also needs the return addresses further up to be where they were. The first that is
 * not tells the paths apart, and leads to other ways.
 */
INLINE struct site_search site_search(struct thread *thread, enum node_kind kind, uintptr_t key, struct caller caller)
{
	struct site wanted = site_wanted(thread, kind, key, caller);
	uint64_t seed = caller.return_address;
	for (int turns = 0;; turns++) {
		struct site *ways = site_ways(thread, seed, wanted.sp, key), *site = site_among(ways, &wanted);
		const struct check *change = likely(site) ? site_first_change(site) : NULL;
		if (likely(!change) || turns == SITE_TURNS_MAX)
			return (struct site_search){ways, site, site && !change};
		seed = hash_spread(seed) + site_check(site, *change);
	}
}

INLINE bool sites_are_stale(const struct thread *thread)
{
	return unlikely(thread->modules_epoch != atomic_load_explicit(&modules_epoch, memory_order_relaxed));
}

/* Looks only in the first place where a site can be, as most are, and so needs few registers. Else returns NULL. */
INLINE const struct site *site_at_hand(struct thread *thread, enum node_kind kind, uintptr_t key, struct caller caller)
{
	struct site wanted = site_wanted(thread, kind, key, caller);
	const struct site *site = site_ways(thread, caller.return_address, wanted.sp, key);
	/* Else gcc keeps the parts of the address, in registers that it has to save. */
	__asm__("" : "+r"(site));
	return site_is(site, &wanted) && !sites_are_stale(thread) && !site_first_change(site) ? site : NULL;
}

/* Returns NULL for a site that is not known. */
INLINE const struct site *site_lookup(struct thread *thread, enum node_kind kind, uintptr_t key, struct caller caller)
{
	if (sites_are_stale(thread))
		return NULL;
	struct site_search search = site_search(thread, kind, key, caller);
	return likely(search.is_found) ? search.site : NULL;
}

INLINE const struct site *site_find(struct thread *thread, enum node_kind kind, uintptr_t key, struct caller caller)
{
	const struct site *site = site_lookup(thread, kind, key, caller);
	return likely(site) ? site : site_learn(thread, kind, key);
}
