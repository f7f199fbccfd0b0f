/* Threads' call trees to profile.sqlite. */
#pragma once

#include "merge/named_table.h"

#include <sqlite3.h>

struct profile_writer;

struct profile_writer *profile_writer_open(const char *path, struct names *names, const struct run *run);

sqlite3 *profile_writer_database(const struct profile_writer *writer);

/* In the order of ranks and threads, which gives the locations their ids. */
void profile_writer_add(struct profile_writer *writer, const struct named_table *named);

/* Frees the writer, and fails if anything has since it was opened. */
gboolean profile_writer_close(struct profile_writer *writer, GError **error);
