/* Slurm often knows better than a rank why it was killed. */
#pragma once

#include "common/experiment.h"

/* Puts the cause of the job's end before the reason of each run that this cut short. Idempotent. */
void ending_explain_runs(json_t *manifest);
