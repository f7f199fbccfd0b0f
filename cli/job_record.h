/* The manifest's "job" object for `strail run`, which does not ask Slurm. */
#pragma once

#include <jansson.h>

/* Inside a Slurm job it takes the job's id and names from the environment; the times are those of this command. */
json_t *job_record_start(const char *program);

/* The fields that say how the command ended. */
json_t *job_record_end(int wait_status);
