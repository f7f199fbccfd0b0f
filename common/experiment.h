/* The experiment directory, its manifest and the user's catalogue. docs/formats.md describes them. */
#pragma once

#include <glib.h>
#include <jansson.h>

#define EXPERIMENT_FORMAT 1

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/*
 * Returns the absolute path of the job's experiment in `parent`, creating both if needed, and enters it in the
 * catalogue. `job` is the manifest's "job" object. Callers with the same job (cluster, id, submit time and restart
 * count) get the same directory, even at the same moment; another job never gets one that exists. `tag` may be NULL.
 */
char *experiment_create(const char *parent, json_t *job, const char *tag, GError **error);

/* Returns the manifest, or NULL if it is missing, damaged or of a newer format. */
json_t *experiment_read_manifest(const char *experiment, GError **error);

/* Replaces the manifest atomically and durably. */
gboolean experiment_write_manifest(const char *experiment, const json_t *manifest, GError **error);
