/* The chosen ranks, with as many neighbours in each bin as it takes. */
#pragma once

#include "view/query_parameters.h"

struct axis {
	uint32_t *ranks, rank_count;
	uint32_t *bin_of_rank; /* or TRACE_NONE */
	uint32_t per_bin, bins;
};

/* `key` names a further set of ranks, or is NULL. */
struct axis make_axis(struct query *query, const char *key, uint32_t most_bins);

void axis_clear(struct axis *axis);
typedef struct axis Axis;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Axis, axis_clear)

static inline uint32_t bin_end(const struct axis *axis, uint32_t bin)
{
	return MIN((bin + 1) * axis->per_bin, axis->rank_count);
}

void put_axis(GString *out, const struct axis *axis);
