#include "view/query_axis.h"

struct axis make_axis(struct query *query, const char *key, uint32_t most_bins)
{
	uint32_t count = query->trace->process_count;
	g_autofree bool *chosen = key ? query_set(query, key, count) : NULL;
	struct axis axis = {.ranks = g_new(uint32_t, count), .bin_of_rank = g_new(uint32_t, count)};
	for (uint32_t rank = 0; rank < count; rank++) {
		axis.bin_of_rank[rank] = TRACE_NONE;
		if (set_has(query->ranks, rank) && set_has(chosen, rank))
			axis.ranks[axis.rank_count++] = rank;
	}
	axis.per_bin = MAX((axis.rank_count + most_bins - 1) / most_bins, 1);
	axis.bins = (axis.rank_count + axis.per_bin - 1) / axis.per_bin;
	for (uint32_t i = 0; i < axis.rank_count; i++)
		axis.bin_of_rank[axis.ranks[i]] = i / axis.per_bin;
	return axis;
}

void axis_clear(struct axis *axis)
{
	g_free(axis->ranks);
	g_free(axis->bin_of_rank);
}

void put_axis(GString *out, const struct axis *axis)
{
	put_open(out, "first_ranks", '[');
	for (uint32_t bin = 0; bin < axis->bins; bin++)
		put_integer(out, NULL, axis->ranks[(size_t)bin * axis->per_bin]);
	put_close(out, ']');
	put_open(out, "last_ranks", '[');
	for (uint32_t bin = 0; bin < axis->bins; bin++)
		put_integer(out, NULL, axis->ranks[bin_end(axis, bin) - 1]);
	put_close(out, ']');
}
