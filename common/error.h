/* One GError domain for all of strail. A message gives the object, the cause and, where there is one, the remedy. */
#pragma once

#include <glib.h>

/* Sets *error and returns FALSE. */
gboolean fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, with ": " and the text of errno appended. */
gboolean fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
