/* The headroom, read from mock trees of both versions of cgroups. */
#include "common/headroom.h"

#include "common/files.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define MIB (1ULL << 20)
#define JOB "sys/fs/cgroup/system.slice/slurmstepd.scope/job_7"
#define OLD_JOB "sys/fs/cgroup/memory/slurm/uid_1000/job_7"

static char *root;
static struct headroom headroom;

static int make_root(void **state G_GNUC_UNUSED)
{
	root = g_dir_make_tmp(NULL, NULL);
	return !root;
}

static int remove_root(void **state G_GNUC_UNUSED)
{
	files_remove_tree(root);
	g_free(root);
	return 0;
}

static void put(const char *name, const char *text)
{
	g_autofree char *path = g_build_filename(root, name, NULL), *parent = g_path_get_dirname(path);
	assert_int_equal(g_mkdir_with_parents(parent, 0700), 0);
	assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static void put_version_2(const char *job_limit, const char *step_limit)
{
	put("proc/self/cgroup", "0::/system.slice/slurmstepd.scope/job_7/step_0/task_0\n");
	put(JOB "/memory.max", job_limit);
	put(JOB "/memory.current", "262144000\n");
	put(JOB "/memory.stat",
	    "anon 209715200\nfile 52428800\nshmem 20971520\ninactive_anon 230686720\nactive_anon 0\n"
	    "inactive_file 20971520\nactive_file 10485760\n");
	put(JOB "/step_0/memory.max", step_limit);
	put(JOB "/step_0/memory.current", "1048576\n");
	put(JOB "/step_0/task_0/memory.max", "max\n");
}

static void version_2_counts_page_cache_as_free_but_not_a_tmpfs(void **state G_GNUC_UNUSED)
{
	put_version_2("268435456\n", "268435456\n");
	assert_int_equal(headroom_find_limit(&headroom, root), 256 * MIB);
	assert_int_equal(headroom_bytes(&headroom, 64 * MIB), 36 * MIB);
}

static void the_tightest_limit_counts(void **state G_GNUC_UNUSED)
{
	put_version_2("268435456\n", "67108864\n");
	assert_int_equal(headroom_find_limit(&headroom, root), 64 * MIB);
	assert_int_equal(headroom_bytes(&headroom, MIB), 63 * MIB);
}

static void max_is_no_limit(void **state G_GNUC_UNUSED)
{
	put_version_2("max\n", "max\n");
	assert_int_equal(headroom_find_limit(&headroom, root), 0);
	assert_int_equal(headroom_bytes(&headroom, MIB), UINT64_MAX);
}

static void version_1_counts_where_both_are_mounted(void **state G_GNUC_UNUSED)
{
	put("proc/self/cgroup", "4:memory:/slurm/uid_1000/job_7/step_0\n0::/\n");
	put(OLD_JOB "/step_0/memory.limit_in_bytes", "9223372036854771712\n");
	put(OLD_JOB "/memory.limit_in_bytes", "268435456\n");
	put(OLD_JOB "/memory.usage_in_bytes", "268435456\n");
	put(OLD_JOB "/memory.stat", "cache 0\nactive_file 0\ntotal_inactive_file 2097152\ntotal_active_file 1048576\n");
	assert_int_equal(headroom_find_limit(&headroom, root), 256 * MIB);
	assert_int_equal(headroom_bytes(&headroom, 64 * MIB), 3 * MIB);
}

#define IN_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
	const struct CMUnitTest tests[] = {
	        IN_ROOT(version_2_counts_page_cache_as_free_but_not_a_tmpfs),
	        IN_ROOT(the_tightest_limit_counts),
	        IN_ROOT(max_is_no_limit),
	        IN_ROOT(version_1_counts_where_both_are_mounted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
