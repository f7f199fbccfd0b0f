/* What the parts of the trace reader share. */
#pragma once

#include "analyze/trace.h"

#include <math.h>
#include <otf2/otf2.h>

/* From an archive's ids to indexes. Most archives count from 0, but any id is allowed. */
struct id_map {
	uint32_t *dense;
	uint32_t dense_count;
	GHashTable *sparse;
};

enum id_kind {
	ID_STRING,
	ID_NODE,
	ID_LOCATION_GROUP,
	ID_LOCATION,
	ID_REGION,
	ID_SITE,
	ID_CONTEXT,
	ID_GROUP,
	ID_COMM,
	ID_WINDOW,
	ID_COUNTER,
	ID_METRIC,
	ID_KINDS
};

/* The records as they are in the file, so that they can refer to one another in any order. */
struct definition {
	OTF2_StringRef name, text; /* the second is a file or a unit */
	uint32_t refers[3];
	uint8_t type, paradigm, flags;
	uint64_t number;
	uint64_t id;
	const char *string;
	uint64_t *members; /* `number` of them */
};

struct trace_archive {
	struct id_map ids[ID_KINDS];
	GArray *definitions[ID_KINDS];
	GStringChunk *strings;
	GPtrArray *blocks; /* freed with the trace */
	uint64_t ticks_per_s, first_tick, length_ticks, start_unix_ns;
	double sample_period_s;
	OTF2_AttributeRef site_attribute, calls_attribute;
	struct definition mpi_locations;
	char *files; /* the directory of the locations' files; NULL if they are not plain ones */
	GAsyncQueue *spare_readers;
	double *counter_scales;
	bool *comm_has_world_ranks;
};

void id_map_set(struct id_map *map, uint64_t id, uint32_t index);

static inline uint32_t id_map_get(const struct id_map *map, uint64_t id)
{
	if (G_LIKELY(id < map->dense_count))
		return map->dense[id];
	return map->sparse ? GPOINTER_TO_UINT(g_hash_table_lookup(map->sparse, GSIZE_TO_POINTER(id))) - 1 : TRACE_NONE;
}

static inline struct definition *definition_at(const struct trace_archive *archive, enum id_kind kind, uint32_t index)
{
	return &g_array_index(archive->definitions[kind], struct definition, index);
}

static inline double definition_scale(OTF2_Base base, int64_t exponent)
{
	return pow(base == OTF2_BASE_BINARY ? 2 : 10, (double)exponent);
}

/* NULL if there is none. */
const struct definition *definition_find(const struct trace_archive *archive, enum id_kind kind, uint64_t id);

/* `otherwise` if it is undefined or empty. */
const char *definition_string(const struct trace_archive *archive, OTF2_StringRef id, const char *otherwise);

/* Zeroed memory that lives as long as the trace. */
void *trace_allocate(struct trace *trace, size_t count, size_t size);

/* The anchor's path without its suffix, which is the directory of the locations' files. */
char *archive_stem(const char *anchor_path);

/* Reads from the start of a file. A short file leaves zeros. */
gboolean archive_read_start(const char *path, char *bytes, size_t count, GError **error);

OTF2_Reader *archive_reader_open(const char *anchor_path, GError **error);

#define EMPTY_FILE_BYTES 20

struct file_end {
	off_t size;
	char bytes[EMPTY_FILE_BYTES];
};

/* libotf2 reads past the end of a file that was cut short. */
gboolean archive_file_is_whole(const char *path, struct file_end *end, GError **error);

/* For archive->spare_readers. */
void archive_reader_free(void *reader);

/* One pass over a location's records as they are stored. */
struct archive_pass {
	const OTF2_EvtReaderCallbacks *callbacks;
	void *context;
	uint64_t events;      /* set by the pass */
	bool has_definitions; /* likewise */
};

/* A location that declares no events needs no files. A callback that interrupts must report its own failure. */
gboolean archive_read_location(const struct trace *trace, uint64_t id, struct archive_pass *pass, GError **error);

/* The side of an intercommunicator that `rank` is not on. `known` remembers the answers for that rank. */
const struct trace_group *archive_remote_side(GHashTable *known, const struct trace_group *comm, uint32_t rank);

/* The world rank of the member that `rank` names in a group or in a communicator; TRACE_NONE if there is none. */
static inline uint32_t archive_world_rank(GHashTable *remote_sides, const struct trace_group *group, uint32_t rank,
                                          uint32_t member)
{
	if (G_UNLIKELY(group->other_side))
		group = archive_remote_side(remote_sides, group, rank);
	if (member >= group->size)
		return TRACE_NONE;
	return group->ranks ? group->ranks[member] : group->size == 1 ? rank : TRACE_NONE;
}

static inline uint32_t archive_peer_rank(const struct trace *trace, GHashTable *remote_sides, uint32_t comm,
                                         uint32_t rank, uint32_t member)
{
	if (trace->archive->comm_has_world_ranks[comm])
		return member < trace->process_count ? member : TRACE_NONE;
	return archive_world_rank(remote_sides, &trace->comms[comm], rank, member);
}

gboolean trace_read_definitions(struct trace_archive *archive, OTF2_Reader *reader);
void trace_build_processes(struct trace *trace);
void trace_build_code(struct trace *trace);
