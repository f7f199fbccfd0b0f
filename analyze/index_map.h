/* A hash map from 64 bits to 64, for loops that look something up at every event: GHashTable takes five times as long.
 */
#pragma once

#include "common/hash.h"

#include <glib.h>

/* All zero is an empty map. A value of 0 means that there is none, and UINT64_MAX is no key. */
struct index_map {
	struct index_slot {
		uint64_t key_after; /* the key plus one, so that zeroed slots are free */
		int64_t value;
	} * slots;
	size_t count, capacity;
	unsigned shift;
};

/* Makes room for one more key than `count`. */
void index_map_reserve(struct index_map *map, size_t count);
void index_map_remove(struct index_map *map, struct index_slot *slot);
void index_map_empty(struct index_map *map); /* keeps its room */
void index_map_clear(struct index_map *map);

/* The key's slot, or the free one where it would go. The map must have slots. */
static inline struct index_slot *index_map_probe(const struct index_map *map, uint64_t key)
{
	size_t at = hash_spread(key ^ key >> 29) >> map->shift;
	while (map->slots[at].key_after != key + 1 && map->slots[at].key_after)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

/* Adds the key if it is new. The slot lasts until the next key is added or removed. */
static inline struct index_slot *index_map_slot(struct index_map *map, uint64_t key)
{
	if (G_UNLIKELY(2 * map->count >= map->capacity))
		index_map_reserve(map, map->count);
	struct index_slot *slot = index_map_probe(map, key);
	if (!slot->key_after) {
		slot->key_after = key + 1;
		map->count++;
	}
	return slot;
}

static inline int64_t *index_map_at(struct index_map *map, uint64_t key)
{
	return &index_map_slot(map, key)->value;
}

/* For a map whose values number the rows of an array that is cleared as it grows: the key's row, which may be new. */
static inline void *index_map_row(struct index_map *map, uint64_t key, GArray *rows, size_t row_bytes)
{
	int64_t *number = index_map_at(map, key);
	if (G_UNLIKELY(!*number))
		*number = g_array_set_size(rows, rows->len + 1)->len;
	return rows->data + (*number - 1) * row_bytes;
}

/* Removes the key and returns its value. */
static inline int64_t index_map_take(struct index_map *map, uint64_t key)
{
	struct index_slot *slot = index_map_slot(map, key);
	int64_t value = slot->value;
	index_map_remove(map, slot);
	return value;
}

static inline uint64_t index_slot_key(const struct index_slot *slot)
{
	return slot->key_after - 1;
}

static inline const struct index_slot *index_map_next(const struct index_map *map, const struct index_slot *after)
{
	for (size_t at = after ? after - map->slots + 1 : 0; at < map->capacity; at++)
		if (map->slots[at].key_after)
			return &map->slots[at];
	return NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `slot` is a name that it declares. */
#define index_map_foreach(map, slot) for (const struct index_slot *slot = NULL; ((slot) = index_map_next(map, slot));)
/* NOLINTEND(bugprone-macro-parentheses) */
