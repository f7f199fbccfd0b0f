/*
 * The epilog has no job environment, so each traced step leaves it a note in a directory that only slurmd's user can
 * change. There is one note for each job, node and experiment.
 */
#pragma once

#include "config/settings.h"
#include "spank/helper.h"

struct note {
	struct identity user;
	unsigned threads;
	unsigned merge_timeout_s;
	const char *experiment; /* the user's text, never a path for root */
};

/* Returns this node's state_dir for the caller to free, or NULL. */
char *note_directory(const struct settings *site);

/* As slurmd's user. Returns 0 or -errno; -EPERM if others could change the directory. */
int note_write(const char *directory, const char *job_id, const struct note *note);

/* Removes the job's notes, and calls `use` for each. */
void note_take_all(const char *directory, const char *job_id, void (*use)(const struct note *note, void *context),
                   void *context);
