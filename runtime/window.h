/* Traces only between `start` and `start + duration`, and only the `ranks`; the profile has everything. */
#pragma once

#include <stdint.h>

/* The settings' values, each up to a comma and "" if not set. Touches no file. */
void window_configure(const char *start, const char *duration, const char *ranks);

/* All async-signal-safe. The first is for a recording process, again whenever it learns its rank; -1 if it has none. */
void window_set_rank(long rank);

/* Opens or closes the gate as it is due, and sets the process's `window_edge_ticks`. */
void window_update(void);
