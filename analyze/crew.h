/* Shares out work among threads and, under MPI, among tasks. Every task makes the same calls in the same order. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define CREW_MOST_THREADS 64

struct crew {
	unsigned threads; /* in each task, from 1 to CREW_MOST_THREADS */
	unsigned task, tasks;
	unsigned neighbours; /* the other tasks on this node */
	bool spans_nodes; /* or containers; so tasks need names for their files, and these have to reach their server */
	/* Adds up the tasks' values in place and waits for all; unused with one task. */
	void (*sum)(uint64_t *values, size_t count);
	/* May be NULL. Called on task 0 by one thread at a time, at most ten times a second. */
	void (*progress)(const char *stage, double fraction, void *context);
	void *progress_context;
};

struct crew_work {
	const char *stage; /* for progress: "reading events" */
	uint32_t items;
	const uint64_t *sizes; /* of the items, in any unit; NULL if they are alike */
	/* `worker` is below crew->threads, and no two calls have the same one at once. */
	gboolean (*run)(uint32_t item, unsigned worker, void *context, GError **error);
	void *context;
};

/* One task, with a thread for each CPU that the process may use. */
struct crew crew_alone(void);

/* Runs every item once, on some task. If one fails, all tasks stop and get an error. */
gboolean crew_run(const struct crew *crew, const struct crew_work *work, GError **error);

/* From inside `run`: this much of the item's size is done. Optional, for long items. */
void crew_advance(uint64_t size);

/* Adds up the tasks' values in place. */
void crew_sum(const struct crew *crew, uint64_t *values, size_t count);

/* Returns whether `ok` holds on all tasks; if not, all get the error of the first that failed. */
gboolean crew_agree(const struct crew *crew, gboolean ok, GError **error);

/* Returns a copy of the text that task 0 passes. */
char *crew_share_text(const struct crew *crew, const char *text);
