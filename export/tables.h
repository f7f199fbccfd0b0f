/* The formats that hold a profile. Errors of writing are left in the stream. */
#pragma once

#include "common/profile.h"

#include <stdio.h>

struct export_profile {
	const char *run;  /* its name */
	const char *file; /* profile.sqlite or analysis.sqlite */
	const struct profile *profile;
};

gboolean cubex_write(FILE *out, const struct export_profile *source, GError **error);

gboolean folded_write(FILE *out, const struct export_profile *source, GError **error);

/* All runs have the same columns, so that one heading serves any number of them. */
void csv_write_heading(FILE *out);
gboolean csv_write(FILE *out, const struct export_profile *source, GError **error);

/* Returns the text as valid UTF-8 on one line: a control character or line break becomes a space. */
char *export_plain_text(const char *text);
