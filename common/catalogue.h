/* Where the user's experiments are: one small file each, so that writers need no lock. */
#pragma once

#include <glib.h>
#include <jansson.h>

struct catalogue_entry {
	char *path;
	char *job_id;     /* NULL if a scan met a damaged manifest */
	char *array_name; /* "1234_7", or NULL */
	gint64 time_us;
};

/* Enters the experiment at an absolute path, in place of any earlier one there. `job` is the manifest's object. */
gboolean catalogue_add(const char *experiment, const json_t *job, GError **error);

gboolean catalogue_has(const char *experiment);

void catalogue_remove(const char *experiment);

/*
 * Returns the entries, oldest first, without those that are damaged. An entry outlives its experiment, whose file
 * system may only be out of reach from here.
 */
GPtrArray *catalogue_load(void);

/* The same for the experiments in a directory whose names start with `prefix`, by the time that their jobs began. */
GPtrArray *catalogue_scan(const char *directory, const char *prefix);
