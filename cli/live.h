/* What a running job does now. */
#pragma once

#include "cli/target.h"

/* Returns an object for each run that is going on; none for a job that is over. Warns if its nodes do not answer. */
json_t *live_runs(const struct target *target);
