#pragma once

/*
 * Like dlsym(RTLD_NEXT) for a function of libc, but async-signal-safe: it takes no lock, and leaves errno and the text
 * of dlerror() alone. Where libc is too old to have the function, returns one that fails with ENOSYS.
 */
void *next_function(const char *name);
