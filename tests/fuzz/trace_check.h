#pragma once

#include <glib.h>

/*
 * Aborts unless an archive can be read to its end, with exact counts, times in order, balanced regions and no undefined
 * reference. Appends a line for each call entered and each message sent to the text of its location, of the first few.
 */
void trace_check(const char *anchor, GString *texts[], size_t count);
