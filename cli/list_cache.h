/* What `list` shows of each manifest, kept in one file of the user's cache, as manifests can be large and far away. */
#pragma once

#include <glib.h>
#include <jansson.h>

typedef struct list_cache ListCache;

/* `source` names the set of experiments. A cache that is missing or damaged is an empty one. */
struct list_cache *list_cache_open(const char *source);

/*
 * Returns, in the order of `paths`, the manifests of those that exist, with `path` and with `run_count` for `runs`.
 * Reads only those that have changed, and warns of those that are damaged.
 */
json_t *list_cache_summarise(struct list_cache *cache, const char *const paths[], size_t count);

/* Stores what is new, and forgets the experiments that are not among `paths`. Failing to is no fault. */
void list_cache_save(struct list_cache *cache, const GPtrArray *paths);

void list_cache_free(struct list_cache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ListCache, list_cache_free)
