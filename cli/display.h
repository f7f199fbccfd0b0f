/* Text for a terminal. Every function that returns char * returns a new string for the caller to free. */
#pragma once

#include <glib.h>
#include <jansson.h>

#define DISPLAY_GAP "..."

enum display_style {
	DISPLAY_PLAIN,
	DISPLAY_HEADING,
	DISPLAY_FAINT,
	DISPLAY_ALERT,
};

/* $COLUMNS, else the terminal's width, else 100. */
int display_columns(void);

/* Replaces with '?' all that could steer a terminal: control and format characters, and bytes that are not UTF-8. */
char *display_clean(const char *text);

/* The columns that a clean text takes. */
int display_width(const char *text);

/* Fits a clean text into `width` columns by leaving out its middle. */
char *display_cut(const char *text, int width);

/* Prints one line, cleaned, in colour only on a terminal. */
void display_print(enum display_style style, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, folded at spaces. Later lines are indented by two columns more than the first. */
void display_print_folded(enum display_style style, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds ", " and the item, or the item alone to an empty list. Takes the item, which may be NULL. */
void display_list_add(GString *list, char *item);

/* Numbers to about three digits: "1.25 s", "12.5 KiB", "1.2M", "12.5%". */
char *display_seconds(double seconds);
char *display_bytes(double bytes);
char *display_count(double count);
char *display_percent(double part, double whole);

/* "1 rank", "2 ranks". */
char *display_plural(gint64 count, const char *noun);

/* Unix seconds as local time, or NULL for 0. */
char *display_date(double time_s);

/* The word as a shell would need it. */
char *display_quote(const char *word);

/* An array of strings as a command line. */
char *display_command(const json_t *words);

/* A string as it is, any other value as JSON; NULL for NULL. */
char *display_json(const json_t *value);

/* Relative to the current directory if it is below it. */
char *display_path(const char *absolute);
