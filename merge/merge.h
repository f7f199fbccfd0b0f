/* Staged logs to a finished experiment. Every step is idempotent and may run in several processes at once. */
#pragma once

#include "common/launch.h"

#include <glib.h>
#include <jansson.h>

/* How a step's own task, or the command of `strail run`, ended. */
struct task_end {
	int pid;
	int wait_status;
	gint64 time_us; /* g_get_real_time() when it was reaped */
};

/* The step is over: moves its logs from scratch into the experiment and removes the stage and its marker. */
gboolean merge_collect(const char *experiment, const struct stage *stage, const struct task_end *tasks, size_t count,
                       GError **error);

/* Whether the manifest says so. */
gboolean merge_has_ended(const char *experiment);

/* Returns how the job ended, as for merge_end_job(); NULL if the controller does not say, which is explained. */
json_t *merge_ask_controller(const char *job_id);

/* Returns the path of a file that is installed beside the plugin, for the caller to free. */
char *merge_part_path(const char *name);

/* Notes that the job is over. Returns whether the caller is the first to say so, and must call merge_end_job(). */
gboolean merge_mark_ended(const char *experiment);

/* At the job's end: collects and converts one node's logs on at most `threads` threads. The last node seals. */
gboolean merge_finish_node(const char *experiment, const char *node, unsigned threads, GError **error);

/* The job is over: `job` holds the fields that replace those of the manifest's "job" object. */
gboolean merge_end_job(const char *experiment, const json_t *job, GError **error);

/*
 * Does all that is left: collects the finished programs of the calling script, converts and seals. Returns at once
 * for a finished experiment. Runs that are still going on are left for later.
 */
gboolean merge_finish(const char *experiment, GError **error);

/* Returns the lines that end a job's standard error, for the caller to free. Converts nothing. */
char *merge_summary(const char *experiment);
