/* The environment that the job will get: the command's own in srun, sbatch and salloc, the step's in slurmstepd. */
#pragma once

#include "config/settings.h"

#include <slurm/spank.h>
#include <stdbool.h>

/*
 * How a job's steps learn what was asked of it. Slurm forwards SLURM_ variables whatever --export says. Users can put
 * anything into them.
 */
#define JOB_SPANK_PREFIX "SLURM_SPANK_"
/* The user's file, variables and options, from settings_encode_given(). */
#define JOB_REQUEST JOB_SPANK_PREFIX "STRAIL_REQUEST"
/* The STRAIL_<KEY> variables that went into the request. */
#define JOB_VARIABLES JOB_SPANK_PREFIX "STRAIL_VARIABLES"
/* "<job id>:<path>" */
#define JOB_EXPERIMENT "SLURM_STRAIL_EXPERIMENT"

/* `spank` is needed in slurmstepd only. A value lasts until the next change to the environment. */
const char *job_getenv(spank_t spank, const char *name);
bool job_setenv(spank_t spank, const char *name, const char *value);
void job_unsetenv(spank_t spank, const char *name);
void job_unset_prefixed(spank_t spank, const char *prefix);

struct placement job_placement(spank_t spank);

bool job_set_experiment(spank_t spank, const char *job_id, const char *experiment);
/* Returns a copy of the path, or NULL if there is none or it is another job's. A `job_id` of NULL matches any. */
char *job_get_experiment(spank_t spank, const char *job_id);

/* Adds the runtime to LD_PRELOAD, after the user's libraries: a sanitizer's has to come first. */
bool job_add_preload(spank_t spank, const char *runtime);

/* Takes the runtime out of LD_PRELOAD, and removes the variables that it reads. */
void job_remove_runtime(spank_t spank);
