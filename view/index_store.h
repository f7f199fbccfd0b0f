/* Writes one file of the index, from all workers of a crew at once. */
#pragma once

#include "analyze/crew.h"
#include "view/index_format.h"

/* What a query reads together lies together: each level of each kind of tree has a lane with extents of its own. */
enum {
	LANE_LEVELS = 6,
	LANE_KINDS = SERIES_CRITICAL + 2,
	LANE_TABLES = LANE_KINDS * LANE_LEVELS,
	LANE_SHARED,
	LANE_COUNT,
};

static inline unsigned lane_of(uint64_t kind, unsigned level)
{
	return MIN(kind, LANE_KINDS - 1) * LANE_LEVELS + MIN(level, LANE_LEVELS - 1);
}

struct index_store;
struct store_worker;

/* Collective, like index_store_publish(). */
struct index_store *index_store_create(const char *path, uint32_t location_count, const struct crew *crew,
                                       GError **error);

struct store_worker *store_worker(struct index_store *store, unsigned worker);

/* Returns the offset. A failure shows in store_end_location() or index_store_publish(). */
uint64_t store_put(struct store_worker *worker, unsigned lane, const void *data, size_t size);

void store_add_series(struct store_worker *worker, const struct stored_series *series);

/* The series that were added since the last call are this location's. */
gboolean store_end_location(struct store_worker *worker, uint32_t location, uint64_t events, GError **error);

/* Those of all locations that the worker wrote. */
void store_set_paths(struct store_worker *worker, const struct stored_path *paths, uint32_t count);

gboolean index_store_publish(struct index_store *store, const char *fingerprint, bool is_repaired, GError **error);

/* Removes what is not published. */
void index_store_free(struct index_store *store);
typedef struct index_store IndexStore;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IndexStore, index_store_free)
