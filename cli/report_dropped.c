/* The instrumented functions that were too small to keep. */
#include "cli/display.h"
#include "cli/report.h"

#include <stdio.h>

void report_print_dropped(const json_t *run, const struct report_options *options)
{
	const json_t *functions = json_object_get(run, "dropped_functions");
	size_t count = json_array_size(functions), shown = MIN(count, (size_t)options->top);
	if (!count)
		return;
	g_autoptr(GString) names = g_string_new(NULL);
	for (size_t i = 0; i < shown; i++)
		display_list_add(names, display_json(json_object_get(json_array_get(functions, i), "name")));
	if (shown < count)
		g_string_append_printf(names, " and %zu more", count - shown);
	putchar('\n');
	display_print_folded(DISPLAY_PLAIN, "Dropped as tiny and frequent: %s", names->str);
	display_print_folded(DISPLAY_FAINT, "  An INCLUDE rule in --trace-filter keeps a function's calls");
}
