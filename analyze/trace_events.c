/* Reads a location's files. */
#include "analyze/trace_reading.h"
#include "common/error.h"
#include "common/otf2_errors.h"

#include <inttypes.h>
#include <unistd.h>

/* As libotf2 writes it: a chunk's header, and the end. Even for that it would clear a whole chunk. */
static bool has_no_records(const char *path)
{
	static const char empty[21] = {3, 0x42, 1, [18] = 2, 1};
	char start[sizeof(empty)] = {[sizeof(empty) - 1] = 0x7f};
	return archive_read_bytes(path, 0, start, sizeof(start), NULL) && start[sizeof(empty) - 1] == 0x7f &&
	       !memcmp(start, empty, sizeof(empty) - 1);
}

static gboolean check_files(const struct trace *trace, uint64_t id, bool *has_definitions, bool *needs_definitions,
                            GError **error)
{
	*has_definitions = *needs_definitions = true;
	if (!trace->archive->files)
		return TRUE;
	g_autofree char *events = g_strdup_printf("%s/%" PRIu64 ".evt", trace->archive->files, id);
	g_autofree char *definitions = g_strdup_printf("%s/%" PRIu64 ".def", trace->archive->files, id);
	if (has_no_records(definitions))
		*needs_definitions = false;
	else if (access(definitions, F_OK))
		*has_definitions = *needs_definitions = false;
	return archive_file_is_whole(events, error) &&
	       (!*needs_definitions || archive_file_is_whole(definitions, error));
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
	return !code || code == OTF2_ERROR_INTERRUPTED_BY_CALLBACK;
}

/* A reader of its own needs no lock, and spares libotf2 its searches through lists of all locations. */
gboolean archive_read_location(const struct trace *trace, uint64_t id, struct archive_pass *pass, GError **error)
{
	bool needs_definitions;
	g_autoptr(GError) file_error = NULL;
	if (!check_files(trace, id, &pass->has_definitions, &needs_definitions, &file_error))
		return !definition_find(trace->archive, ID_LOCATION, id)->number ||
		       fail(error, "%s", file_error->message);
	OTF2_Reader *reader = archive_reader_open(trace->path, error);
	if (!reader)
		return FALSE;
	OTF2_Reader_SelectLocation(reader, id);
	gboolean ok = (!needs_definitions || read_local_definitions(reader, id, trace->archive->files)) &&
	              read_events(reader, id, pass);
	if (!ok)
		fail(error, "location %" PRIu64 " of %s is damaged: %s", id, trace->path,
		     OTF2_Error_GetDescription(otf2_errors_first()));
	OTF2_Reader_Close(reader);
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
