#pragma once

#include <link.h>

/* Returns what this one library exports under the name, or NULL. Takes no lock, and leaves errno and dlerror() alone.
 */
void *library_symbol(const struct link_map *library, const char *name);
