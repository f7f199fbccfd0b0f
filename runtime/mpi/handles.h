/*
 * MPI handles to what strail knows of them. An MPI may give one handle to several requests at once, so a handle can be
 * in the table many times, and the oldest entry is found first.
 */
#pragma once

#include "common/hash.h"
#include "runtime/compiler.h"

#include <stdbool.h>
#include <stddef.h>

/* The first member of whatever is kept in a table. */
struct handle_entry {
	struct handle_entry *next;
	uintptr_t handle;
};

struct handle_bucket {
	struct handle_entry *first;
	struct handle_entry *last; /* only if there is a first */
};

struct handle_table {
	struct handle_bucket *buckets;
	uint32_t shift; /* from a hash to its bucket */
	int32_t room;   /* for so many more entries before it grows */
};

/* Makes an empty table, or doubles one. Returns false, changing nothing, if memory is short. */
bool handles_grow(struct handle_table *table);

INLINE struct handle_bucket *handles_bucket(const struct handle_table *table, uintptr_t handle)
{
	return &table->buckets[hash_spread(handle) >> table->shift];
}

INLINE void handles_link(struct handle_table *table, struct handle_entry *entry)
{
	struct handle_bucket *bucket = handles_bucket(table, entry->handle);
	entry->next = NULL;
	*(unlikely(bucket->first) ? &bucket->last->next : &bucket->first) = entry;
	bucket->last = entry;
}

INLINE void handles_add(struct handle_table *table, struct handle_entry *entry, uintptr_t handle)
{
	if (unlikely(--table->room < 0))
		handles_grow(table);
	entry->handle = handle;
	handles_link(table, entry);
}

INLINE void *handles_find(const struct handle_table *table, uintptr_t handle)
{
	struct handle_entry *entry = handles_bucket(table, handle)->first;
	if (likely(entry) && likely(entry->handle == handle))
		return entry;
	while (entry && entry->handle != handle)
		entry = entry->next;
	return entry;
}

INLINE void handles_remove(struct handle_table *table, const struct handle_entry *entry)
{
	struct handle_bucket *bucket = handles_bucket(table, entry->handle);
	table->room++;
	if (likely(bucket->first == entry)) {
		bucket->first = entry->next;
		return;
	}
	struct handle_entry *before = bucket->first;
	while (before->next != entry)
		before = before->next;
	before->next = entry->next;
	if (bucket->last == entry)
		bucket->last = before;
}
