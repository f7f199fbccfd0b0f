#pragma once

#include "merge/merge.h"

/* Collects those processes of a stage that have ended, and counts the others. */
gboolean collect_ended(const char *experiment, const struct stage *stage, guint *still_running, GError **error);
