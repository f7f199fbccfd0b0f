#include "common/profile.h"
#include "common/profile_schema.h"

#include <setjmp.h>
#include <sqlite3.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

/*
 * app > solve > solve > MPI_Send and app > solve > MPI_Send, both from one line, and app > MPI_Send from another.
 * Rank 0 has two threads, whose locations are not neighbours.
 */
static const char example[] =
        "INSERT INTO location VALUES (0, 0, 0, 'n1'), (1, 1, 0, 'n1'), (2, 2, 0, 'n2'), (3, 0, 1, 'n1');"
        "INSERT INTO metric VALUES (5, 'time', 's'), (6, 'calls', ''), (7, 'bytes_sent', 'B'), (8, 'joules', 'J');"
        "INSERT INTO function (id, name, kind) VALUES (0, 'app', 'program'), (1, 'solve', 'sampled'),"
        " (2, 'MPI_Send', 'mpi');"
        "INSERT INTO path VALUES (0, NULL, 0, NULL, NULL, 0), (1, 0, 1, NULL, NULL, 0), (2, 1, 1, NULL, NULL, 0),"
        " (3, 2, 2, 'a.c:1', 'solve', 0), (4, 1, 2, 'a.c:1', 'solve', 0), (5, 0, 2, 'a.c:9', 'main', 0);"
        "INSERT INTO value VALUES (1, 0, 5, 3), (2, 3, 5, 3), (2, 1, 5, 5), (1, 2, 5, 1), (1, 2, 8, 99),"
        " (3, 1, 5, 2), (3, 1, 6, 4), (3, 1, 7, 32), (4, 2, 5, 1), (4, 2, 6, 6), (4, 2, 7, 88), (5, 1, 5, 0.5);"
        "INSERT INTO message_size VALUES (4, 16, 5), (3, 8, 4), (4, 8, 1);"
        "INSERT INTO traffic VALUES (1, 0, 4, 32, 3, 24), (2, 0, 6, 88, 6, 88), (0, 1, 0, 0, 2, 16);";

static struct profile *read_after(const char *more_sql, guint max_pairs, GError **error)
{
	g_autofree char *file = NULL;
	close(g_file_open_tmp("strail ?#%20-XXXXXX", &file, NULL));
	g_autofree char *sql = g_strconcat("BEGIN;" PROFILE_SCHEMA, example, more_sql, ";COMMIT", NULL);
	sqlite3 *database;
	assert_int_equal(sqlite3_open(file, &database), SQLITE_OK);
	assert_int_equal(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
	sqlite3_close(database);
	struct profile *profile = profile_read(file, max_pairs, error);
	unlink(file);
	return profile;
}

static void assert_spread(const struct profile_spread *spread, double min_s, double mean_s, double max_s, int max_rank)
{
	assert_float_equal(spread->min_s, min_s, 1e-6);
	assert_float_equal(spread->mean_s, mean_s, 1e-6);
	assert_float_equal(spread->max_s, max_s, 1e-6);
	assert_int_equal(spread->max_rank, max_rank);
}

static void recursion_counts_once(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) profile = read_after("", 9, NULL);
	const struct profile_function *solve = profile->functions->pdata[0], *app = profile->functions->pdata[2];
	assert_string_equal(solve->name, "solve");
	assert_float_equal(solve->values[PROFILE_TIME], 12, 1e-6);
	assert_float_equal(solve->inclusive_s, 15, 1e-6);
	assert_float_equal(app->inclusive_s, 15.5, 1e-6);
	assert_float_equal(profile->time_s, 15.5, 1e-6);
}

static void a_spread_sums_threads_and_counts_absent_ranks_as_zero(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) profile = read_after("", 9, NULL);
	const struct profile_function *solve = profile->functions->pdata[0], *send = profile->functions->pdata[1];
	assert_spread(&solve->spread, 1, 4, 6, 0);
	assert_spread(&send->spread, 0, 3.5 / 3, 2.5, 1);
}

static void a_site_gathers_all_its_paths(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) profile = read_after("", 9, NULL);
	assert_int_equal(profile->sites->len, 2);
	const struct profile_site *site = profile->sites->pdata[0];
	assert_string_equal(site->site, "a.c:1");
	assert_int_equal(site->values[PROFILE_CALLS], 10);
	assert_int_equal(site->values[PROFILE_BYTES_SENT], 120);
	assert_spread(&site->spread, 0, 1, 2, 1);
	const struct profile_size sizes[] = {{8, 5}, {16, 5}};
	assert_int_equal(site->sizes->len, G_N_ELEMENTS(sizes));
	assert_memory_equal(site->sizes->data, sizes, sizeof(sizes));
}

static void only_what_was_measured_is_given(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) profile = read_after("", 9, NULL);
	const struct profile_function *solve = profile->functions->pdata[0], *send = profile->functions->pdata[1];
	assert_true(profile_gives(profile, send, PROFILE_CALLS));
	assert_false(profile_gives(profile, send, PROFILE_SAMPLES));
	assert_false(profile_gives(profile, solve, PROFILE_CALLS));
	assert_false(profile_gives(profile, solve, PROFILE_BYTES_SENT));
}

static void message_totals_cover_the_pairs_that_are_left_out(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) profile = read_after("", 1, NULL);
	assert_int_equal(profile->messages.count, 10);
	assert_int_equal(profile->messages.bytes, 120);
	assert_int_equal(profile->messages.unmatched, 3);
	assert_int_equal(profile->messages.pair_count, 2);
	const struct profile_pair busiest = {.sender = 2, .receiver = 0, .count = 6, .bytes = 88};
	assert_int_equal(profile->messages.pairs->len, 1);
	assert_memory_equal(profile->messages.pairs->data, &busiest, sizeof(busiest));
}

static void a_stack_of_any_depth_on_many_ranks_is_read(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) profile =
	        read_after("CREATE TEMP TABLE n AS WITH RECURSIVE r(i) AS"
	                   " (SELECT 6 UNION ALL SELECT i + 1 FROM r WHERE i < 100005) SELECT i FROM r;"
	                   "INSERT INTO path SELECT i, iif(i = 6, 2, i - 1), 1, NULL, NULL, 0 FROM n;"
	                   "INSERT INTO location SELECT i, i, 0, 'n3' FROM n WHERE i < 4102;"
	                   "INSERT INTO value SELECT i, 6 + i % 4096, 5, 1 FROM n",
	                   9, NULL);
	const struct profile_function *solve = profile->functions->pdata[0];
	assert_int_equal(profile->ranks, 4099);
	assert_int_equal(solve->inclusive_s, 100015);
	assert_int_equal(solve->spread.max_s, 25);
}

static void a_damaged_profile_is_refused(void **state G_GNUC_UNUSED)
{
	static const char *const damages[] = {
	        "UPDATE path SET parent = 1 WHERE id = 1",   "UPDATE path SET parent = 2 WHERE id = 1",
	        "UPDATE path SET function = 9 WHERE id = 1", "UPDATE value SET path = 9 WHERE path = 5",
	        "UPDATE message_size SET path = path + 9",   "DROP TABLE traffic",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(damages); i++) {
		g_autoptr(GError) error = NULL;
		assert_null(read_after(damages[i], 9, &error));
		assert_true(g_str_has_prefix(error->message, "cannot read the profile "));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(recursion_counts_once),
	        cmocka_unit_test(a_spread_sums_threads_and_counts_absent_ranks_as_zero),
	        cmocka_unit_test(a_site_gathers_all_its_paths),
	        cmocka_unit_test(only_what_was_measured_is_given),
	        cmocka_unit_test(message_totals_cover_the_pairs_that_are_left_out),
	        cmocka_unit_test(a_stack_of_any_depth_on_many_ranks_is_read),
	        cmocka_unit_test(a_damaged_profile_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
