/* Opens and closes an archive. */
#include "analyze/trace_archive.h"
#include "common/error.h"
#include "common/otf2_errors.h"

#include <fcntl.h>
#include <unistd.h>

#define ANCHOR_SUFFIX ".otf2"
#define MOST_PROPERTIES (1U << 20)

void *trace_allocate(struct trace *trace, size_t count, size_t size)
{
	void *block = g_malloc0_n(count + 1, size);
	g_ptr_array_add(trace->archive->blocks, block);
	return block;
}

/* Up to the end if there is a `size` to set. */
static gboolean read_bytes(const char *path, char *bytes, size_t count, off_t *size, GError **error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return fail_errno(error, "cannot open %s", path);
	off_t at = 0;
	if (size) {
		*size = lseek(fd, 0, SEEK_END);
		at = MAX(*size, 0) - (off_t)count;
	}
	gboolean ok = pread(fd, bytes - MIN(at, 0), count + MIN(at, 0), MAX(at, 0)) >= 0 ||
	              fail_errno(error, "cannot read %s", path);
	close(fd);
	return ok;
}

gboolean archive_read_start(const char *path, char *bytes, size_t count, GError **error)
{
	return read_bytes(path, bytes, count, NULL, error);
}

gboolean archive_file_is_whole(const char *path, struct file_end *end, GError **error)
{
	static const char end_of_file[] = {2, 1};
	/* An anchor has one more byte after it. */
	const size_t last = sizeof(end_of_file) + 1;
	*end = (struct file_end){0};
	return read_bytes(path, end->bytes, sizeof(end->bytes), &end->size, error) &&
	       (memmem(end->bytes + sizeof(end->bytes) - last, last, end_of_file, sizeof(end_of_file)) ||
	        fail(error, "%s is truncated: its writer did not finish, or a copy was cut short", path));
}

/* Their count follows three texts. libotf2 would spend minutes on a damaged one. */
static bool has_absurd_properties(const char *anchor, size_t size)
{
	const size_t first_text = 46;
	const char big_endian = 0x23, *at = anchor + first_text;
	for (int text = 0; text < 3 && at < anchor + size; text++)
		at += strlen(at) + 1;
	uint32_t count = 0;
	if (at + sizeof(count) <= anchor + size)
		memcpy(&count, at, sizeof(count));
	return (anchor[1] == big_endian ? GUINT32_FROM_BE(count) : GUINT32_FROM_LE(count)) > MOST_PROPERTIES;
}

static gboolean check_anchor(const char *path, GError **error)
{
	char start[4096] = {0};
	if (!archive_read_start(path, start, sizeof(start) - 1, error))
		return FALSE;
	if (strcmp(start + 2, "OTF2") != 0 || !g_str_has_suffix(path, ANCHOR_SUFFIX))
		return fail(error, "%s is not the anchor file of an OTF2 archive", path);
	return archive_file_is_whole(path, &(struct file_end){0}, error) &&
	       (!has_absurd_properties(start, sizeof(start)) || fail(error, "%s is damaged", path));
}

OTF2_Reader *archive_reader_open(const char *anchor_path, GError **error)
{
	otf2_errors_reset();
	OTF2_Reader *reader = OTF2_Reader_Open(anchor_path);
	if (reader)
		OTF2_Reader_SetSerialCollectiveCallbacks(reader);
	else
		fail(error, "cannot open the archive %s: %s", anchor_path,
		     OTF2_Error_GetDescription(otf2_errors_first()));
	return reader;
}

static void build_counters(struct trace *trace)
{
	struct trace_archive *archive = trace->archive;
	trace->counter_count = archive->definitions[ID_COUNTER]->len;
	trace->counters = trace_allocate(trace, trace->counter_count, sizeof(*trace->counters));
	archive->counter_scales = trace_allocate(trace, trace->counter_count, sizeof(double));
	for (uint32_t i = 0; i < trace->counter_count; i++) {
		const struct definition *defined = definition_at(archive, ID_COUNTER, i);
		trace->counters[i] = (struct trace_counter){definition_string(archive, defined->name, "[unnamed]"),
		                                            definition_string(archive, defined->text, ""),
		                                            defined->type == OTF2_METRIC_ACCUMULATED_START};
		archive->counter_scales[i] = definition_scale(defined->flags, (int64_t)defined->number);
	}
}

char *archive_stem(const char *anchor_path)
{
	return g_strndup(anchor_path,
	                 strlen(anchor_path) -
	                         (g_str_has_suffix(anchor_path, ANCHOR_SUFFIX) ? strlen(ANCHOR_SUFFIX) : 0));
}

static gboolean read_anchor(struct trace *trace, OTF2_Reader *reader, GError **error)
{
	struct trace_archive *archive = trace->archive;
	OTF2_FileSubstrate substrate;
	OTF2_Compression compression;
	g_autofree char *creator = NULL, *stem = archive_stem(trace->path);
	g_autofree char *definitions = g_strconcat(stem, ".def", NULL);
	OTF2_Reader_GetFileSubstrate(reader, &substrate);
	OTF2_Reader_GetCompression(reader, &compression);
	if (!OTF2_Reader_GetCreator(reader, &creator) && creator && *creator)
		trace->creator = g_string_chunk_insert(archive->strings, creator);
	if (substrate == OTF2_SUBSTRATE_POSIX && compression == OTF2_COMPRESSION_NONE)
		archive->files = g_string_chunk_insert(archive->strings, stem);
	if (archive->files && !archive_file_is_whole(definitions, &(struct file_end){0}, error))
		return FALSE;
	if (!trace_read_definitions(archive, reader))
		return otf2_errors_fail_reading(error, definitions);
	if (!archive->ticks_per_s || !archive->definitions[ID_LOCATION]->len)
		return fail(error, "%s defines no %s", definitions, archive->ticks_per_s ? "location" : "clock");
	return TRUE;
}

static struct trace *trace_new(const char *anchor_path)
{
	struct trace *trace = g_new0(struct trace, 1);
	trace->path = g_strdup(anchor_path);
	trace->archive = g_new(struct trace_archive, 1);
	*trace->archive = (struct trace_archive){.strings = g_string_chunk_new(1 << 16),
	                                         .blocks = g_ptr_array_new_with_free_func(g_free),
	                                         .spare_readers = g_async_queue_new_full(archive_reader_free),
	                                         .site_attribute = OTF2_UNDEFINED_ATTRIBUTE,
	                                         .calls_attribute = OTF2_UNDEFINED_ATTRIBUTE};
	for (int kind = 0; kind < ID_KINDS; kind++)
		trace->archive->definitions[kind] = g_array_new(FALSE, FALSE, sizeof(struct definition));
	return trace;
}

struct trace *trace_open(const char *anchor_path, GError **error)
{
	OTF2_Reader *reader = check_anchor(anchor_path, error) ? archive_reader_open(anchor_path, error) : NULL;
	if (!reader)
		return NULL;
	g_autoptr(Trace) trace = trace_new(anchor_path);
	gboolean ok = read_anchor(trace, reader, error);
	OTF2_Reader_Close(reader);
	if (!ok)
		return NULL;
	const struct trace_archive *archive = trace->archive;
	trace->length_ns = (int64_t)MIN(archive->length_ticks * 1e9 / archive->ticks_per_s, (double)TRACE_LATEST_NS);
	trace->start_time = archive->start_unix_ns / 1e9;
	trace->sample_period_ns = (int64_t)MIN(archive->sample_period_s * 1e9, 1e12);
	trace_build_processes(trace);
	trace_build_code(trace);
	build_counters(trace);
	return g_steal_pointer(&trace);
}

void trace_set_jumps(struct trace *trace, uint32_t location, const struct clock_jump *jumps, size_t count)
{
	if (!trace->jumps)
		trace->jumps = trace_allocate(trace, trace->location_count, sizeof(GArray *));
	if (!trace->jumps[location])
		trace->jumps[location] = g_array_new(FALSE, FALSE, sizeof(struct clock_jump));
	g_array_append_vals(g_array_set_size(trace->jumps[location], 0), jumps, count);
}

void trace_clear_jumps(struct trace *trace)
{
	for (uint32_t i = 0; trace->jumps && i < trace->location_count; i++)
		g_clear_pointer(&trace->jumps[i], g_array_unref);
	trace->jumps = NULL;
}

void trace_free(struct trace *trace)
{
	struct trace_archive *archive = trace->archive;
	trace_clear_jumps(trace);
	for (int kind = 0; kind < ID_KINDS; kind++) {
		g_array_unref(archive->definitions[kind]);
		g_free(archive->ids[kind].dense);
		g_clear_pointer(&archive->ids[kind].sparse, g_hash_table_unref);
	}
	g_async_queue_unref(archive->spare_readers);
	g_ptr_array_unref(archive->blocks);
	g_string_chunk_free(archive->strings);
	g_free(archive);
	g_free(trace->path);
	g_free(trace);
}
