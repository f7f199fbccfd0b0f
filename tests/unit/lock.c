#include "merge/lock.h"

#include "common/files.h"
#include "tests/unit/directory.h"

#include <errno.h>
#include <setjmp.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define PROCESSES 6
#define TURNS 20

static void take_turns_and_die_holding(volatile int *counter)
{
	for (int turn = 1;; turn++) {
		struct lock *lock = lock_take("work");
		int seen = *counter;
		g_usleep(100);
		*counter = seen + 1;
		if (turn == TURNS)
			_exit(mkdir(lock_workspace(lock), 0700));
		lock_release(lock);
	}
}

static void holders_never_overlap_and_the_dead_leave_no_work_behind(void **state G_GNUC_UNUSED)
{
	int *counter = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (int i = 0; i < PROCESSES; i++)
		if (!fork())
			take_turns_and_die_holding(counter);
	for (int status; wait(&status) > 0;)
		assert_int_equal(status, 0);
	assert_int_equal(*counter, PROCESSES * TURNS);
	lock_release(lock_take("work"));
	g_autoptr(GPtrArray) workspaces = files_list(".", ".tmp");
	assert_int_equal(workspaces->len, 0);
}

static void a_silent_holder_on_another_host_is_passed_over(void **state G_GNUC_UNUSED)
{
	assert_int_equal(symlink("another-boot pid:[1] 1", "work.lock0"), 0);
	assert_int_equal(lutimes("work.lock0", (struct timeval[]){{1000, 0}, {1000, 0}}), 0);
	g_autoptr(Lock) lock = lock_take("work");
	assert_string_equal(lock_workspace(lock), "work.lock1.tmp");
}

static void a_holder_that_was_passed_over_knows_and_frees_nothing(void **state G_GNUC_UNUSED)
{
	struct lock *first = lock_take("work");
	assert_true(lock_is_held(first));
	assert_int_equal(symlink("abandoned", "work.lock0.passed"), 0);
	g_autoptr(Lock) second = lock_take("work");
	assert_false(lock_is_held(first));
	lock_release(first);
	assert_true(lock_is_held(second));
	assert_true(g_file_test("work.lock0", G_FILE_TEST_IS_SYMLINK));
}

static void a_missing_directory_is_an_error(void **state G_GNUC_UNUSED)
{
	assert_null(lock_take("gone/work"));
	assert_int_equal(errno, ENOENT);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_directory, remove_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
	        TEST(holders_never_overlap_and_the_dead_leave_no_work_behind),
	        TEST(a_silent_holder_on_another_host_is_passed_over),
	        TEST(a_holder_that_was_passed_over_knows_and_frees_nothing),
	        TEST(a_missing_directory_is_an_error),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
