/* Which experiments `list` shows. */
#pragma once

#include <glib.h>
#include <jansson.h>

struct list_filter {
	char *name, *tag, *state; /* NULL for any */
	double since_s, until_s;  /* Unix seconds; 0 for any */
};

/* Takes a local date, a date and time, "today", "yesterday" or an age such as 3d. A bare date can mean its end. */
gboolean list_filter_parse_time(const char *text, gboolean day_end, double *time_s);

gboolean list_filter_knows_state(const char *state);

gboolean list_filter_passes(const struct list_filter *filter, const json_t *manifest);

/* When the job started, in Unix seconds. */
double list_filter_start_s(const json_t *manifest);
