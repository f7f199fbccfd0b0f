#pragma once

#include <stdbool.h>

/*
 * Like dlsym(RTLD_NEXT) for a function of libc, but async-signal-safe: it takes no lock, and leaves errno and the text
 * of dlerror() alone. Where libc is too old to have the function, returns one that fails with ENOSYS.
 */
void *next_function(const char *name);

/* Whether that function is neither libc's nor a sanitizer's. */
bool next_is_programs_own(const char *name);
