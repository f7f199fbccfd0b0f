/* Puts the clocks of a run's nodes on one time line: the ticks of its first rank's node. */
#pragma once

#include "merge/clock_fit.h"
#include "merge/runs.h"

struct clocks {
	GHashTable *by_key;
	GPtrArray *hosts;
	struct correction *corrections;
	double ticks_per_s;
};

/* The run must have been converted. */
void clocks_init(struct clocks *clocks, const struct run *run, const char *raw_directory);

/* What to add to a process's ticks; linear in them. */
int64_t clocks_offset(const struct clocks *clocks, const struct facts *facts, uint64_t ticks);

/* Returns how many of the clocks could not be fitted, and so rest on the system clock. */
guint clocks_unfitted(const struct clocks *clocks);

void clocks_clear(struct clocks *clocks);
