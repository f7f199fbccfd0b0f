#pragma once

#include "merge/merge.h"

/* Collects those processes of a stage that have ended, and counts the others. */
gboolean collect_ended(const char *experiment, const struct stage *stage, guint *still_running, GError **error);

#define COUNTER_LINK_SUFFIX ".counter"

/* At the job's end: removes the last thing that it has in this node's scratch. */
void collect_remove_counters(const char *raw_directory, const char *node);
