/* The stages that have been announced and not collected yet. */
#pragma once

#include "common/launch.h"

#include <glib.h>

/* Returns a struct stage for each marker. */
GPtrArray *pending_list(const char *raw_directory);

/* Whether logs have been arriving in the last few seconds. */
gboolean pending_is_arriving(const char *raw_directory);
