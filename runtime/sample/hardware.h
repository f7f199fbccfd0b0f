/* Counts the calling thread's instructions and cycles, without a descriptor. Async-signal-safe. */
#pragma once

#include "common/log_counters.h"

#include <stdbool.h>

/* Returns false where the kernel offers no such counters. */
bool hardware_start(void);

/* The counts since the start, as of up to 50 ms of CPU time ago. Returns false if there are none yet. */
bool hardware_read(uint64_t counts[HARDWARE_COUNTERS]);

void hardware_stop(void);

/* In the child of a fork, which does not have its parent's counters. */
void hardware_forget(void);
