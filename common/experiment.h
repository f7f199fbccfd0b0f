/* The experiment directory and its manifest. docs/formats.md describes them. */
#pragma once

#include <glib.h>
#include <jansson.h>

#define EXPERIMENT_FORMAT 1
#define EXPERIMENT_PREFIX "strail-"
#define EXPERIMENT_MANIFEST "experiment.json"
/* Fifteen digits keep a time of day to ten microseconds, and print 0.1 as 0.1. */
#define EXPERIMENT_JSON_FLAGS (JSON_INDENT(2) | JSON_REAL_PRECISION(15))

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/*
 * Returns the absolute path of the job's experiment in `parent`, creating both if needed, and enters it in the
 * catalogue. `job` is the manifest's "job" object. Callers with the same job (cluster, id, submit time and restart
 * count) get the same directory, even at the same moment; another job never gets one that exists. `tag` may be NULL.
 */
char *experiment_create(const char *parent, json_t *job, const char *tag, GError **error);

/* Whether the directory has a manifest, readable or not. */
gboolean experiment_exists(const char *experiment);

/* Returns the manifest, or NULL if it is missing, damaged or of a newer format. */
json_t *experiment_read_manifest(const char *experiment, GError **error);

/* Replaces the manifest atomically and durably. */
gboolean experiment_write_manifest(const char *experiment, const json_t *manifest, GError **error);

/* Returns "1234_7" for the "job" object of an array's task, for the caller to free; else NULL. */
char *experiment_array_name(const json_t *job);

/* json_string() for names, paths and arguments: bytes that are not UTF-8 become U+FFFD. NULL gives NULL. */
json_t *experiment_json_text(const char *text);

/* Sets `key` to such a string, unless `text` is NULL. */
void experiment_set_text(json_t *object, const char *key, const char *text);

/* Returns the string under `key`, or NULL if there is none. */
const char *experiment_get_text(const json_t *object, const char *key);

/* Returns the integer or real number under `key`, or 0 if there is none. */
double experiment_get_number(const json_t *object, const char *key);
