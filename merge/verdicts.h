/* Applies a filter to all functions of a module, for the runtime, which cannot read symbols. */
#pragma once

#include <glib.h>

/* Overwrites the start of `output`, which exists, in the format of common/filter.h. */
gboolean verdicts_write(const char *filter_path, const char *module, const char *output, GError **error);
