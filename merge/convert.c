#include "merge/convert.h"

#include "common/error.h"
#include "common/files.h"
#include "common/parallel.h"
#include "merge/archive.h"
#include "merge/lock.h"

#include <errno.h>
#include <unistd.h>

/* Written last, so it says that the event files are there. */
static char *counts_path(const char *raw_directory, const char *name)
{
	return g_strdup_printf("%s/%s.counts", raw_directory, name);
}

char *convert_events_path(const char *raw_directory, const char *name, uint32_t thread)
{
	return g_strdup_printf("%s/%s.%u.evt", raw_directory, name, thread);
}

gboolean convert_is_done(const char *raw_directory, const char *name)
{
	g_autofree char *path = counts_path(raw_directory, name);
	return !g_str_has_suffix(name, RAW_TRACE_SUFFIX) || g_file_test(path, G_FILE_TEST_EXISTS);
}

/* A file that is too damaged to have threads converts to nothing; sealing counts that loss. */
static gboolean write_event_files(struct raw *raw, const char *directory, GArray *counts, GError **error)
{
	OTF2_Archive *archive = archive_open(directory, 0, error);
	if (!archive)
		return FALSE;
	struct facts facts;
	bool is_readable = raw_read_facts(raw, &facts);
	g_autoptr(GPtrArray) tables = raw_read_tables(raw, is_readable ? facts.threads : 0);
	OTF2_Archive_OpenEvtFiles(archive);
	for (guint thread = 0; thread < tables->len; thread++) {
		OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive, thread);
		struct event_counts written = events_convert(raw, &facts, tables->pdata[thread], thread, writer);
		g_array_append_val(counts, written);
		OTF2_Archive_CloseEvtWriter(archive, writer);
	}
	OTF2_Archive_CloseEvtFiles(archive);
	facts_clear(&facts);
	return archive_close(archive, directory, error);
}

static gboolean publish(const char *raw_directory, const char *name, const char *directory, const GArray *counts,
                        GError **error)
{
	for (guint thread = 0; thread < counts->len; thread++) {
		g_autofree char *from = g_strdup_printf("%s/traces/%u.evt", directory, thread);
		g_autofree char *to = convert_events_path(raw_directory, name, thread);
		if (!files_publish(from, to, error))
			return FALSE;
	}
	g_autofree char *path = counts_path(raw_directory, name);
	return g_file_set_contents_full(path, counts->len ? counts->data : "",
	                                (gssize)(counts->len * sizeof(struct event_counts)),
	                                G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0666, error);
}

static gboolean convert_one(void *item, void *context, GError **error)
{
	const char *name = item, *raw_directory = context;
	if (convert_is_done(raw_directory, name))
		return TRUE;
	g_autofree char *path = g_build_filename(raw_directory, name, NULL);
	g_autoptr(Lock) lock = lock_take(path);
	if (lock && convert_is_done(raw_directory, name))
		return TRUE;
	g_autoptr(Raw) raw = lock ? raw_open(path, "re") : NULL;
	/* What is gone, somebody else has sealed. */
	if (!raw)
		return errno == ENOENT || fail_errno(error, "cannot convert %s", path);
	g_autofree char *directory = files_temporary(raw_directory);
	g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(struct event_counts));
	gboolean converted = write_event_files(raw, directory, counts, error) &&
	                     publish(raw_directory, name, directory, counts, error);
	files_remove_tree(directory);
	if (!converted && !g_file_test(path, G_FILE_TEST_EXISTS)) {
		g_clear_error(error);
		return TRUE;
	}
	return converted;
}

gboolean convert_all(const char *raw_directory, GPtrArray *names, unsigned threads, GError **error)
{
	return parallel_each(names, convert_one, (void *)raw_directory, threads, error);
}

GArray *convert_take(const char *raw_directory, const char *name, GError **error)
{
	g_autofree char *path = counts_path(raw_directory, name);
	g_autofree char *data = NULL;
	size_t bytes;
	if (!g_file_get_contents(path, &data, &bytes, error))
		return NULL;
	unlink(path);
	GArray *counts = g_array_new(FALSE, FALSE, sizeof(struct event_counts));
	return g_array_append_vals(counts, data, bytes / sizeof(struct event_counts));
}
