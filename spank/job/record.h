/* Slurm's record of a job, in the manifest's terms. This is strail's only use of libslurm. */
#pragma once

#include <glib.h>
#include <jansson.h>

/*
 * Each asks the controller once, and again for a later component of a heterogeneous job: the first stands for all.
 * They return NULL on failure.
 */

/* The manifest's "job" object. *first_node is for the caller to free. */
json_t *record_running_job(guint32 job_id, char **first_node, GError **error);

/* The fields that the job's end adds or changes. */
json_t *record_ended_job(guint32 job_id, GError **error);
