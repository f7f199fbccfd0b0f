/* SQLite finds a table that was loaded in bulk sound, and equal to one that it has filled itself. */
#include "analyze/bulk_load.h"
#include "common/database.h"
#include "common/database_writer.h"
#include "common/hash.h"
#include "tests/unit/view_fixture.h"

#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define COLUMNS "(key INTEGER, a INTEGER, b INTEGER, c INTEGER, d NUMERIC, e REAL, f REAL, g REAL"
#define SCHEMA                                                                                                         \
	BULK_PRAGMAS "CREATE TABLE keyed" COLUMNS ", PRIMARY KEY (key)) WITHOUT ROWID;"                                \
	             "CREATE TABLE numbered" COLUMNS "); CREATE TABLE expected" COLUMNS ");"

struct row {
	int64_t integers[4];
	double reals[4];
};

/* Numbers of every width and sign, of which half the reals are whole. */
static struct row row_of(uint32_t key)
{
	struct row row;
	for (int i = 0; i < 4; i++) {
		uint64_t dice = hash_combine(key, i);
		row.integers[i] = i ? (int64_t)dice >> dice % 64 : key;
		row.reals[i] = ldexp((int8_t)(dice >> 8), (int)(dice >> 16 & 127) - 64);
	}
	return row;
}

static char *new_file(uint32_t expected_rows)
{
	static const char *const insert = "INSERT INTO expected VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
	char *path = files_temporary(directory);
	struct database_writer writer;
	database_writer_open(&writer, path, SCHEMA, &insert, 1);
	for (uint32_t key = 0; key < expected_rows; key++) {
		struct row row = row_of(key);
		database_write(&writer, 0, "iiiidddd", row.integers[0], row.integers[1], row.integers[2],
		               row.integers[3], row.reals[0], row.reals[1], row.reals[2], row.reals[3]);
	}
	assert_true(database_writer_close(&writer, NULL));
	return path;
}

static gboolean load(const char *path, uint32_t count, GError **error)
{
	struct bulk_file *file = bulk_open(path);
	struct bulk_table *tables[] = {bulk_table(file, "keyed"), bulk_table(file, "numbered")};
	struct bulk_rows rows[2] = {0};
	for (uint32_t key = 0; key < count; key++)
		for (int i = 0; i < 2; i++) {
			struct row row = row_of(key);
			bulk_add(&rows[i], row.integers, 4, row.reals, 4);
			if (key + 1 == count || hash_combine(key, i) % 500 == 0)
				bulk_append(tables[i], &rows[i]);
		}
	g_free(rows[0].bytes);
	g_free(rows[1].bytes);
	return bulk_close(file, error);
}

static void assert_answer(const char *path, const char *sql, const char *expected)
{
	g_autoptr(sqlite3) database = database_open(path, NULL, NULL);
	g_autoptr(sqlite3_stmt) row = NULL;
	assert_int_equal(sqlite3_prepare_v2(database, sql, -1, &row, NULL), SQLITE_OK);
	assert_int_equal(sqlite3_step(row), SQLITE_ROW);
	assert_string_equal((const char *)sqlite3_column_text(row, 0), expected);
}

/* The joins search each row by its key and by its id. */
static void assert_loaded(const char *path, uint32_t count)
{
#define ALL(t) "(" t ".a, " t ".b, " t ".c, " t ".d, typeof(" t ".d), " t ".e, typeof(" t ".e), " t ".f, " t ".g)"
	g_autofree char *expected = g_strdup_printf("%u %u %u", count, count, count);
	assert_answer(path,
	              "SELECT (SELECT count(*) FROM keyed) || ' ' || (SELECT count(*) FROM numbered) || ' ' || count(*)"
	              " FROM expected x CROSS JOIN keyed k USING (key) CROSS JOIN numbered n ON n.rowid = x.rowid"
	              " WHERE " ALL("x") " = " ALL("k") " AND " ALL("x") " = " ALL("n"),
	              expected);
}

static void check_count(uint32_t count)
{
	g_autofree char *path = new_file(count);
	assert_true(load(path, count, NULL));
	assert_answer(path, "PRAGMA integrity_check", "ok");
	assert_loaded(path, count);
	unlink(path);
}

/* A leaf holds about 330 rows, and the tree of keys gets a third level at about 100,000. */
static void tables_of_any_size_are_sound(G_GNUC_UNUSED void **state)
{
	for (uint32_t count = 0; count < 370; count += count < 2 || count >= 290 ? 1 : 96)
		check_count(count);
	check_count(130000);
}

/* The hole in the file is no part of any table. */
static void the_page_of_locks_is_left_out(G_GNUC_UNUSED void **state)
{
	g_autofree char *path = new_file(3000);
	assert_int_equal(truncate(path, (1 << 30) - 3 * 16384), 0);
	assert_true(load(path, 3000, NULL));
	assert_loaded(path, 3000);
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
	assert_int_equal(g_mapped_file_get_contents(file)[1 << 30], 0);
}

static void a_full_disk_is_reported(G_GNUC_UNUSED void **state)
{
	g_autofree char *path = new_file(0);
	g_autoptr(GError) error = NULL;
	struct rlimit usual;
	getrlimit(RLIMIT_FSIZE, &usual);
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){300 << 10, usual.rlim_max});
	gboolean is_loaded = load(path, 10000, &error);
	setrlimit(RLIMIT_FSIZE, &usual);
	assert_false(is_loaded);
	assert_true(strstr(error->message, path) && strstr(error->message, g_strerror(EFBIG)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(tables_of_any_size_are_sound),
	        cmocka_unit_test(the_page_of_locks_is_left_out),
	        cmocka_unit_test(a_full_disk_is_reported),
	};
	return cmocka_run_group_tests(tests, make_directory, remove_directory);
}
