/* Gathers a location's tallies from the tables of all stages. */
#pragma once

#include "analyze/model.h"
#include "analyze/radix_sort.h"

struct tallies {
	const struct tally *first, *end;
};

struct tally_index *tally_index_new(const struct analysis *analysis);
void tally_index_free(struct tally_index *index);

/* Appends a tally for each sum that is not 0, by node, kind and detail, with TRACE_NONE first. `keys` is room to work
 * in. */
void tally_index_gather(const struct tally_index *index, uint32_t location, struct keyed_list *keys, GArray *sums);
