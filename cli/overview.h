/* What the manifest alone tells of a job and its runs, as `show`, `report` and `list` print it. */
#pragma once

#include "cli/target.h"

/* A job with more runs is not shown run by run unless the user asks. */
#define MOST_RUNS_IN_DETAIL 3

/* The job as Slurm names it, "1234" or "1234_7", for the caller to free. */
char *overview_job_name(const json_t *manifest);

/* "running" until the job has ended, then the manifest's state. */
const char *overview_state(const json_t *manifest);

/* "completed", "failed with exit status 3" and the like, of the manifest's "job", for the caller to free. */
char *overview_job_ending(const json_t *job);

gboolean overview_is_partial(const json_t *run);

/* The job's line, then at most `limit` losses. */
void overview_print_job(const struct target *target, size_t limit);

/* A row for each of `runs`. */
void overview_print_runs(const json_t *runs, gboolean wide);

/* What the run was and what went wrong with it, with at most `limit` groups of ranks that ended inside a call. */
void overview_print_run(const json_t *run, size_t limit);
