/* libotf2 prints its errors, and reports some in no other way. Its one handler serves readers and writers alike. */
#pragma once

#include <glib.h>
#include <otf2/OTF2_ErrorCodes.h>

/* Silences the library, and forgets this thread's error. */
void otf2_errors_reset(void);

/* This thread's first error since then, or OTF2_SUCCESS. */
OTF2_ErrorCode otf2_errors_first(void);

/* Fails with that error of a reader. It calls `object` damaged unless the system refused to read it. */
gboolean otf2_errors_fail_reading(GError **error, const char *object);
