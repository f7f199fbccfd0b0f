/* When digests are built, kept and dropped. Their builders are stand-ins, whose content nobody reads. */
#include "view/digest.h"
#include "view/index_series.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

static struct trace trace;
static const struct query query = {.trace = &trace};
static atomic_int builds;
static atomic_size_t held_bytes;

struct subject {
	size_t number, size;
};

static void note_release(void *size)
{
	held_bytes -= GPOINTER_TO_SIZE(size);
}

static GBytes *pretend(const struct digest_order *order)
{
	size_t size = ((const struct subject *)g_bytes_get_data(order->subject, NULL))->size;
	builds++;
	held_bytes += size;
	return size ? g_bytes_new_with_free_func("", size, note_release, GSIZE_TO_POINTER(size)) : NULL;
}

/* Returns whether the last of these requests found it. */
static bool request(size_t number, size_t size, int times)
{
	bool is_there = false;
	while (times--) {
		g_autoptr(GBytes) digest =
		        digest_find(&query, pretend, &(struct subject){number, size}, sizeof(struct subject));
		is_there = digest;
		digests_wait();
	}
	return is_there;
}

static int forget(G_GNUC_UNUSED void **state)
{
	digests_forget(&trace);
	builds = 0;
	return held_bytes != 0;
}

static void only_a_large_and_finished_index_has_any(G_GNUC_UNUSED void **state)
{
	struct stored_header header = {.size = CACHED_BYTES};
	struct query own = {.timeline = &(struct index_file){.header = &header}, .status.level = INDEX_TIMELINE};
	assert_false(digest_pays(&own, true));
	own.status.level = INDEX_OVERLAY;
	assert_true(digest_pays(&own, true));
	assert_false(digest_pays(&own, false));
	header.size = CACHED_BYTES - 1;
	assert_false(digest_pays(&own, true));
	header.size = 5ULL << 30;
	assert_false(digest_pays(&own, true));
}

static void the_third_request_builds_once_even_in_vain(G_GNUC_UNUSED void **state)
{
	assert_false(request(0, 1, REQUESTS_FOR_A_DIGEST - 1));
	assert_int_equal(builds, 0);
	assert_true(request(0, 1, 2));
	assert_false(request(1, 0, 50));
	assert_int_equal(builds, 2);
}

static void the_longest_unused_make_room(G_GNUC_UNUSED void **state)
{
	for (size_t number = 1; number < 100; number++) {
		assert_true(request(0, MOST_DIGEST_BYTES, REQUESTS_FOR_A_DIGEST + 1));
		assert_true(request(number, MOST_DIGEST_BYTES, REQUESTS_FOR_A_DIGEST + 1));
		assert_int_equal(held_bytes, 2 * (size_t)MOST_DIGEST_BYTES);
	}
	assert_int_equal(builds, 100);
}

/* As when a page with several charts is panned. */
static void more_than_fit_are_not_rebuilt_without_end(G_GNUC_UNUSED void **state)
{
	for (size_t i = 0; i < 900; i++)
		request(i % 3, MOST_DIGEST_BYTES, 1);
	assert_in_range(builds, 3, 15);
}

static void none_is_built_near_a_limit_on_memory(G_GNUC_UNUSED void **state)
{
	g_autofree char *pages = NULL;
	struct rlimit usual;
	assert_true(g_file_get_contents("/proc/self/statm", &pages, NULL, NULL));
	getrlimit(RLIMIT_AS, &usual);
	setrlimit(RLIMIT_AS, &(struct rlimit){g_ascii_strtoull(pages, NULL, 10) * getpagesize() + MOST_DIGEST_BYTES,
	                                      usual.rlim_max});
	request(0, 1, REQUESTS_FOR_A_DIGEST);
	setrlimit(RLIMIT_AS, &usual);
	assert_int_equal(builds, 0);
}

static GBytes *build_until_cancelled(const struct digest_order *order)
{
	for (int ms = 0; ms < 60000 && !digest_gives_up(order, 0); ms++)
		g_usleep(1000);
	builds += order->is_cancelled;
	return NULL;
}

static void closing_a_trace_cancels_its_build(G_GNUC_UNUSED void **state)
{
	for (int i = 0; i < REQUESTS_FOR_A_DIGEST; i++)
		assert_null(digest_find(&query, build_until_cancelled, "", 1));
	digests_forget(&trace);
	assert_int_equal(builds, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(only_a_large_and_finished_index_has_any),
	        cmocka_unit_test_teardown(the_third_request_builds_once_even_in_vain, forget),
	        cmocka_unit_test_teardown(the_longest_unused_make_room, forget),
	        cmocka_unit_test_teardown(more_than_fit_are_not_rebuilt_without_end, forget),
	        cmocka_unit_test_teardown(none_is_built_near_a_limit_on_memory, forget),
	        cmocka_unit_test_teardown(closing_a_trace_cancels_its_build, forget),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
