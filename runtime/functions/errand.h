/* Runs one of strail's programs from inside the user's, which gets no SIGCHLD and no wait status. Async-signal-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `arguments[0]` names a program beside the runtime. Returns false if it had to be killed after `limit_s`. */
bool errand_run(const char *const *arguments, unsigned limit_s);

uint64_t errand_deadline_ns(unsigned limit_s);

/* Sleeps a little. Returns false once the deadline has passed. */
bool errand_nap(uint64_t deadline_ns);
