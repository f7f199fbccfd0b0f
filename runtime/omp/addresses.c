#include "runtime/omp/addresses.h"

#include "common/hash.h"
#include "common/log_format.h"
#include "runtime/omp/memory.h"
#include "runtime/stage.h"

#define PROBES_MAX 64

struct address_entry *address_find(struct address_table *table, unsigned bits, uintptr_t address)
{
	struct address_entry *entries = memory_on_demand(&table->entries, sizeof(*entries) << bits);
	uint64_t first = hash_spread(address) >> (64 - bits);
	for (uint64_t probe = 0; entries && probe < PROBES_MAX; probe++) {
		struct address_entry *entry = &entries[(first + probe) & ((1U << bits) - 1)];
		uintptr_t found = entry->address;
		if ((!found && atomic_compare_exchange_strong(&entry->address, &found, address)) || found == address)
			return entry;
	}
	if (!table->has_overflowed && !atomic_exchange(&table->has_overflowed, true))
		stage_text_fact(FACT_LOSS, "there are too many OpenMP locks or task constructs to tell them all apart");
	return NULL;
}
