/* The views that stand alone: a function's callers, and hot source lines. */
#include "cli/command.h"
#include "cli/display.h"
#include "cli/grid.h"
#include "cli/name.h"
#include "cli/report.h"

#define MOST_FRAMES_ABOVE 2
#define WIDEST_FRAME 20
#define MOST_NAMES_SUGGESTED 3

/* As the tables show it, or without its scopes. */
static gboolean has_name(const struct profile_function *function, const char *wanted)
{
	g_autofree char *clean = display_clean(function->name), *bare = name_without_parameters(clean);
	g_autofree char *in_scope = g_strconcat("::", wanted, NULL);
	return !g_ascii_strcasecmp(function->name, wanted) || !g_ascii_strcasecmp(bare, wanted) ||
	       g_str_has_suffix(bare, in_scope);
}

static gboolean refuse_name(const struct profile *profile, const char *wanted)
{
	g_autoptr(GString) alike = g_string_new(NULL);
	for (guint i = 0, count = 0; i < profile->functions->len && count < MOST_NAMES_SUGGESTED; i++) {
		const struct profile_function *function = profile->functions->pdata[i];
		if (strcasestr(function->name, wanted) && ++count)
			display_list_add(alike, display_clean(function->name));
	}
	command_warn("no function is called '%s'. %s%s", wanted,
	             alike->len ? "These are alike: " : "--top=0 lists them", alike->str);
	return FALSE;
}

struct caller {
	char *place, *above;
	double time_s, calls;
};

static void caller_free(gpointer data)
{
	struct caller *caller = data;
	g_free(caller->place);
	g_free(caller->above);
	g_free(caller);
}

static char *describe_above(const struct profile_path *path, gboolean wide)
{
	GString *text = g_string_new(NULL);
	const struct profile_path *frame = path->parent;
	if (frame && (!path->caller || g_str_equal(path->caller, frame->function->name)))
		frame = frame->parent;
	gboolean is_past_main = path->parent && g_str_equal(path->parent->function->name, "main");
	for (int i = 0; i < MOST_FRAMES_ABOVE && !is_past_main && frame && frame->parent; i++, frame = frame->parent) {
		g_autofree char *clean = display_clean(frame->function->name), *bare = name_without_parameters(clean);
		g_autofree char *name = name_shorten(bare, wide ? G_MAXINT : WIDEST_FRAME);
		g_string_append_printf(text, "%s%s", i ? " < " : "", name);
		is_past_main = g_str_equal(bare, "main");
	}
	return g_string_free(text, FALSE);
}

static struct caller *caller_of(const struct profile_path *path, gboolean wide, GHashTable *known, GPtrArray *callers)
{
	g_autofree char *place = report_place_cell(path->caller
	                                                   ?: path->parent ? path->parent->function->name
	                                                                   : "",
	                                           path->site);
	g_autofree char *above = describe_above(path, wide), *key = g_strconcat(place, "\n", above, NULL);
	struct caller *caller = g_hash_table_lookup(known, key);
	if (!caller) {
		caller = g_new(struct caller, 1);
		*caller = (struct caller){g_steal_pointer(&place), g_steal_pointer(&above), 0, 0};
		g_hash_table_insert(known, g_steal_pointer(&key), caller);
		g_ptr_array_add(callers, caller);
	}
	return caller;
}

static int most_time_first(gconstpointer left, gconstpointer right)
{
	const struct caller *a = *(struct caller *const *)left, *b = *(struct caller *const *)right;
	return (a->time_s < b->time_s) - (a->time_s > b->time_s);
}

/* The time of a recursion goes to the caller of its outermost call. */
static GPtrArray *list_callers(const struct profile *profile, const struct report_options *options)
{
	g_autofree gboolean *matches = g_new0(gboolean, profile->functions->len + 1);
	for (guint i = 0; i < profile->functions->len; i++)
		matches[i] = has_name(profile->functions->pdata[i], options->callers);
	g_autofree gboolean *is_inside = g_new0(gboolean, profile->paths->len + 1);
	g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GPtrArray *callers = g_ptr_array_new_with_free_func(caller_free);
	for (guint i = 0; i < profile->paths->len; i++) {
		const struct profile_path *path = profile->paths->pdata[i];
		gboolean is_nested = path->parent && is_inside[path->parent->index];
		is_inside[i] = is_nested || matches[path->function->index];
		if (!is_inside[i] || is_nested)
			continue;
		struct caller *caller = caller_of(path, options->wide, known, callers);
		caller->time_s += path->inclusive_s;
		caller->calls += path->values[PROFILE_CALLS];
	}
	g_ptr_array_sort(callers, most_time_first);
	return callers;
}

gboolean report_print_callers(const struct profile *profile, const struct report_options *options)
{
	static const struct column columns[] = {{"Share", COLUMN_NUMBER},   {"Time", COLUMN_NUMBER},
	                                        {"Calls", COLUMN_NUMBER},   {"From", COLUMN_FUNCTION},
	                                        {"Called by", COLUMN_TEXT}, {0}};
	g_autoptr(GPtrArray) callers = list_callers(profile, options);
	if (!callers->len)
		return refuse_name(profile, options->callers);
	guint shown = MIN(callers->len, (guint)options->top);
	g_autoptr(Grid) grid = grid_new(columns, options->wide);
	for (guint i = 0; i < shown; i++) {
		const struct caller *caller = callers->pdata[i];
		grid_add(grid, display_percent(caller->time_s, profile->time_s));
		grid_add(grid, display_seconds(caller->time_s / MAX(profile->ranks, 1)));
		grid_add(grid, caller->calls ? display_count(caller->calls) : NULL);
		grid_add(grid, g_strdup(caller->place));
		grid_add(grid, g_strdup(caller->above));
	}
	g_autofree char *title = g_strconcat("Callers of ", options->callers, NULL);
	report_print_title(title, shown, callers->len, " (with its callees' time)");
	grid_print(grid);
	return TRUE;
}

static char *name_line(const char *file, int line)
{
	return g_strdup_printf("%s:%d", file, line);
}

/* Seconds a rank, by the line's name alone: not every trace names the functions that were inlined. */
static GHashTable *sum_delay_costs(const struct results *results)
{
	GHashTable *costs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	for (guint i = 0; results && i < results->lines->len; i++) {
		const struct results_line *line = &g_array_index(results->lines, struct results_line, i);
		g_autofree char *name = name_line(basename(line->file), line->line);
		double *cost_s = g_hash_table_lookup(costs, name);
		if (!cost_s)
			g_hash_table_insert(costs, g_steal_pointer(&name), cost_s = g_new0(double, 1));
		*cost_s += line->cost_s / MAX(results->profile->ranks, 1);
	}
	return costs;
}

static char *delay_cost_cell(GHashTable *costs, const struct profile_line *line)
{
	g_autofree char *name = name_line(basename(line->file), line->line);
	const double *cost_s = g_hash_table_lookup(costs, name);
	return cost_s && *cost_s > 0 ? display_seconds(*cost_s) : NULL;
}

gboolean report_print_lines(const struct report *report, const struct report_options *options)
{
	static const struct column columns[] = {{"Share", COLUMN_NUMBER},      {"Samples", COLUMN_NUMBER},
	                                        {"Delay cost", COLUMN_NUMBER}, {"Line", COLUMN_TEXT},
	                                        {"Function", COLUMN_FUNCTION}, {0}};
	const struct profile *profile = report->profile;
	double samples = 0;
	for (guint i = 0; i < profile->functions->len; i++)
		samples += ((const struct profile_function *)profile->functions->pdata[i])->values[PROFILE_SAMPLES];
	if (!profile->lines->len) {
		command_warn(samples ? "no sample has a source line. Build the program with -g"
		                     : "there are no samples, so no hot lines. Record with --profile=sample or "
		                       "--trace=full");
		return FALSE;
	}
	g_autoptr(GHashTable) costs = sum_delay_costs(report->results);
	guint shown = MIN(profile->lines->len, (guint)options->top);
	g_autoptr(Grid) grid = grid_new(columns, options->wide);
	for (guint i = 0; i < shown; i++) {
		const struct profile_line *line = &g_array_index(profile->lines, struct profile_line, i);
		grid_add(grid, display_percent((double)line->samples, samples));
		grid_add(grid, display_count((double)line->samples));
		grid_add(grid, delay_cost_cell(costs, line));
		grid_add(grid, name_line(options->wide ? line->file : basename(line->file), line->line));
		grid_add(grid, g_strdup(line->function->name));
	}
	report_print_title("Hot lines by samples", shown, profile->lines->len, "");
	grid_print(grid);
	return TRUE;
}
