/* Decides what is left to do for an experiment, from a node at the job's end or from any command. */
#include "common/error.h"
#include "common/files.h"
#include "merge/collect.h"
#include "merge/convert.h"
#include "merge/ending.h"
#include "merge/host.h"
#include "merge/lock.h"
#include "merge/pending.h"
#include "merge/run_record.h"
#include "merge/seal.h"
#include "merge/size_counter.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <utime.h>

#define RECHECK_US 20000
#define WAIT_S 30
/* Well past KillWait: no process of the job is left, on any node. */
#define SURELY_OVER_S 300

gboolean merge_has_ended(const char *experiment)
{
	g_autoptr(json_t) manifest = experiment_read_manifest(experiment, NULL);
	return json_object_get(json_object_get(manifest, "job"), "end_time") != NULL;
}

gboolean merge_mark_ended(const char *experiment)
{
	g_autofree char *raw_directory = g_build_filename(experiment, "raw", NULL);
	/* A job that recorded nothing ends too. */
	if (access(raw_directory, F_OK) && !merge_has_ended(experiment))
		mkdir(raw_directory, RAW_MODE);
	g_autofree char *path = g_build_filename(experiment, "raw", ENDED_MARKER, NULL);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0)
		return FALSE;
	/* Whoever finds that we died need not wait for us to record the end. */
	g_autofree char *name = host_process_name();
	(void)!write(fd, name, strlen(name));
	close(fd);
	return TRUE;
}

gboolean merge_end_job(const char *experiment, const json_t *job, GError **error)
{
	g_autofree char *raw_directory = g_build_filename(experiment, "raw", NULL);
	g_autofree char *lock_path = g_build_filename(raw_directory, SEAL_LOCK, NULL);
	mkdir(raw_directory, RAW_MODE);
	g_autofree char *marker = g_build_filename(raw_directory, ENDED_MARKER, NULL);
	time_t end_time = (time_t)experiment_get_number(job, "end_time");
	/* The marker's age tells whether nodes may still be at work. */
	if (merge_mark_ended(experiment) && end_time)
		utime(marker, &(struct utimbuf){end_time, end_time});
	g_autoptr(Lock) lock = lock_take(lock_path);
	/* Another merge has done it meanwhile, sealed, and removed raw/. */
	if (!lock && errno == ENOENT && merge_has_ended(experiment))
		return TRUE;
	if (!lock)
		return fail_errno(error, "cannot record the job's end in %s", experiment);
	g_autoptr(json_t) manifest = experiment_read_manifest(experiment, error);
	if (!manifest)
		return FALSE;
	json_t *record = json_object_get(manifest, "job");
	json_object_set_new(record, "end_time", json_integer(time(NULL)));
	if (!g_strcmp0(experiment_get_text(record, "state"), "RUNNING"))
		json_object_del(record, "state");
	json_object_update(record, (json_t *)job);
	ending_explain_runs(manifest);
	return seal_write_manifest(experiment, manifest, lock, error);
}

static const struct stage *find_own_script(const GPtrArray *pending)
{
	for (guint i = 0; i < pending->len; i++)
		if (pending_is_own_script(pending->pdata[i]))
			return pending->pdata[i];
	return NULL;
}

/* mpirun returns without waiting for the step that held its daemons, and so before that step is collected. */
static bool has_orphaned_step(const char *raw_directory)
{
	g_autoptr(GPtrArray) pending = pending_list(raw_directory);
	for (guint i = 0; i < pending->len; i++) {
		const struct stage *stage = pending->pdata[i];
		if (*stage->launch && strcmp(stage->step, STAGE_SCRIPT) != 0 &&
		    !host_process_runs(g_ascii_strtoll(stage->launch, NULL, 10)))
			return true;
	}
	return false;
}

static bool is_worth_waiting(const char *raw_directory, bool script_is_idle)
{
	struct outlook outlook = seal_outlook(raw_directory, script_is_idle);
	g_autoptr(GPtrArray) pending = outlook.pending;
	if (!pending->len || !pending_is_arriving(raw_directory))
		return false;
	if (outlook.job_is_over)
		return true;
	g_autoptr(GPtrArray) names = files_list(raw_directory, RAW_SUFFIX);
	g_autoptr(GPtrArray) runs = runs_gather(raw_directory, names, NULL);
	for (guint i = 0; i < runs->len; i++)
		if (seal_expects_more(runs->pdata[i], &outlook))
			return true;
	return false;
}

/* Does what the epilogs have left undone, as far as this host can. */
static gboolean make_up_for_nodes(const char *experiment, const char *raw_directory, GError **error)
{
	g_autofree char *marker = g_build_filename(raw_directory, ENDED_MARKER, NULL);
	struct stat ended;
	if (stat(marker, &ended))
		return TRUE;
	g_autoptr(json_t) job = json_pack("{sI}", "end_time", (json_int_t)ended.st_mtime);
	g_autofree char *author = NULL;
	g_file_get_contents(marker, &author, NULL, NULL);
	bool is_left_to_us = time(NULL) - ended.st_mtime > WAIT_S || host_knows_dead(author);
	if (is_left_to_us && !merge_has_ended(experiment) && !merge_end_job(experiment, job, error))
		return FALSE;
	g_autoptr(GPtrArray) pending = pending_list(raw_directory);
	gboolean collected = TRUE, is_surely_over = time(NULL) - ended.st_mtime > SURELY_OVER_S;
	for (guint i = 0; i < pending->len; i++)
		if (collect_can_reach(experiment, pending->pdata[i], is_surely_over))
			collected &= merge_collect(experiment, pending->pdata[i], NULL, 0, collected ? error : NULL);
	size_counter_remove_late(raw_directory, is_surely_over);
	return collected;
}

gboolean merge_finish(const char *experiment, GError **error)
{
	g_autofree char *raw_directory = g_build_filename(experiment, "raw", NULL);
	g_autofree char *spent = g_build_filename(experiment, SPENT_RAW, NULL);
	files_remove_tree(spent);
	if (!g_file_test(raw_directory, G_FILE_TEST_IS_DIR))
		return TRUE;
	g_autoptr(GPtrArray) announced = pending_list(raw_directory);
	const struct stage *script = find_own_script(announced);
	guint still_running = 1;
	if (script && !collect_ended(experiment, script, &still_running, error))
		return FALSE;
	bool script_is_idle = !still_running;
	gint64 deadline_us = g_get_monotonic_time() + (gint64)WAIT_S * G_USEC_PER_SEC;
	while (g_get_monotonic_time() < deadline_us &&
	       ((script && has_orphaned_step(raw_directory)) || is_worth_waiting(raw_directory, script_is_idle)))
		g_usleep(RECHECK_US);
	g_autoptr(GError) late_error = NULL;
	make_up_for_nodes(experiment, raw_directory, &late_error);
	/* All runs at once keeps more CPUs busy than sealing would, one run at a time. */
	g_autoptr(GPtrArray) names = files_list(raw_directory, RAW_TRACE_SUFFIX);
	struct outlook outlook = seal_outlook(raw_directory, script_is_idle);
	g_autoptr(GPtrArray) pending = outlook.pending;
	bool has_kept_logs = outlook.job_is_over && pending->len;
	return (has_kept_logs || convert_all(raw_directory, names, 0, error)) &&
	       seal(experiment, script_is_idle, 0, error) && (!late_error || fail(error, "%s", late_error->message));
}

/* The node's files in raw/, and perhaps the markers of other nodes. Without its list it has to look through them all.
 */
static GPtrArray *list_own_files(const char *raw_directory, const char *node)
{
	g_autofree char *path = g_build_filename(raw_directory, NODE_LISTS, node, NULL), *text = NULL;
	g_autofree char *prefix = g_strconcat(node, "@", NULL);
	g_auto(GStrv) names = NULL;
	if (g_file_get_contents(path, &text, NULL, NULL)) {
		names = g_strsplit(text, "\n", -1);
	} else {
		GPtrArray *all = files_list(raw_directory, "");
		g_ptr_array_add(all, NULL);
		names = (char **)g_ptr_array_free(all, FALSE);
	}
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *own = g_ptr_array_new_with_free_func(g_free);
	for (char **name = names; *name; name++)
		if ((g_str_has_prefix(*name, prefix) || g_str_has_suffix(*name, STAGE_MARKER_SUFFIX)) &&
		    g_hash_table_add(seen, *name))
			g_ptr_array_add(own, g_strdup(*name));
	return own;
}

static gboolean collect_leftovers(const char *experiment, const char *raw_directory, const char *node, GError **error)
{
	g_autoptr(GPtrArray) names = list_own_files(raw_directory, node);
	g_autoptr(GPtrArray) pending = pending_read(raw_directory, names);
	gboolean collected = TRUE;
	for (guint i = 0; i < pending->len; i++) {
		const struct stage *stage = pending->pdata[i];
		if (!strcmp(stage->node, node))
			collected &= merge_collect(experiment, stage, NULL, 0, collected ? error : NULL);
	}
	return collected;
}

/* Removes the node's list, and returns whether another node still has one. */
static bool sign_off(const char *raw_directory, const char *node)
{
	g_autofree char *lists = g_build_filename(raw_directory, NODE_LISTS, NULL);
	g_autofree char *own = g_build_filename(lists, node, NULL);
	unlink(own);
	return rmdir(lists) && (errno == ENOTEMPTY || errno == EEXIST);
}

/* What is gone, somebody else has sealed. */
static bool are_converted(const char *raw_directory, const GPtrArray *names)
{
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = g_build_filename(raw_directory, names->pdata[i], NULL);
		if (!convert_is_done(raw_directory, names->pdata[i]) && !access(path, F_OK))
			return false;
	}
	return true;
}

/* Markers before logs: a stage's logs are all there by the time that its marker goes. */
static bool is_last_node(const char *raw_directory)
{
	g_autoptr(GPtrArray) pending = files_list(raw_directory, STAGE_MARKER_SUFFIX);
	g_autoptr(GPtrArray) names = pending->len ? NULL : files_list(raw_directory, RAW_TRACE_SUFFIX);
	return names && are_converted(raw_directory, names);
}

gboolean merge_finish_node(const char *experiment, const char *node, unsigned threads, GError **error)
{
	g_autofree char *raw_directory = g_build_filename(experiment, "raw", NULL);
	gboolean collected = collect_leftovers(experiment, raw_directory, node, error);
	/* Collecting adds to the list. */
	g_autoptr(GPtrArray) own = list_own_files(raw_directory, node);
	size_counter_remove(raw_directory, own);
	if (!collected || !convert_all(raw_directory, own, threads, error))
		return FALSE;
	return sign_off(raw_directory, node) || !is_last_node(raw_directory) || seal(experiment, false, threads, error);
}
