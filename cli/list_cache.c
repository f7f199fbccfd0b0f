/* The file has a line an experiment: the hash of its path, the stamp of its manifest, and its summary as JSON. */
#include "cli/list_cache.h"

#include "cli/command.h"
#include "common/experiment.h"
#include "common/file_stamp.h"
#include "common/parallel.h"

#define KEY_LENGTH 32

struct list_cache {
	char *file;
	GHashTable *lines; /* key to the rest of its line */
	gboolean has_news;
};

struct lookup {
	const char *path;
	json_t *summary;
	char *new_line;
	GError *error;
};

static char *key_of(const char *text)
{
	return g_compute_checksum_for_string(G_CHECKSUM_MD5, text, -1);
}

struct list_cache *list_cache_open(const char *source)
{
	struct list_cache *cache = g_new0(struct list_cache, 1);
	g_autofree char *name = key_of(source), *text = NULL;
	cache->file = g_strdup_printf("%s/strail/list-%d-%s", g_get_user_cache_dir(), EXPERIMENT_FORMAT, name);
	cache->lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_file_get_contents(cache->file, &text, NULL, NULL);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (strlen(line) > KEY_LENGTH)
			g_hash_table_insert(cache->lines, g_strndup(line, KEY_LENGTH), g_strdup(line + KEY_LENGTH + 1));
	return cache;
}

static void read_manifest(struct lookup *lookup, const char *stamp)
{
	json_t *summary = lookup->summary = experiment_read_manifest(lookup->path, &lookup->error);
	if (!summary)
		return;
	size_t runs = json_array_size(json_object_get(summary, "runs"));
	json_object_del(summary, "runs");
	json_object_set_new(summary, "run_count", json_integer((json_int_t)runs));
	experiment_set_text(summary, "path", lookup->path);
	g_autofree char *text = json_dumps(summary, JSON_COMPACT);
	lookup->new_line = g_strconcat(stamp, text, NULL);
}

/* A manifest is only ever replaced as a whole, so its stamp tells whether it has changed. */
static gboolean look_up(void *item, void *context, GError **error G_GNUC_UNUSED)
{
	struct lookup *lookup = item;
	const struct list_cache *cache = context;
	g_autofree char *key = key_of(lookup->path);
	g_autofree char *manifest = g_build_filename(lookup->path, EXPERIMENT_MANIFEST, NULL);
	char stamp[FILE_STAMP_BYTES];
	file_stamp(manifest, stamp);
	const char *line = g_hash_table_lookup(cache->lines, key);
	if (line && g_str_has_prefix(line, stamp))
		lookup->summary = json_loads(line + strlen(stamp), 0, NULL);
	if (!lookup->summary && experiment_exists(lookup->path))
		read_manifest(lookup, stamp);
	return TRUE;
}

json_t *list_cache_summarise(struct list_cache *cache, const char *const paths[], size_t count)
{
	g_autofree struct lookup *lookups = g_new0(struct lookup, count);
	g_autoptr(GPtrArray) items = g_ptr_array_new();
	for (size_t i = 0; i < count; i++) {
		lookups[i].path = paths[i];
		g_ptr_array_add(items, &lookups[i]);
	}
	parallel_each(items, look_up, cache, 0, NULL);
	json_t *summaries = json_array();
	for (size_t i = 0; i < count; i++) {
		json_array_append_new(summaries, lookups[i].summary);
		if (lookups[i].new_line)
			g_hash_table_insert(cache->lines, key_of(paths[i]), lookups[i].new_line);
		cache->has_news |= lookups[i].new_line != NULL;
		if (lookups[i].error)
			command_warn("%s", lookups[i].error->message);
		g_clear_error(&lookups[i].error);
	}
	return summaries;
}

void list_cache_save(struct list_cache *cache, const GPtrArray *paths)
{
	if (!cache->has_news)
		return;
	g_autoptr(GString) text = g_string_new(NULL);
	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *key = key_of(paths->pdata[i]);
		const char *line = g_hash_table_lookup(cache->lines, key);
		if (line)
			g_string_append_printf(text, "%s %s\n", key, line);
	}
	g_autofree char *directory = g_path_get_dirname(cache->file);
	g_mkdir_with_parents(directory, 0700);
	g_file_set_contents_full(cache->file, text->str, (gssize)text->len, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
}

void list_cache_free(struct list_cache *cache)
{
	g_free(cache->file);
	g_hash_table_unref(cache->lines);
	g_free(cache);
}
