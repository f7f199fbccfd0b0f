#include "cli/array.h"

#include "cli/command.h"
#include "cli/display.h"
#include "cli/grid.h"
#include "cli/overview.h"

#include <stdio.h>

static void add_totals(json_t *row, const json_t *runs)
{
	double ranks = 0, duration_s = 0, rank_s = 0, mpi_s = 0;
	gboolean has_mpi = FALSE;
	for (size_t i = 0; i < json_array_size(runs); i++) {
		const json_t *run = json_array_get(runs, i);
		double run_ranks = experiment_get_number(run, "ranks"),
		       run_s = experiment_get_number(run, "duration_s");
		ranks = MAX(ranks, run_ranks);
		duration_s += run_s;
		rank_s += run_ranks * run_s;
		mpi_s += run_ranks * run_s * experiment_get_number(run, "mpi_share");
		has_mpi |= json_object_get(run, "mpi_share") != NULL;
	}
	json_object_set_new(row, "run_count", json_integer((json_int_t)json_array_size(runs)));
	json_object_set_new(row, "ranks", json_integer((json_int_t)ranks));
	json_object_set_new(row, "duration_s", json_real(duration_s));
	if (has_mpi && rank_s > 0)
		json_object_set_new(row, "mpi_share", json_real(mpi_s / rank_s));
}

/* Only this much of each manifest is kept, as there may be thousands. */
static json_t *read_row(const char *path, gboolean *failed)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Target) target = target_open(path, &error);
	*failed |= !target || target->merge_failed;
	if (!target) {
		command_warn("%s", error->message);
		return NULL;
	}
	json_t *row = target_json(target, json_null());
	json_object_del(row, "runs");
	json_object_del(row, "format");
	g_autofree char *name = overview_job_name(target->manifest);
	experiment_set_text(row, "name", name);
	add_totals(row, target->runs);
	return row;
}

static void add_row(struct grid *grid, const json_t *row)
{
	const json_t *share = json_object_get(row, "mpi_share");
	grid_add(grid, display_json(json_object_get(row, "name")));
	grid_add(grid, display_json(json_object_get(row, "run_count")));
	grid_add(grid, display_json(json_object_get(row, "ranks")));
	grid_add(grid, display_seconds(experiment_get_number(row, "duration_s")));
	grid_add(grid, share ? display_percent(json_number_value(share), 1) : NULL);
	grid_add(grid, g_strdup(overview_state(row)));
	grid_add(grid, overview_job_ending(json_object_get(row, "job")));
	grid_add(grid, display_json(json_object_get(json_object_get(row, "job"), "nodes")));
}

static void print_table(const char *array_id, const json_t *rows, gboolean wide)
{
	static const struct column columns[] = {
	        {"Task", COLUMN_WORD},   {"Runs", COLUMN_NUMBER}, {"Ranks", COLUMN_NUMBER},
	        {"Time", COLUMN_NUMBER}, {"MPI", COLUMN_NUMBER},  {"State", COLUMN_WORD},
	        {"Job", COLUMN_TEXT},    {"Nodes", COLUMN_TEXT},  {0}};
	g_autofree char *count = display_plural((gint64)json_array_size(rows), "task");
	display_print(DISPLAY_HEADING, "Array %s: %s", array_id, count);
	g_autoptr(Grid) grid = grid_new(columns, wide);
	for (size_t i = 0; i < json_array_size(rows); i++)
		add_row(grid, json_array_get(rows, i));
	grid_print(grid);
	putchar('\n');
	display_print(DISPLAY_FAINT, "One task in detail: strail report %s_TASK", array_id);
}

int array_print(const char *array_id, const GPtrArray *paths, gboolean json, gboolean wide)
{
	gboolean failed = FALSE, is_complete = TRUE;
	g_autoptr(json_t) rows = json_array();
	for (guint i = 0; i < paths->len; i++) {
		json_t *row = read_row(paths->pdata[i], &failed);
		is_complete &= g_str_equal(overview_state(row), "complete");
		json_array_append_new(rows, row);
	}
	g_autoptr(json_t) document = json_pack("{s:i, s:s, s:s, s:O}", "format", EXPERIMENT_FORMAT, "job_id", array_id,
	                                       "state", is_complete ? "complete" : "partial", "tasks", rows);
	if (json)
		command_print_json(document);
	else
		print_table(array_id, rows, wide);
	return failed ? STATUS_FAILED : STATUS_DONE;
}
