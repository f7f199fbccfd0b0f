#include "common/database_writer.h"

#include "common/error.h"

#include <stdint.h>

static void check(struct database_writer *writer, int result)
{
	if (result != SQLITE_OK && result != SQLITE_DONE && !writer->problem)
		writer->problem = g_strdup(sqlite3_errmsg(writer->database));
}

void database_writer_open(struct database_writer *writer, const char *path, const char *schema,
                          const char *const *statements, size_t statement_count)
{
	*writer = (struct database_writer){g_strdup(path), .statements = g_new0(sqlite3_stmt *, statement_count),
	                                   statement_count};
	/* The file is private until it is renamed, so it needs no journal, nor locks that shared file systems lack. */
	check(writer, sqlite3_open_v2(path, &writer->database,
	                              SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, "unix-none"));
	check(writer, sqlite3_exec(writer->database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN", NULL,
	                           NULL, NULL));
	check(writer, sqlite3_exec(writer->database, schema, NULL, NULL, NULL));
	for (size_t i = 0; i < statement_count; i++)
		check(writer, sqlite3_prepare_v2(writer->database, statements[i], -1, &writer->statements[i], NULL));
}

void database_write(struct database_writer *writer, size_t statement, const char *types, ...)
{
	if (writer->problem)
		return;
	sqlite3_stmt *prepared = writer->statements[statement];
	va_list arguments;
	va_start(arguments, types);
	for (int i = 0; types[i]; i++)
		if (types[i] == 'i') {
			sqlite3_bind_int64(prepared, i + 1, va_arg(arguments, int64_t));
		} else if (types[i] == 'd') {
			sqlite3_bind_double(prepared, i + 1, va_arg(arguments, double));
		} else if (types[i] == 't') {
			sqlite3_bind_text(prepared, i + 1, va_arg(arguments, const char *), -1, SQLITE_STATIC);
		} else {
			const void *blob = va_arg(arguments, const void *);
			check(writer,
			      sqlite3_bind_blob64(prepared, i + 1, blob, va_arg(arguments, size_t), SQLITE_STATIC));
		}
	va_end(arguments);
	check(writer, sqlite3_step(prepared));
	sqlite3_reset(prepared);
}

gboolean database_writer_close(struct database_writer *writer, GError **error)
{
	for (size_t i = 0; i < writer->statement_count; i++)
		sqlite3_finalize(writer->statements[i]);
	check(writer, sqlite3_exec(writer->database, "COMMIT", NULL, NULL, NULL));
	sqlite3_close(writer->database);
	gboolean written = !writer->problem || fail(error, "cannot write %s: %s", writer->path, writer->problem);
	g_free(writer->statements);
	g_free(writer->problem);
	g_free(writer->path);
	return written;
}
