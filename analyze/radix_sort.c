#include "analyze/radix_sort.h"

#include <glib.h>

static void sort_by_byte(const struct keyed *from, struct keyed *to, size_t count, unsigned shift)
{
	size_t places[UINT8_MAX + 2] = {0};
	for (size_t i = 0; i < count; i++)
		places[(uint8_t)(from[i].key >> shift) + 1]++;
	for (unsigned byte = 1; byte <= UINT8_MAX; byte++)
		places[byte] += places[byte - 1];
	for (size_t i = 0; i < count; i++)
		to[places[(uint8_t)(from[i].key >> shift)]++] = from[i];
}

struct sorted radix_sort(struct keyed *rows, struct keyed *spare, size_t count)
{
	uint64_t varying = 0;
	for (size_t i = 1; i < count; i++)
		varying |= rows[i].key ^ rows->key;
	while (varying) {
		unsigned shift = __builtin_ctzll(varying);
		sort_by_byte(rows, spare, count, shift);
		varying &= ~((uint64_t)UINT8_MAX << shift);
		struct keyed *sorted = spare;
		spare = rows;
		rows = sorted;
	}
	return (struct sorted){rows, rows + count};
}

void keyed_list_grow(struct keyed_list *list)
{
	list->room = 2 * list->room + 256;
	list->rows = g_renew(struct keyed, list->rows, 2 * list->room);
}

struct sorted keyed_list_sort(struct keyed_list *list, size_t first, size_t end)
{
	return first < end ? radix_sort(list->rows + first, list->rows + list->room, end - first) : (struct sorted){0};
}
