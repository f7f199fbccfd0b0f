/* A raw file's events to OTF2 event files beside it, which sealing moves into an archive. */
#pragma once

#include "merge/events.h"

/* Converts those of the raw files `names` that have events and are not converted yet. */
gboolean convert_all(const char *raw_directory, GPtrArray *names, unsigned threads, GError **error);

gboolean convert_is_done(const char *raw_directory, const char *name);

/* Returns the process's struct mark; none if it is not converted. */
GArray *convert_read_marks(const char *raw_directory, const char *name);

/* Returns each thread's struct event_counts, or NULL. The caller must then move the event files away. */
GArray *convert_take(const char *raw_directory, const char *name, GError **error);

char *convert_events_path(const char *raw_directory, const char *name, uint32_t thread);
