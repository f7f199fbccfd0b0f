#include "common/experiment.h"

#include "common/catalogue.h"
#include "common/files.h"
#include "common/launch.h"
#include "tests/unit/directory.h"

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#define RACERS 16

static int enter_with_catalogue(void **state)
{
	if (enter_directory(state))
		return -1;
	g_autofree char *catalogue = g_build_filename(*state, "state", NULL);
	return setenv("XDG_STATE_HOME", catalogue, 1);
}

static json_t *job_1234(const char *cluster, int submit_time, int restart_count)
{
	return json_pack("{s:s, s:s, s:i, s:i}", "id", "1234", "cluster", cluster, "submit_time", submit_time,
	                 "restart_count", restart_count);
}

/* Takes the job. */
static void assert_gets(json_t *job, const char *name)
{
	g_autofree char *experiment = experiment_create("traces", job, NULL, NULL);
	json_decref(job);
	assert_non_null(experiment);
	assert_true(g_path_is_absolute(experiment));
	assert_string_equal(basename(experiment), name);
}

static guint catalogue_size(void)
{
	g_autoptr(GPtrArray) entries = catalogue_load();
	return entries->len;
}

static void only_the_same_job_shares_a_directory(void **state G_GNUC_UNUSED)
{
	for (int round = 0; round < 2; round++) {
		assert_gets(job_1234("a", 100, 0), "strail-1234");
		assert_gets(job_1234("b", 100, 0), "strail-1234.1");
		assert_gets(job_1234("a", 101, 0), "strail-1234.2");
		assert_gets(job_1234("a", 100, 1), "strail-1234.3");
	}
	assert_int_equal(catalogue_size(), 4);
}

static void what_the_user_made_is_never_taken(void **state G_GNUC_UNUSED)
{
	assert_int_equal(g_mkdir_with_parents("traces/strail-1234", 0777), 0);
	assert_true(g_file_set_contents("traces/strail-1234.1", "notes", -1, NULL));
	assert_int_equal(symlink("nowhere", "traces/strail-1234.2"), 0);
	assert_gets(job_1234("a", 100, 0), "strail-1234.3");
	assert_int_equal(rmdir("traces/strail-1234"), 0);
}

static gpointer create_for(gpointer job)
{
	char *experiment = experiment_create("traces", job, NULL, NULL);
	json_decref(job);
	return experiment;
}

static void two_jobs_racing_on_many_nodes_get_one_directory_each(void **state G_GNUC_UNUSED)
{
	GThread *threads[RACERS];
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	for (int i = 0; i < RACERS; i++)
		threads[i] = g_thread_new(NULL, create_for, job_1234("a", 100 + i % 2, 0));
	for (int i = 0; i < RACERS; i++)
		g_ptr_array_add(paths, g_thread_join(threads[i]));
	for (int i = 0; i < RACERS; i++) {
		assert_non_null(paths->pdata[i]);
		assert_string_equal(paths->pdata[i], paths->pdata[i % 2]);
	}
	assert_string_not_equal(paths->pdata[0], paths->pdata[1]);
	g_autoptr(GDir) listing = g_dir_open("traces", 0, NULL);
	int entries = 0;
	while (g_dir_read_name(listing))
		entries++;
	assert_int_equal(entries, 2);
}

static void an_unwritable_catalogue_does_not_fail_the_job(void **state G_GNUC_UNUSED)
{
	assert_true(g_file_set_contents("state", "a file in the way", -1, NULL));
	assert_gets(job_1234("a", 100, 0), "strail-1234");
	assert_int_equal(catalogue_size(), 0);
}

static void text_that_is_not_utf8_is_kept_or_mended(void **state G_GNUC_UNUSED)
{
	g_autoptr(json_t) job = job_1234("a", 100, 0);
	g_autofree char *experiment = experiment_create("caf\xe9 \"#%41\n", job, "d\xe9j\xe0", NULL);
	g_autoptr(json_t) manifest = experiment_read_manifest(experiment, NULL);
	assert_string_equal(experiment_get_text(manifest, "tag"), "d\uFFFDj\uFFFD");
	g_autoptr(GPtrArray) entries = catalogue_load();
	assert_int_equal(entries->len, 1);
	assert_string_equal(((struct catalogue_entry *)entries->pdata[0])->path, experiment);
}

static void the_catalogue_knows_array_tasks_and_skips_damaged_entries(void **state G_GNUC_UNUSED)
{
	assert_gets(json_pack("{s:s}", "id", "9"), "strail-9");
	assert_gets(json_pack("{s:s, s:s, s:s}", "id", "8", "array_job_id", "1", "array_task_id", "7"), "strail-8");
	assert_true(g_file_set_contents("state/strail/cut.json", "{\"uri\": \"fi", -1, NULL));
	g_autoptr(GPtrArray) entries = catalogue_load();
	assert_int_equal(entries->len, 2);
	const struct catalogue_entry *latest = entries->pdata[1];
	assert_string_equal(latest->job_id, "8");
	assert_string_equal(latest->array_name, "1_7");
}

static void assert_refused(const char *manifest, const char *cause)
{
	g_autoptr(GError) error = NULL;
	assert_true(!manifest || g_file_set_contents(EXPERIMENT_MANIFEST, manifest, -1, NULL));
	assert_null(experiment_read_manifest(".", &error));
	assert_non_null(strstr(error->message, cause));
}

static void a_bad_manifest_is_refused_with_the_cause(void **state G_GNUC_UNUSED)
{
	assert_refused(NULL, "No such file");
	assert_refused("{\n\"format\": ", "damaged at line 2");
	assert_refused("[]", "not the manifest of a strail experiment");
	assert_refused("{\"format\": 2, \"job_id\": \"1\"}", "Use a newer strail");
}

static void a_job_id_cannot_leave_the_parent(void **state G_GNUC_UNUSED)
{
	g_autoptr(json_t) job = json_pack("{s:s}", "id", "1/../../x");
	g_autoptr(GError) error = NULL;
	assert_null(experiment_create("traces", job, NULL, &error));
	assert_non_null(strstr(error->message, "is not a job id"));
}

static void list_without(int resource, const char *node, const char *name)
{
	struct rlimit limit;
	getrlimit(resource, &limit);
	setrlimit(resource, &(struct rlimit){0, limit.rlim_max});
	stage_list_for_node(".", node, name);
	setrlimit(resource, &limit);
}

static void a_node_s_list_is_whole_or_unreadable(void **state G_GNUC_UNUSED)
{
	static const int resources[] = {RLIMIT_FSIZE, RLIMIT_NOFILE};
	signal(SIGXFSZ, SIG_IGN);
	mkdir(NODE_LISTS, 0700);
	for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
		g_autofree char *text = NULL, *later = NULL;
		stage_list_for_node(".", "n1", "first");
		assert_true(g_file_get_contents(NODE_LISTS "/n1", &text, NULL, NULL));
		assert_string_equal(text, "first\n");
		list_without(resources[i], "n1", "second");
		stage_list_for_node(".", "n1", "third");
		assert_false(g_file_get_contents(NODE_LISTS "/n1", &later, NULL, NULL));
		assert_int_equal(unlink(NODE_LISTS "/n1"), 0);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_with_catalogue, remove_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
	        TEST(only_the_same_job_shares_a_directory),
	        TEST(what_the_user_made_is_never_taken),
	        TEST(two_jobs_racing_on_many_nodes_get_one_directory_each),
	        TEST(an_unwritable_catalogue_does_not_fail_the_job),
	        TEST(text_that_is_not_utf8_is_kept_or_mended),
	        TEST(the_catalogue_knows_array_tasks_and_skips_damaged_entries),
	        TEST(a_bad_manifest_is_refused_with_the_cause),
	        TEST(a_job_id_cannot_leave_the_parent),
	        TEST(a_node_s_list_is_whole_or_unreadable),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
