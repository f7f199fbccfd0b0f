/* Gives addresses small numbers, for all threads at once and without a lock. Nothing is ever removed. */
#pragma once

#include "runtime/compiler.h"

#include <stdint.h>

struct address_entry {
	_Atomic uintptr_t address;
	uint32_t acquisitions; /* of a lock, like the depth */
	uint32_t depth;
};

struct address_table {
	void *_Atomic entries;
	atomic_bool has_overflowed;
};

/* The table has 2^bits entries. Returns that of the address, which is not 0, or NULL if there is no room. */
struct address_entry *address_find(struct address_table *table, unsigned bits, uintptr_t address);

INLINE uint32_t address_number(const struct address_table *table, const struct address_entry *entry)
{
	return (uint32_t)(entry - (const struct address_entry *)table->entries);
}

INLINE uintptr_t address_at(const struct address_table *table, uint32_t number)
{
	return ((const struct address_entry *)table->entries)[number].address;
}
