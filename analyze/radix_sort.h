/* Sorting for what the result has millions of, where qsort() takes ten times as long. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct keyed {
	uint64_t key;
	union {
		int64_t integer;
		double real;
		const void *row;
	};
};

/* The rows that are left of a sorted array. */
struct sorted {
	const struct keyed *next, *end;
};

/* Keeps the order of equal keys. `spare` has room for as many rows, and either may get the result. */
struct sorted radix_sort(struct keyed *rows, struct keyed *spare, size_t count);

/* Adds the rows that have the next key to `sum`, and returns that key. */
static inline uint64_t sorted_sum_next(struct sorted *rows, void *sum, void (*add)(void *sum, const struct keyed *row))
{
	uint64_t key = rows->next->key;
	do
		add(sum, rows->next++);
	while (rows->next < rows->end && rows->next->key == key);
	return key;
}

/* Rows that are gathered to be sorted. All zero is an empty list. */
struct keyed_list {
	struct keyed *rows;
	size_t count, room;
};

void keyed_list_grow(struct keyed_list *list);

static inline void keyed_list_add(struct keyed_list *list, struct keyed row)
{
	if (list->count == list->room)
		keyed_list_grow(list);
	list->rows[list->count++] = row;
}

/* Sorts the rows from `first` to before `end`. The result lasts until the list is next used. */
struct sorted keyed_list_sort(struct keyed_list *list, size_t first, size_t end);
