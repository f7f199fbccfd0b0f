#include "merge/symbols_ranges.h"

GArray *ranges_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct address_range));
}

void ranges_add(GArray *ranges, uint64_t start, uint64_t end, void *item)
{
	struct address_range range = {.start = start, .end = end, .item = item};

	g_array_append_val(ranges, range);
}

static int compare_starts(const void *left, const void *right)
{
	const struct address_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void ranges_sort(GArray *ranges)
{
	uint64_t reach = 0;

	g_array_sort(ranges, compare_starts);
	for (guint i = 0; i < ranges->len; i++) {
		struct address_range *range = &g_array_index(ranges, struct address_range, i);

		reach = range->reach = MAX(reach, range->end);
	}
}

const struct address_range *ranges_find(const GArray *ranges, uint64_t address)
{
	const struct address_range *all = (const void *)ranges->data;
	size_t low = 0, high = ranges->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (all[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- > 0 && all[low].reach > address)
		if (all[low].end > address)
			return &all[low];
	return NULL;
}
