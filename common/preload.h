/* What stands in the way of preloading the runtime, for the launchers. Needs libc alone. */
#pragma once

#define ASAN_OPTIONS "ASAN_OPTIONS"
/* Without it, AddressSanitizer refuses to start behind any other library. */
#define ASAN_ANY_ORDER "verify_asan_link_order=0"

/*
 * As the user who is about to run `program`, which is looked for in the directories of `search_path` as execvp() would.
 * If the loader will ignore LD_PRELOAD for it, returns a line that says so, for the caller to free; else NULL.
 */
char *preload_obstacle(const char *program, const char *search_path);

/* Returns the ASAN_OPTIONS for a job that has `given`, or NULL there, for the caller to free. Its own options win. */
char *preload_asan_options(const char *given);
