#include "cli/grid.h"

#include "cli/display.h"
#include "cli/name.h"

#define SPACING 2
#define NARROWEST_CUT 12

struct grid {
	const struct column *columns;
	guint column_count;
	gboolean wide;
	GPtrArray *cells;
};

struct grid *grid_new(const struct column *columns, gboolean wide)
{
	struct grid *grid = g_new(struct grid, 1);
	*grid = (struct grid){columns, 0, wide, g_ptr_array_new_with_free_func(g_free)};
	for (; columns[grid->column_count].heading; grid->column_count++)
		g_ptr_array_add(grid->cells, g_strdup(columns[grid->column_count].heading));
	return grid;
}

void grid_free(struct grid *grid)
{
	g_ptr_array_unref(grid->cells);
	g_free(grid);
}

void grid_add(struct grid *grid, char *text)
{
	g_autofree char *clean = display_clean(text ? text : "");
	gboolean is_function = grid->columns[grid->cells->len % grid->column_count].kind == COLUMN_FUNCTION;
	g_ptr_array_add(grid->cells, is_function && !grid->wide ? name_without_parameters(clean) : g_strdup(clean));
	g_free(text);
}

/* 0 for an empty column. */
static int natural_width(const struct grid *grid, guint column)
{
	int width = 0;
	for (guint i = column + grid->column_count; i < grid->cells->len; i += grid->column_count)
		width = MAX(width, display_width(grid->cells->pdata[i]));
	return width ? MAX(width, display_width(grid->columns[column].heading)) : 0;
}

static int *widest_to_cut(const struct grid *grid, int *widths)
{
	int *widest = NULL;
	for (guint i = 0; i < grid->column_count; i++) {
		gboolean may_cut = grid->columns[i].kind == COLUMN_TEXT || grid->columns[i].kind == COLUMN_FUNCTION;
		if (may_cut && widths[i] > (widest ? *widest : NARROWEST_CUT))
			widest = &widths[i];
	}
	return widest;
}

static int *fit_widths(const struct grid *grid)
{
	int *widths = g_new0(int, grid->column_count);
	int excess = -display_columns();
	for (guint i = 0; i < grid->column_count; i++) {
		widths[i] = natural_width(grid, i);
		excess += widths[i] ? SPACING + widths[i] : 0;
	}
	for (int *widest; !grid->wide && excess > 0 && (widest = widest_to_cut(grid, widths)); excess--)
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

void grid_print(const struct grid *grid)
{
	g_autofree int *widths = fit_widths(grid);
	for (guint row = 0; row < grid->cells->len; row += grid->column_count) {
		g_autoptr(GString) line = g_string_new(NULL);
		for (guint i = 0; i < grid->column_count; i++)
			if (widths[i])
				append_cell(line, grid->cells->pdata[row + i], grid->columns[i].kind, widths[i]);
		display_print(row ? DISPLAY_PLAIN : DISPLAY_FAINT, "%s", g_strchomp(line->str));
	}
}
