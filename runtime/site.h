/* Finds a call's node in the tree without walking the stack each time. */
#pragma once

#include "runtime/tree.h"

/* Walks the stack, for a thread whose `caller` is set, and remembers the result. */
const struct site *site_learn(struct thread *thread, uint32_t call);

/* The same without remembering: returns the call's node. */
uint32_t site_walk(struct thread *thread, uint32_t call);

INLINE struct site *site_ways(struct thread *thread, uintptr_t return_address, uintptr_t sp)
{
	return &thread->sites[hash_spread(return_address ^ sp << 20) >> (64 - SITE_CACHE_BITS)];
}

INLINE uint64_t site_checksum(const struct site *site)
{
	uint64_t sum = 0;
#pragma GCC unroll 8
	for (int i = 0; i < SITE_CHECKS; i++)
		sum = sum * 5 + *(const uintptr_t *)(site->sp + site->slot_offset[i]);
	return sum;
}

/*
 * Two call paths may reach one site at the same stack depth, so a hit also needs the return addresses further up to be
 * where they were.
 */
INLINE const struct site *site_find(struct thread *thread, uint32_t call, struct caller caller)
{
	uintptr_t sp = process.samples ? caller.sp : 0;
	const struct site *site = site_ways(thread, caller.return_address, sp);
	if (likely(thread->modules_epoch == atomic_load_explicit(&modules_epoch, memory_order_relaxed)))
		for (const struct site *end = site + SITE_WAYS; site < end; site++)
			if (likely(site->return_address == caller.return_address && site->sp == sp &&
			           site->call == call && (!sp || site_checksum(site) == site->checksum)))
				return site;
	return site_learn(thread, call);
}
