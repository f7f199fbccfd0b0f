/* What the checks of `strail doctor` share. */
#pragma once

#include "config/settings.h"

#include <glib.h>

enum finding {
	FINDING_OK,
	FINDING_NOTE, /* strail works, but less well than it could */
	FINDING_FAULT,
};

/* Prints one finding. All but the good ones end with their remedy. */
void doctor_say(enum finding finding, const char *topic, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Runs a program on PATH for a limited time. Returns whether it succeeded; *output is all that it printed. */
gboolean doctor_ask(const char *const argv[], char **output);

/* Returns the first group of the first line that matches, for the caller to free; or NULL. */
char *doctor_find(const char *text, const char *pattern);

/* Checks Slurm's side, and loads the site's settings as the plugin does. `own_plugin` is this installation's. */
void doctor_check_slurm(const char *own_plugin, struct settings *site);

void doctor_check_directories(const struct settings *settings);
