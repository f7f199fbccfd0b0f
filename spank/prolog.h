#pragma once

#include <slurm/spank.h>

/* In a task's own process, last. Keeps the runtime in its environment, whatever a TaskProlog sets or unsets. */
void prolog_guard_environment(spank_t spank);
