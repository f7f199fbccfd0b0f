#include "analyze/index_map.h"

#define FIRST_BITS 6

void index_map_reserve(struct index_map *map, size_t count)
{
	if (2 * count < map->capacity)
		return;
	struct index_map old = *map;
	map->shift = 64 - MAX(g_bit_storage(2 * count), FIRST_BITS);
	map->capacity = (size_t)1 << (64 - map->shift);
	map->slots = g_new0(struct index_slot, map->capacity);
	index_map_foreach (&old, slot)
		*index_map_probe(map, index_slot_key(slot)) = *slot;
	g_free(old.slots);
}

/* The slots behind it move up where they can, so that no search ends early at the hole. */
void index_map_remove(struct index_map *map, struct index_slot *slot)
{
	*slot = (struct index_slot){0};
	map->count--;
	for (size_t at = slot - map->slots; map->slots[at = (at + 1) & (map->capacity - 1)].key_after;) {
		struct index_slot moved = map->slots[at];
		map->slots[at] = (struct index_slot){0};
		*index_map_probe(map, index_slot_key(&moved)) = moved;
	}
}

void index_map_empty(struct index_map *map)
{
	if (map->count)
		memset(map->slots, 0, map->capacity * sizeof(*map->slots));
	map->count = 0;
}

void index_map_clear(struct index_map *map)
{
	g_free(map->slots);
	*map = (struct index_map){0};
}
