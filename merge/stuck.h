/* Where the ranks of an unfinished run were, whom they waited for, and whether that is a deadlock. */
#pragma once

#include "common/experiment.h"
#include "merge/named_table.h"

struct stuck;

struct stuck *stuck_new(const struct run *run);

/* For every thread of the run, in the order of ranks. */
void stuck_add(struct stuck *stuck, const struct named_table *named);

/* Sets those of "stuck", "outside_mpi" and "deadlock" that apply. */
void stuck_describe(struct stuck *stuck, json_t *run);

void stuck_free(struct stuck *stuck);
