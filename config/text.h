/* String helpers for code that cannot use GLib. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static inline void text_free(char **text)
{
	free(*text);
}

/* Frees a char * when it goes out of scope. */
#define AUTO_FREE __attribute__((cleanup(text_free)))

/* Returns the text for the caller to free, or NULL. */
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns a copy of `text` for the caller to free, or NULL if it is NULL. */
char *text_copy(const char *text);

/* Closes a stream of open_memstream(text, ...) and returns *text, or NULL if something did not fit. */
char *text_finish(FILE *stream, char **text);

/* Cuts off trailing white space, and returns the first character after the leading one. */
char *text_trim(char *text);

/* Either may be NULL. */
bool text_equal(const char *a, const char *b);

/* The fewest insertions, deletions, changes and swaps of neighbours that turn a into b. Ignores letter case. */
unsigned text_distance(const char *a, const char *b);
