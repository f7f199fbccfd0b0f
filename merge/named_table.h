#pragma once

#include "merge/names.h"
#include "merge/runs.h"
#include "merge/table.h"

/* One thread of a run, with the places of its nodes. */
struct named_table {
	const struct process *process;
	uint32_t thread;
	const struct table *table;
	const struct place **places; /* by node; NULL for those that are not part of a call path */
};

/* Where a node was called from: its parent, if that is code. */
static inline const struct position *named_caller(const struct named_table *named, uint32_t node)
{
	const struct place *parent = named->places[named->table->nodes[node].parent];
	return parent && place_innermost(parent)->site ? place_innermost(parent) : NULL;
}

/* A region begins in a function, or is one. Its frames start with that function again: how many positions of one do. */
size_t named_repeats(const struct named_table *named, uint32_t frame);
