/* Puts the clocks of a run's nodes on one time line: the ticks of its first rank's node. */
#pragma once

#include "merge/runs.h"

struct clocks {
	GHashTable *hosts;
	const struct host_clock *reference;
	double ticks_per_s;
};

void clocks_init(struct clocks *clocks, const struct run *run);

/* What to add to a process's ticks; linear in them. */
int64_t clocks_offset(const struct clocks *clocks, const struct facts *facts, uint64_t ticks);

void clocks_clear(struct clocks *clocks);
