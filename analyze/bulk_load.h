/*
 * Fills empty tables of an SQLite file with sorted rows of numbers, by writing their pages as SQLite's "Database File
 * Format" defines them. INSERT takes ten times as long, which with many ranks is a third of an analysis.
 */
#pragma once

#include "analyze/bulk_rows.h"

/* To begin the file's schema with. */
#define BULK_PRAGMAS "PRAGMA page_size = 16384; PRAGMA auto_vacuum = NONE;"

struct bulk_file;
struct bulk_table;

/* SQLite must not have the file open until bulk_close(), which reports the first failure. */
struct bulk_file *bulk_open(const char *path);
gboolean bulk_close(struct bulk_file *file, GError **error);

/* The table has no index, and no INTEGER PRIMARY KEY. It lasts as long as the file. */
struct bulk_table *bulk_table(struct bulk_file *file, const char *name);

/* Empties `rows`. Keys must ascend: nothing here checks that, nor any other constraint. Any thread may call it. */
void bulk_append(struct bulk_table *table, struct bulk_rows *rows);
