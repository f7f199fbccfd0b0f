/*
 * Puts the runtime back into an environment that has lost it, on the way into exec. Needs libc alone, and neither
 * allocates nor locks: exec is called after vfork() and in signal handlers.
 */
#pragma once

/* Keeps pointers to the launcher's entries of `environment`, which must last. */
void restore_remember(char *const environment[]);

/* Returns start(environment, context), with a mended copy of the environment if it needs one. */
int restore_around(char *const environment[], int (*start)(char *const environment[], const void *context),
                   const void *context);
