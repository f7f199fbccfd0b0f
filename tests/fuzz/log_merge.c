#include "tests/fuzz/logs.h"

#include "common/experiment.h"
#include "common/files.h"
#include "merge/merge.h"
#include "merge/raw.h"
#include "tests/fuzz/trace_check.h"

#include <sqlite3.h>
#include <unistd.h>

#define PROCESS "4194999-1"

static char *workspace;

static void remove_workspace(void)
{
	files_remove_tree(workspace);
}

/* In memory where there is a choice, as the merge waits for the disk many times. */
static char *fresh_directory(const char *name)
{
	if (!workspace) {
		workspace = g_strconcat(access("/dev/shm", W_OK) ? g_get_tmp_dir() : "/dev/shm", "/logs-XXXXXX", NULL);
		g_assert_nonnull(g_mkdtemp(workspace));
		atexit(remove_workspace);
	}
	char *path = g_build_filename(workspace, name, NULL);
	files_remove_tree(path);
	g_assert_cmpint(mkdir(path, 0700), ==, 0);
	return path;
}

static void put_file(const char *directory, const char *name, const GByteArray *bytes)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	g_assert_true(g_file_set_contents_full(path, (const char *)bytes->data ?: "", bytes->len,
	                                       G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static GByteArray *get_file(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	char *data;
	size_t size;
	g_assert_true(g_file_get_contents(path, &data, &size, NULL));
	return g_byte_array_new_take((uint8_t *)data, size);
}

static char *fresh_experiment(void)
{
	char *experiment = fresh_directory("experiment");
	g_autoptr(json_t) manifest =
	        json_pack("{s:i, s:s, s:{s:i}}", "format", EXPERIMENT_FORMAT, "job_id", "1", "job", "end_time", 1);
	g_assert_true(experiment_write_manifest(experiment, manifest, NULL));
	g_free(fresh_directory("experiment/raw"));
	return experiment;
}

GByteArray *log_collect(struct log log, bool *has_trace)
{
	static const char *const names[LOG_PARTS] = {PROCESS FACTS_SUFFIX, PROCESS ".0" MAP_SUFFIX,
	                                             PROCESS ".1" MAP_SUFFIX, PROCESS ".0" EVENTS_SUFFIX,
	                                             PROCESS ".1" EVENTS_SUFFIX};
	g_autofree char *experiment = fresh_experiment(), *path = fresh_directory("strail-1.0.n1.0123456789abcdef");
	for (int part = 0; part < LOG_PARTS; part++)
		put_file(path, names[part], log.parts[part]);
	g_autoptr(GError) error = NULL;
	merge_collect(experiment, &(struct stage){.path = path, .node = "n1", .step = "0"}, NULL, 0, &error);
	g_assert_no_error(error);
	g_autofree char *raw_directory = g_build_filename(experiment, "raw", NULL);
	g_autoptr(GPtrArray) files = files_list(raw_directory, RAW_SUFFIX);
	*has_trace = files->len && g_str_has_suffix(files->pdata[0], RAW_TRACE_SUFFIX);
	return files->len ? get_file(raw_directory, files->pdata[0]) : NULL;
}

static enum block_kind kind_of(int part)
{
	return part == PART_FACTS ? BLOCK_FACTS : part < PART_EVENTS_0 ? BLOCK_TABLE : BLOCK_EVENTS;
}

static uint32_t thread_of(int part)
{
	return part == PART_FACTS ? 0 : (part - PART_MAP_0) % LOG_THREADS;
}

static struct raw *open_blocks(const char *directory, const char *mode)
{
	g_autofree char *path = g_build_filename(directory, "file", NULL);
	return raw_open(path, mode);
}

struct raw *log_open(const GByteArray *file)
{
	g_autofree char *directory = fresh_directory("blocks");
	put_file(directory, "file", file);
	return open_blocks(directory, "re");
}

struct log log_unpack(const GByteArray *file)
{
	g_autoptr(Raw) raw = log_open(file);
	g_autofree uint8_t *block = g_malloc(RAW_EVENTS_BYTES);
	struct log log;
	for (int part = 0; part < LOG_PARTS; part++) {
		log.parts[part] = g_byte_array_new();
		for (size_t bytes; (bytes = raw_read(raw, kind_of(part), thread_of(part), block, RAW_EVENTS_BYTES));)
			g_byte_array_append(log.parts[part], block, bytes);
	}
	return log;
}

GByteArray *log_pack(struct log log)
{
	g_autofree char *directory = fresh_directory("blocks");
	struct raw *raw = open_blocks(directory, "we");
	for (int part = 0; part < LOG_PARTS; part++)
		g_assert_true(
		        raw_write(raw, kind_of(part), thread_of(part), log.parts[part]->data, log.parts[part]->len));
	raw_close(raw);
	return get_file(directory, "file");
}

static void check_profile(const char *path)
{
	sqlite3 *database;
	sqlite3_stmt *check;
	g_assert_cmpint(sqlite3_open_v2(path, &database, SQLITE_OPEN_READONLY, NULL), ==, SQLITE_OK);
	g_assert_cmpint(sqlite3_prepare_v2(database, "PRAGMA foreign_key_check", -1, &check, NULL), ==, SQLITE_OK);
	g_assert_cmpint(sqlite3_step(check), ==, SQLITE_DONE);
	sqlite3_finalize(check);
	sqlite3_close(database);
}

static void check_run(const char *experiment, const json_t *run, struct outcome *outcome)
{
	g_autofree char *profile = g_build_filename(experiment, experiment_get_text(run, "profile"), NULL);
	g_autofree char *trace = g_build_filename(experiment, experiment_get_text(run, "trace"), NULL);
	check_profile(profile);
	if (json_object_get(run, "trace"))
		trace_check(trace, outcome->events, LOG_THREADS);
	outcome->lost_events = json_integer_value(json_object_get(run, "lost_events"));
}

struct outcome log_merge(const GByteArray *file, bool has_trace)
{
	g_autofree char *experiment = fresh_experiment();
	if (file)
		put_file(experiment,
		         has_trace ? "raw/n1@" PROCESS RAW_TRACE_SUFFIX : "raw/n1@" PROCESS RAW_PROFILE_SUFFIX, file);
	g_autoptr(GError) error = NULL;
	merge_finish_node(experiment, "n1", 1, &error);
	g_assert_no_error(error);
	g_autoptr(json_t) manifest = experiment_read_manifest(experiment, &error);
	g_assert_no_error(error);
	struct outcome outcome = {.losses = json_array_size(json_object_get(manifest, "losses")),
	                          .is_complete = !g_strcmp0(experiment_get_text(manifest, "state"), "complete")};
	for (int thread = 0; thread < LOG_THREADS; thread++)
		outcome.events[thread] = g_string_new(NULL);
	const json_t *run = json_array_get(json_object_get(manifest, "runs"), 0);
	if (run)
		check_run(experiment, run, &outcome);
	return outcome;
}

void outcome_clear(struct outcome *outcome)
{
	for (int thread = 0; thread < LOG_THREADS; thread++)
		g_string_free(outcome->events[thread], TRUE);
}
