/* Aligned columns that fit the terminal. A column without any text is left out. */
#pragma once

#include <glib.h>

enum column_kind {
	COLUMN_NUMBER,
	COLUMN_WORD,     /* never cut */
	COLUMN_TEXT,     /* cut in the middle */
	COLUMN_FUNCTION, /* shortened as a C++ name; leading spaces stay */
};

struct column {
	const char *heading;
	enum column_kind kind;
};

typedef struct table Table;

/* `columns` ends with {0} and must outlive the table. A wide table cuts nothing. */
struct table *table_new(const struct column *columns, gboolean wide);

/* Adds the next cell, row by row. Takes the text, which may be NULL. */
void table_add(struct table *table, char *text);

void table_print(const struct table *table);

void table_free(struct table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)
