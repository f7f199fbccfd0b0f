/* Copies of the binaries that a job ran, kept in raw/ until their names are resolved. */
#pragma once

#include "merge/facts.h"

/* Keeps the module from the stage's copy or, if it is still the same file, from its path. Best effort. */
void modules_keep(const char *raw_directory, const char *stage_path, const struct module_fact *module);

/* Returns a file that holds the module, for the caller to free, or NULL. */
char *modules_find(const char *raw_directory, const struct module_fact *module);

/* Returns the module's build id, or NULL if it has none. */
const char *modules_build_id(const struct module_fact *module);
