/* Reads a location's files. */
#include "analyze/trace_reading.h"
#include "common/error.h"
#include "common/otf2_errors.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * A reader that one thread has to itself needs no lock. It serves a few locations, as opening it costs as much as 200
 * events; no more, as libotf2 searches through a list of them and keeps their mapping tables.
 */
#define MOST_READER_LOCATIONS 32
#define MOST_READER_DEFINITION_BYTES (256 << 10)

struct archive_reader {
	OTF2_Reader *otf2;
	uint64_t ids[MOST_READER_LOCATIONS];
	unsigned id_count;
	off_t definition_bytes;
};

void archive_reader_free(void *reader)
{
	OTF2_Reader_Close(((struct archive_reader *)reader)->otf2);
	g_free(reader);
}

/* libotf2 refuses to read a location's definitions twice. */
static struct archive_reader *take_reader(const struct trace *trace, uint64_t id, GError **error)
{
	struct archive_reader *reader = g_async_queue_try_pop(trace->archive->spare_readers);
	for (unsigned i = 0; reader && i < reader->id_count; i++)
		if (reader->ids[i] == id)
			g_clear_pointer(&reader, archive_reader_free);
	otf2_errors_reset();
	if (!reader) {
		OTF2_Reader *otf2 = archive_reader_open(trace->path, error);
		if (!otf2)
			return NULL;
		reader = g_memdup2(&(struct archive_reader){.otf2 = otf2}, sizeof(*reader));
	}
	reader->ids[reader->id_count++] = id;
	OTF2_Reader_SelectLocation(reader->otf2, id);
	return reader;
}

static void return_reader(const struct trace *trace, struct archive_reader *reader, bool has_failed)
{
	if (has_failed || !trace->archive->files || reader->id_count == MOST_READER_LOCATIONS ||
	    reader->definition_bytes > MOST_READER_DEFINITION_BYTES)
		archive_reader_free(reader);
	else
		g_async_queue_push(trace->archive->spare_readers, reader);
}

/* As libotf2 writes it: a chunk's header, and the end. Even to read that it would clear a whole chunk. */
static bool has_no_records(const struct file_end *file)
{
	static const char empty[EMPTY_FILE_BYTES] = {3, 0x42, 1, [EMPTY_FILE_BYTES - 2] = 2, 1};
	return file->size == sizeof(empty) && !memcmp(file->bytes, empty, sizeof(empty));
}

static char *location_file(const struct trace *trace, uint64_t id, const char *suffix)
{
	return g_strdup_printf("%s/%" PRIu64 "%s", trace->archive->files, id, suffix);
}

/* The count alone does not tell, as some writers leave it at 0. */
static bool was_never_written(const struct trace *trace, uint64_t id)
{
	if (!trace->archive->files || definition_find(trace->archive, ID_LOCATION, id)->number)
		return false;
	g_autofree char *path = location_file(trace, id, ".evt");
	struct stat status;
	return stat(path, &status) ? errno == ENOENT : !status.st_size;
}

static gboolean check_files(const struct trace *trace, uint64_t id, bool *has_definitions, struct file_end *definitions,
                            GError **error)
{
	if (!trace->archive->files)
		return TRUE;
	g_autofree char *path = location_file(trace, id, ".def"), *events = location_file(trace, id, ".evt");
	g_autoptr(GError) definition_error = NULL;
	*has_definitions =
	        archive_file_is_whole(path, definitions, &definition_error) || !access(path, F_OK) || errno != ENOENT;
	return archive_file_is_whole(events, &(struct file_end){0}, error) &&
	       (!definition_error || !*has_definitions || fail(error, "%s", definition_error->message));
}

static gboolean read_local_definitions(OTF2_Reader *reader, uint64_t id, bool are_known_to_exist)
{
	OTF2_Reader_OpenDefFiles(reader);
	OTF2_DefReader *definitions = OTF2_Reader_GetDefReader(reader, id);
	uint64_t count;
	if (!definitions)
		return !are_known_to_exist;
	return !OTF2_Reader_ReadAllLocalDefinitions(reader, definitions, &count) &&
	       !OTF2_Reader_CloseDefReader(reader, definitions);
}

static gboolean read_events(OTF2_Reader *reader, uint64_t id, struct archive_pass *pass)
{
	OTF2_Reader_OpenEvtFiles(reader);
	OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, id);
	if (!events || OTF2_Reader_RegisterEvtCallbacks(reader, events, pass->callbacks, pass->context))
		return FALSE;
	OTF2_ErrorCode code = OTF2_Reader_ReadAllLocalEvents(reader, events, &pass->events);
	return (!code || code == OTF2_ERROR_INTERRUPTED_BY_CALLBACK) && !OTF2_Reader_CloseEvtReader(reader, events);
}

gboolean archive_read_location(const struct trace *trace, uint64_t id, struct archive_pass *pass, GError **error)
{
	pass->has_definitions = true;
	struct file_end definitions = {0};
	if (was_never_written(trace, id))
		return TRUE;
	if (!check_files(trace, id, &pass->has_definitions, &definitions, error))
		return FALSE;
	struct archive_reader *reader = take_reader(trace, id, error);
	if (!reader)
		return FALSE;
	reader->definition_bytes += definitions.size;
	gboolean ok = (!pass->has_definitions || has_no_records(&definitions) ||
	               read_local_definitions(reader->otf2, id, trace->archive->files)) &&
	              read_events(reader->otf2, id, pass);
	if (!ok) {
		g_autofree char *object = g_strdup_printf("location %" PRIu64 " of %s", id, trace->path);
		otf2_errors_fail_reading(error, object);
	}
	return_reader(trace, reader, !ok);
	return ok;
}

static gboolean read_location(struct reading *reading, uint64_t id, GError **error)
{
	OTF2_EvtReaderCallbacks *callbacks = reading_new_callbacks();
	struct archive_pass pass = {.callbacks = callbacks, .context = reading};
	gboolean ok = archive_read_location(reading->trace, id, &pass, error);
	OTF2_EvtReaderCallbacks_Delete(callbacks);
	reading->flaws.events = pass.events;
	reading->flaws.lacks_definitions = !pass.has_definitions && pass.events;
	reading->flaws.miscounted = pass.events != definition_find(reading->archive, ID_LOCATION, id)->number;
	return ok;
}

gboolean trace_read(const struct trace *trace, uint32_t location, trace_consumer consume, void *context,
                    struct trace_flaws *flaws, GError **error)
{
	g_autoptr(GHashTable) remote_sides = g_hash_table_new(NULL, NULL);
	struct reading reading = {.trace = trace,
	                          .archive = trace->archive,
	                          .rank = trace->locations[location].rank,
	                          .ns_per_tick = 1e9 / (double)trace->archive->ticks_per_s,
	                          .ticks = trace->archive->first_tick,
	                          .resumed_ticks = OTF2_UNDEFINED_TIMESTAMP,
	                          .remote_sides = remote_sides,
	                          .consume = consume,
	                          .context = context};
	const GArray *jumps = trace->jumps ? trace->jumps[location] : NULL;
	if (jumps) {
		reading.jumps = jump_cursor((const void *)jumps->data, jumps->len);
		reading.time_ns = jump_apply(&reading.jumps, 0);
	}
	uint64_t id = trace->locations[location].archive_id;
	gboolean ok = id == OTF2_UNDEFINED_LOCATION || read_location(&reading, id, error);
	reading.flaws.unclosed_regions += reading.depth;
	leave_down_to(&reading, reading.ticks, 0);
	if (reading.used)
		consume(reading.batch, reading.used, context);
	g_free(reading.calls);
	if (flaws)
		*flaws = reading.flaws;
	return ok;
}
