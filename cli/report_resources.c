/* One run's files and counters as text. */
#include "cli/display.h"
#include "cli/grid.h"
#include "cli/report.h"

#include <stdio.h>

static char *describe_totals(const GArray *files)
{
	double bytes_read = 0, bytes_written = 0;
	for (guint i = 0; i < files->len; i++) {
		bytes_read += (double)g_array_index(files, struct profile_file, i).bytes_read;
		bytes_written += (double)g_array_index(files, struct profile_file, i).bytes_written;
	}
	g_autofree char *read = display_bytes(bytes_read), *written = display_bytes(bytes_written);
	return g_strdup_printf(": %s read, %s written", read, written);
}

static void add_file(struct grid *grid, const struct profile *profile, const struct profile_file *file)
{
	grid_add(grid, display_percent(file->time_s, profile->time_s));
	grid_add(grid, display_seconds(file->time_s / MAX(file->ranks, 1)));
	grid_add(grid, profile->ranks > 1 ? display_count(file->ranks) : NULL);
	grid_add(grid, file->opens ? display_count((double)file->opens) : NULL);
	grid_add(grid, report_bytes_cell((double)file->bytes_read));
	grid_add(grid, report_bytes_cell((double)file->bytes_written));
	grid_add(grid, display_path(file->name));
}

void report_print_files(const struct profile *profile, const struct report_options *options)
{
	static const struct column columns[] = {{"Share", COLUMN_NUMBER}, {"Time", COLUMN_NUMBER},
	                                        {"Ranks", COLUMN_NUMBER}, {"Opens", COLUMN_NUMBER},
	                                        {"Read", COLUMN_NUMBER},  {"Written", COLUMN_NUMBER},
	                                        {"File", COLUMN_TEXT},    {0}};
	guint shown = MIN(profile->files->len, (guint)options->top);
	g_autoptr(Grid) grid = grid_new(columns, options->wide);
	for (guint i = 0; i < shown; i++)
		add_file(grid, profile, &g_array_index(profile->files, struct profile_file, i));
	g_autofree char *totals = describe_totals(profile->files);
	report_print_title("Files", shown, profile->files->len, totals);
	grid_print(grid);
}

static void print_memory(const struct profile_counters *counters)
{
	g_autofree char *most = display_bytes((double)counters->max_peak_bytes);
	g_autofree char *mean = display_bytes((double)counters->peak_bytes / counters->ranks);
	if (counters->ranks > 1)
		display_print_folded(DISPLAY_PLAIN, "  Peak memory: %s on rank %d, %s on average", most,
		                     counters->max_peak_rank, mean);
	else
		display_print_folded(DISPLAY_PLAIN, "  Peak memory: %s", most);
}

static void print_hardware(const struct profile_counters *counters)
{
	g_autofree char *instructions = display_count((double)counters->instructions);
	display_print_folded(DISPLAY_PLAIN, "  Instructions: %s, %.2f a cycle", instructions,
	                     (double)counters->instructions / (double)counters->cycles);
}

void report_print_counters(const struct profile_counters *counters)
{
	g_autofree char *voluntary = display_count((double)counters->voluntary_switches);
	g_autofree char *involuntary = display_count((double)counters->involuntary_switches);
	putchar('\n');
	display_print(DISPLAY_HEADING, "Counters");
	if (counters->peak_bytes)
		print_memory(counters);
	if (counters->elapsed_s > 0)
		display_print_folded(DISPLAY_PLAIN, "  CPU use: %.2f CPUs%s", counters->cpu_s / counters->elapsed_s,
		                     counters->ranks > 1 ? " a rank" : "");
	display_print_folded(DISPLAY_PLAIN, "  Context switches: %s voluntary, %s involuntary", voluntary, involuntary);
	if (counters->has_hardware)
		print_hardware(counters);
}
