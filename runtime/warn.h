/* The runtime's lines on standard error. Async-signal-safe, and errno is left alone. */
#pragma once

/* At load time. */
void warn_init(const char *experiment);

/* Prints one line, unless a process of the job has printed one of this format already. */
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same for a process that leaves no log, so the line also becomes a loss of the experiment. */
void warn_of_loss(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Like strerror(), which may allocate. */
const char *error_text(int error);

/* A sentence on what to do about such an error in scratch. */
const char *scratch_remedy(int error);
