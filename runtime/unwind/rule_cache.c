#include "runtime/unwind/rule_cache.h"

#include "common/hash.h"

#include <stdatomic.h>
#include <stddef.h>

#define SET_BITS 10
#define WAYS 4
/* Addresses in one block share a set, so one rule serves the many places where samples land in a hot loop. */
#define BLOCK_BITS 5
/* A long rule is also kept under a wide block, so that a large function's tables are not read for every block. */
#define WIDE_BLOCK_BITS 10
#define LONG_RULE_BYTES ((1U << WIDE_BLOCK_BITS) / WAYS)

struct slot {
	_Atomic uint32_t sequence; /* odd while the slot is written */
	uint32_t epoch;
	struct rule rule;
};

_Static_assert(sizeof(struct slot) == 64, "a slot is one cache line");

static _Alignas(64) struct slot sets[1 << SET_BITS][WAYS];
static _Atomic uint32_t evictions;

static struct slot *set_of(uintptr_t pc, unsigned block_bits)
{
	return sets[hash_spread(pc >> block_bits) >> (64 - SET_BITS)];
}

static inline bool get(struct slot *set, uintptr_t pc, uint32_t epoch, struct rule *rule)
{
	for (struct slot *slot = set; slot < set + WAYS; slot++) {
		uint32_t sequence = atomic_load_explicit(&slot->sequence, memory_order_acquire);

		if (pc - slot->rule.start >= slot->rule.size || slot->epoch != epoch || sequence & 1)
			continue;
		*rule = slot->rule;
		atomic_thread_fence(memory_order_acquire);
		return atomic_load_explicit(&slot->sequence, memory_order_relaxed) == sequence;
	}
	return false;
}

static struct slot *choose_victim(struct slot *set, uint32_t epoch)
{
	for (struct slot *slot = set; slot < set + WAYS; slot++)
		if (!slot->rule.size || slot->epoch != epoch)
			return slot;
	return &set[atomic_fetch_add_explicit(&evictions, 1, memory_order_relaxed) % WAYS];
}

static void put(struct slot *set, uint32_t epoch, const struct rule *rule)
{
	struct slot *slot = choose_victim(set, epoch);
	uint32_t sequence = atomic_load_explicit(&slot->sequence, memory_order_relaxed) & ~1u;

	if (!atomic_compare_exchange_strong(&slot->sequence, &sequence, sequence + 1))
		return;
	atomic_thread_fence(memory_order_release);
	slot->epoch = epoch;
	slot->rule = *rule;
	atomic_store_explicit(&slot->sequence, sequence + 2, memory_order_release);
}

bool rule_cache_get(uintptr_t pc, uint32_t epoch, struct rule *rule)
{
	if (get(set_of(pc, BLOCK_BITS), pc, epoch, rule))
		return true;
	if (!get(set_of(pc, WIDE_BLOCK_BITS), pc, epoch, rule))
		return false;
	put(set_of(pc, BLOCK_BITS), epoch, rule);
	return true;
}

void rule_cache_put(uintptr_t pc, uint32_t epoch, const struct rule *rule)
{
	put(set_of(pc, BLOCK_BITS), epoch, rule);
	if (rule->size >= LONG_RULE_BYTES)
		put(set_of(pc, WIDE_BLOCK_BITS), epoch, rule);
}
