/* Lets the plugin see a call that one of Slurm's commands makes to libc, where SPANK has no hook. */
#pragma once

#include <stdbool.h>

/* Sends the executable's own calls of `name` to `replacement`; libraries keep the original. False if it has none. */
bool got_redirect(const char *name, void *replacement);
