/* Makes a run's OTF2 archive around the event files that its nodes have converted. */
#pragma once

#include "merge/named_table.h"

struct trace_writer;

struct trace_writer *trace_writer_open(const char *directory, const struct run *run, GError **error);

/* In the order of ranks and threads. Moves the file `events_path` into the archive. */
gboolean trace_writer_add(struct trace_writer *writer, const struct named_table *named, const char *events_path,
                          uint64_t events, GError **error);

/* Frees the writer. */
gboolean trace_writer_close(struct trace_writer *writer, bool is_complete, GError **error);
