#include "analyze/result_tallies.h"

#define KIND_BITS 5

_Static_assert(TALLY_KINDS <= 1 << KIND_BITS, "raise KIND_BITS");

/* Adjacent tallies of one location. Its runs form a list, by their indexes plus one. */
struct run {
	const struct tally *first;
	uint32_t count, next;
};

struct tally_index {
	uint32_t *first_runs;
	GArray *runs;
};

static void add_runs(struct tally_index *index, struct table *table)
{
	for (uint32_t item = 0, count; item < table_items(table); item++) {
		const struct tally *tallies = table_rows(table, item, &count);
		for (uint32_t first = 0, end = 0; first < count; first = end) {
			uint32_t location = tallies[first].location;
			while (end < count && tallies[end].location == location)
				end++;
			struct run run = {&tallies[first], end - first, index->first_runs[location]};
			index->first_runs[location] = g_array_append_val(index->runs, run)->len;
			table_pass(table, run.count);
		}
	}
}

struct tally_index *tally_index_new(const struct analysis *analysis)
{
	static const enum table_name tables[] = {TABLE_READ_TALLIES, TABLE_WAIT_TALLIES, TABLE_CRITICAL_TALLIES,
	                                         TABLE_DELAY_TALLIES};
	struct tally_index *index = g_new(struct tally_index, 1);
	*index = (struct tally_index){.first_runs = g_new0(uint32_t, analysis->trace->location_count),
	                              .runs = g_array_new(FALSE, FALSE, sizeof(struct run))};
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		add_runs(index, analysis->tables[tables[i]]);
	return index;
}

void tally_index_free(struct tally_index *index)
{
	g_free(index->first_runs);
	g_array_unref(index->runs);
	g_free(index);
}

static void add_integer(void *sum, const struct keyed *row)
{
	*(int64_t *)sum += row->integer;
}

/* Workers may each have a part of one sum. */
void tally_index_gather(const struct tally_index *index, uint32_t location, struct keyed_list *keys, GArray *sums)
{
	keys->count = 0;
	const struct run *runs = (const void *)index->runs->data;
	for (uint32_t at = index->first_runs[location]; at; at = runs[at - 1].next)
		for (const struct tally *tally = runs[at - 1].first, *end = tally + runs[at - 1].count; tally < end;
		     tally++) {
			uint64_t key = ((uint64_t)tally->node << KIND_BITS | tally->kind) << 32 |
			               (uint32_t)(tally->detail + 1);
			keyed_list_add(keys, (struct keyed){key, .integer = tally->value});
		}
	g_array_set_size(sums, sums->len + keys->count);
	struct tally *out = &g_array_index(sums, struct tally, sums->len - keys->count);
	for (struct sorted parts = keyed_list_sort(keys, 0, keys->count); parts.next < parts.end;) {
		int64_t sum = 0;
		uint64_t key = sorted_sum_next(&parts, &sum, add_integer);
		*out = (struct tally){location, key >> 32 >> KIND_BITS, (key >> 32) % (1 << KIND_BITS),
		                      (uint32_t)key - 1, sum};
		out += sum != 0;
	}
	g_array_set_size(sums, out - (struct tally *)sums->data);
}
