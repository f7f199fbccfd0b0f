/* Writing the SQLite files that strail stores. The first failure is kept for the close, and stops all writing. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

struct database_writer {
	char *path;
	char *problem;
	sqlite3 *database;
	sqlite3_stmt **statements;
	size_t statement_count;
};

/* `path` must be private until it is closed. */
void database_writer_open(struct database_writer *writer, const char *path, const char *schema,
                          const char *const *statements, size_t statement_count);

/* Runs a statement. `types` has a letter for each argument: i int64_t, d double, t text or NULL, b blob and its size_t.
 */
void database_write(struct database_writer *writer, size_t statement, const char *types, ...);

#define I(value) ((int64_t)(value))

gboolean database_writer_close(struct database_writer *writer, GError **error);
