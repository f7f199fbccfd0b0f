/* The machine that this runs on. */
#pragma once

#include <stdbool.h>

/* Both return "" where the kernel does not say. */
const char *host_cpu_model(void);
const char *host_boot_id(void);

/* A zombie does not count. */
bool host_process_runs(long pid);
