#include "cli/table.h"

#include "cli/display.h"
#include "cli/name.h"

#define SPACING 2
#define NARROWEST_CUT 12

struct table {
	const struct column *columns;
	guint column_count;
	gboolean wide;
	GPtrArray *cells;
};

struct table *table_new(const struct column *columns, gboolean wide)
{
	struct table *table = g_new(struct table, 1);
	*table = (struct table){columns, 0, wide, g_ptr_array_new_with_free_func(g_free)};
	for (; columns[table->column_count].heading; table->column_count++)
		g_ptr_array_add(table->cells, g_strdup(columns[table->column_count].heading));
	return table;
}

void table_free(struct table *table)
{
	g_ptr_array_unref(table->cells);
	g_free(table);
}

void table_add(struct table *table, char *text)
{
	g_autofree char *clean = display_clean(text ? text : "");
	gboolean is_function = table->columns[table->cells->len % table->column_count].kind == COLUMN_FUNCTION;
	g_ptr_array_add(table->cells, is_function && !table->wide ? name_without_parameters(clean) : g_strdup(clean));
	g_free(text);
}

/* 0 for an empty column. */
static int natural_width(const struct table *table, guint column)
{
	int width = 0;
	for (guint i = column + table->column_count; i < table->cells->len; i += table->column_count)
		width = MAX(width, display_width(table->cells->pdata[i]));
	return width ? MAX(width, display_width(table->columns[column].heading)) : 0;
}

static int *widest_to_cut(const struct table *table, int *widths)
{
	int *widest = NULL;
	for (guint i = 0; i < table->column_count; i++) {
		gboolean may_cut = table->columns[i].kind == COLUMN_TEXT || table->columns[i].kind == COLUMN_FUNCTION;
		if (may_cut && widths[i] > (widest ? *widest : NARROWEST_CUT))
			widest = &widths[i];
	}
	return widest;
}

static int *fit_widths(const struct table *table)
{
	int *widths = g_new0(int, table->column_count);
	int excess = -display_columns();
	for (guint i = 0; i < table->column_count; i++) {
		widths[i] = natural_width(table, i);
		excess += widths[i] ? SPACING + widths[i] : 0;
	}
	for (int *widest; !table->wide && excess > 0 && (widest = widest_to_cut(table, widths)); excess--)
		--*widest;
	return widths;
}

static void append_cell(GString *line, const char *text, enum column_kind kind, int width)
{
	int indent = (int)strspn(text, " ");
	g_autofree char *fitted = (kind == COLUMN_FUNCTION ? name_shorten : display_cut)(text + indent, width - indent);
	int padding = MAX(width - indent - display_width(fitted), 0);
	int before = kind == COLUMN_NUMBER ? padding : 0;
	g_string_append_printf(line, "%*s%s%*s", SPACING + indent + before, "", fitted, padding - before, "");
}

void table_print(const struct table *table)
{
	g_autofree int *widths = fit_widths(table);
	for (guint row = 0; row < table->cells->len; row += table->column_count) {
		g_autoptr(GString) line = g_string_new(NULL);
		for (guint i = 0; i < table->column_count; i++)
			if (widths[i])
				append_cell(line, table->cells->pdata[row + i], table->columns[i].kind, widths[i]);
		display_print(row ? DISPLAY_PLAIN : DISPLAY_FAINT, "%s", g_strchomp(line->str));
	}
}
