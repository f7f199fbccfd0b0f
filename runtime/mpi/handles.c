#include "runtime/mpi/handles.h"

#include <stdlib.h>

#define FIRST_BITS 8

bool handles_grow(struct handle_table *table)
{
	struct handle_table old = *table;
	uint32_t bits = old.buckets ? old.bits + 1 : FIRST_BITS;
	struct handle_bucket *buckets = calloc((size_t)1 << bits, sizeof(*buckets));
	if (!buckets)
		return false;
	table->buckets = buckets;
	table->bits = bits;
	for (size_t i = 0; old.buckets && i < (size_t)1 << old.bits; i++)
		for (struct handle_entry *entry = old.buckets[i].first, *next; entry; entry = next) {
			next = entry->next;
			handles_link(table, entry);
		}
	free(old.buckets);
	return true;
}
