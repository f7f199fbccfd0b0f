/* Address ranges that may nest or overlap, for binary search. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct address_range {
	uint64_t start, end;
	uint64_t reach; /* the highest end up to here, which bounds the search for an enclosing range */
	void *item;
};

GArray *ranges_new(void);
void ranges_add(GArray *ranges, uint64_t start, uint64_t end, void *item);

/* After the last addition. */
void ranges_sort(GArray *ranges);

/* Returns the range around `address` that starts last, or NULL. Others with the same start come right before it. */
const struct address_range *ranges_find(const GArray *ranges, uint64_t address);
