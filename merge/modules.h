/* Copies of the binaries that a job ran, kept in raw/ until their names are resolved. */
#pragma once

#include "merge/facts.h"
#include "merge/symbols.h"

/* Keeps the module from its path, if that is still the same file, or else from the stage's copy. Best effort. */
void modules_keep(const char *raw_directory, const char *stage_path, const struct module_fact *module);

/* Returns NULL if the module has changed and was not kept. */
struct symbols *modules_open(const char *raw_directory, const struct module_fact *module);

/* Returns the module's build id, or NULL if it has none. */
const char *modules_build_id(const struct module_fact *module);
