/* The plugin's own lines. They go to the user's standard error where there is one, and to slurmd's log on a node. */
#pragma once

#include <stdbool.h>

/* A quiet job's lines go only to the log, which for a command is what -v shows. */
void say_set_quiet(bool quiet);
bool say_is_quiet(void);

/* These add "strail: " and the newline. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_line(const char *message);

/* Passes on what a helper printed on its standard error. Changes `lines`. */
void say_relayed(char *lines);

/* Writes text to standard error as it is, and not to the log. */
void say_verbatim(const char *text);
