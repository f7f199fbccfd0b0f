/* Long-term costs: passes the cost of each wait back to the earlier waits of its cause, latest first. */
#include "analyze/causes.h"

/*
 * A wait adds the same amount to a range of its cause's waits. So a location's array first holds the differences
 * between neighbours, and each becomes the running sum as the pass reaches it.
 */
struct cursor {
	const struct wait *waits;
	const struct blame *blames;
	spread *spreads;
	uint32_t left;
	spread sum;
};

struct entry {
	int64_t end;
	uint32_t location;
};

static inline void sift_down(struct entry *heap, uint32_t count, uint32_t at, struct entry entry)
{
	for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].end > heap[child].end;
		if (heap[child].end <= entry.end)
			break;
		heap[at] = heap[child];
	}
	heap[at] = entry;
}

static inline void take_last_wait(struct cursor *cursors, struct cursor *cursor)
{
	uint32_t index = --cursor->left;
	cursor->sum += cursor->spreads[index];
	const struct wait *wait = &cursor->waits[index];
	bool spreads = wait_spreads(wait->kind);
	cursor->spreads[index] = spreads ? MAX(cursor->sum, 0) : 0;
	const struct blame *blame = &cursor->blames[index];
	struct cursor *cause = &cursors[wait->cause];
	uint32_t end = MIN(blame->end_wait, cause->left);
	if (!spreads || blame->first_wait >= end)
		return;
	double scale = blame_scale(wait, blame->share, cursor->spreads[index]);
	cause->spreads[end - 1] += scale;
	if (blame->first_wait)
		cause->spreads[blame->first_wait - 1] -= scale;
}

/* With many locations, its turn comes again when these have arrived. */
PREFETCHER prefetch_next_wait(const struct cursor *cursor)
{
	if (cursor->left < 2)
		return;
	__builtin_prefetch(&cursor->waits[cursor->left - 2]);
	__builtin_prefetch(&cursor->blames[cursor->left - 1]);
	__builtin_prefetch(&cursor->spreads[cursor->left - 1]);
}

void delays_spread(const struct analysis *analysis, struct column *spreads)
{
	uint32_t locations = analysis->trace->location_count, count = 0;
	size_t bytes = analysis->wait_count * sizeof(spread);
	spread *all = store_touch(column_add(spreads, bytes), bytes);
	g_autofree struct cursor *cursors = g_new(struct cursor, locations);
	g_autofree struct entry *heap = g_new(struct entry, locations);
	for (uint32_t location = 0; location < locations; location++) {
		const struct timeline *line = &analysis->timelines[location];
		cursors[location] =
		        (struct cursor){.waits = line->waits,
		                        .blames = table_rows(analysis->tables[TABLE_BLAMES], location, NULL),
		                        .spreads = all + line->first_wait,
		                        .left = line->wait_count};
		if (line->wait_count)
			heap[count++] = (struct entry){line->waits[line->wait_count - 1].end, location};
	}
	for (uint32_t at = count / 2; at--;)
		sift_down(heap, count, at, heap[at]);
	while (count) {
		struct cursor *cursor = &cursors[heap->location];
		take_last_wait(cursors, cursor);
		prefetch_next_wait(cursor);
		struct entry next = cursor->left ? (struct entry){cursor->waits[cursor->left - 1].end, heap->location}
		                                 : heap[--count];
		sift_down(heap, count, 0, next);
	}
}
