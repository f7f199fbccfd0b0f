#include "cli/command.h"
#include "cli/display.h"
#include "cli/grid.h"
#include "cli/overview.h"
#include "common/catalogue.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static void print_more_help(void)
{
	puts("Without DIRECTORY it lists your own experiments, wherever they are. The latest\ncomes last.");
}

/* Only this much of each manifest is kept, as there may be thousands. */
static json_t *summarise(const char *experiment)
{
	g_autoptr(GError) error = NULL;
	json_t *summary = experiment_read_manifest(experiment, &error);
	if (!summary) {
		command_warn("%s", error->message);
		return NULL;
	}
	size_t runs = json_array_size(json_object_get(summary, "runs"));
	json_object_del(summary, "runs");
	json_object_set_new(summary, "run_count", json_integer((json_int_t)runs));
	experiment_set_text(summary, "path", experiment);
	return summary;
}

static json_t *summarise_latest(const GPtrArray *entries, size_t limit)
{
	json_t *summaries = json_array();
	for (guint i = entries->len; i-- > 0 && json_array_size(summaries) < limit;) {
		const struct catalogue_entry *entry = entries->pdata[i];
		if (experiment_exists(entry->path))
			json_array_insert_new(summaries, 0, summarise(entry->path));
	}
	return summaries;
}

static void add_row(struct grid *grid, const json_t *summary)
{
	const json_t *job = json_object_get(summary, "job");
	double start_s = experiment_get_number(job, "start_time"), end_s = experiment_get_number(job, "end_time");
	grid_add(grid, overview_job_name(summary));
	grid_add(grid, display_date(start_s));
	grid_add(grid, start_s && end_s ? display_seconds(end_s - start_s) : NULL);
	grid_add(grid, display_json(json_object_get(summary, "run_count")));
	grid_add(grid, g_strdup(overview_state(summary)));
	grid_add(grid, display_json(json_object_get(job, "name")));
	grid_add(grid, display_json(json_object_get(summary, "tag")));
	grid_add(grid, display_path(experiment_get_text(summary, "path")));
}

static void print_table(const json_t *summaries, gboolean wide)
{
	static const struct column columns[] = {
	        {"Job", COLUMN_WORD},    {"Started", COLUMN_WORD},   {"Time", COLUMN_NUMBER},
	        {"Runs", COLUMN_NUMBER}, {"State", COLUMN_WORD},     {"Name", COLUMN_TEXT},
	        {"Tag", COLUMN_TEXT},    {"Directory", COLUMN_TEXT}, {0}};
	g_autoptr(Grid) grid = grid_new(columns, wide);
	for (size_t i = 0; i < json_array_size(summaries); i++)
		add_row(grid, json_array_get(summaries, i));
	grid_print(grid);
}

static int list_main(int argc, char **argv)
{
	gboolean json = FALSE, wide = FALSE;
	int last = G_MAXINT;
	const GOptionEntry options[] = {
	        {"last", 0, 0, G_OPTION_ARG_INT, &last, "only the latest N", "N"},
	        {"wide", 0, 0, G_OPTION_ARG_NONE, &wide, "do not cut names and paths to fit the terminal", NULL},
	        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "print JSON", NULL},
	        {0}};
	const char *directory = command_parse(&list_command, options, argc, argv);
	if (last < 1)
		command_refuse(&list_command, "--last must be at least 1");
	if (directory && access(directory, R_OK | X_OK) != 0) {
		command_warn("cannot read %s: %s", directory, g_strerror(errno));
		return STATUS_FAILED;
	}
	g_autoptr(GPtrArray) entries = directory ? catalogue_scan(directory, "") : catalogue_load();
	g_autoptr(json_t) summaries = summarise_latest(entries, last);
	g_autoptr(json_t) document = json_pack("{s:i, s:O}", "format", EXPERIMENT_FORMAT, "experiments", summaries);
	if (json)
		command_print_json(document);
	else if (json_array_size(summaries))
		print_table(summaries, wide);
	else
		command_warn("no experiments");
	return STATUS_DONE;
}

const struct command list_command = {
        .name = "list",
        .operands = "[DIRECTORY]",
        .summary = "List experiments",
        .print_more_help = print_more_help,
        .main = list_main,
};
