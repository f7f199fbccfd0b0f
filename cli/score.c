#include "analyze/score.h"

#include "cli/command.h"
#include "cli/display.h"
#include "cli/excerpt_options.h"
#include "cli/grid.h"
#include "cli/overview.h"
#include "cli/ranking.h"
#include "cli/report.h"
#include "common/error.h"
#include "common/filter.h"
#include "config/table.h"
#include "export/output.h"

#include <math.h>

#define SHORTEST_CALL "10us"
/* A smaller doubt is within the error of the estimate. */
#define NOTABLE_RANGE 1.2

static const char *const mode_names[SCORE_MODES] = {"mpi", "full"};

struct scoring {
	const struct target *target;
	double shortest_call_s;
	int top;
	gboolean wide, json;
	json_t *runs;
	struct score_size job[SCORE_MODES + 1]; /* the last is with the filter */
	GHashTable *verdicts;                   /* by name: the struct score_function of all runs */
	GPtrArray *functions;
};

static const char *setting_of(const json_t *run, enum setting key)
{
	return experiment_get_text(json_object_get(run, "settings"), setting_table[key].key)
	               ?: setting_table[key].built_in;
}

static double number_of(const json_t *run, enum setting key)
{
	return MAX(g_ascii_strtod(setting_of(run, key), NULL), 1);
}

static json_t *whole(double number)
{
	return json_integer(llround(number));
}

static json_t *size_json(const struct score_size *size)
{
	return json_pack("{s:o, s:o, s:o, s:o}", "bytes", whole(size->bytes), "least_bytes", whole(size->least_bytes),
	                 "most_bytes", whole(size->most_bytes), "node_log_bytes", whole(size->node_log_bytes));
}

static void set_sizes(json_t *object, const struct score_size *sizes, const struct score_size *filtered)
{
	for (enum score_mode mode = 0; mode < SCORE_MODES; mode++)
		json_object_set_new(object, mode_names[mode], size_json(&sizes[mode]));
	json_object_set_new(object, "filtered", size_json(filtered));
}

static json_t *run_json(const json_t *run, const struct score *score)
{
	json_t *object = json_pack("{s:O, s:o}", "name", json_object_get(run, "name"), "max_size",
	                           whole(number_of(run, SETTING_MAX_SIZE)));
	json_t *functions = json_array();
	set_sizes(object, score->sizes, &score->filtered);
	for (guint i = 0; i < score->functions->len; i++) {
		const struct score_function *function = score->functions->pdata[i];
		json_array_append_new(
		        functions,
		        json_pack("{s:o, s:o, s:o, s:f, s:o, s:o, s:b}", "name", experiment_json_text(function->name),
		                  "kind", experiment_json_text(function->kind), "calls", whole(function->calls),
		                  "inclusive_s", function->inclusive_s, "mpi_bytes", whole(function->bytes[SCORE_MPI]),
		                  "full_bytes", whole(function->bytes[SCORE_FULL]), "excluded", function->is_excluded));
	}
	json_object_set_new(object, "functions", functions);
	return object;
}

static char *describe_range(const struct score_size *size)
{
	g_autofree char *least = display_bytes(size->least_bytes), *most = display_bytes(size->most_bytes);
	return size->most_bytes > NOTABLE_RANGE * size->least_bytes ? g_strdup_printf("%s to %s", least, most) : NULL;
}

static void add_size(struct grid *grid, const char *mode, const struct score_size *size, double limit_bytes)
{
	g_autofree char *limit = display_bytes(limit_bytes),
	                *share = display_percent(limit_bytes, size->node_log_bytes);
	grid_add(grid, g_strdup(mode));
	grid_add(grid, display_bytes(size->bytes));
	grid_add(grid, describe_range(size));
	grid_add(grid, display_bytes(size->node_log_bytes));
	grid_add(grid, size->node_log_bytes <= limit_bytes ? g_strdup_printf("within %s", limit)
	                                                   : g_strdup_printf("past %s: stops after %s", limit, share));
}

static void print_sizes(const struct score_size *sizes, const struct score_size *filtered, const json_t *run,
                        gboolean wide)
{
	static const struct column columns[] = {{"Mode", COLUMN_WORD},     {"Trace", COLUMN_NUMBER},
	                                        {"Range", COLUMN_NUMBER},  {"Logs on a node", COLUMN_NUMBER},
	                                        {"max_size", COLUMN_TEXT}, {0}};
	g_autoptr(Grid) grid = grid_new(columns, wide);
	for (enum score_mode mode = 0; mode < SCORE_MODES; mode++)
		add_size(grid, mode_names[mode], &sizes[mode], number_of(run, SETTING_MAX_SIZE));
	if (filtered->bytes < sizes[SCORE_FULL].bytes)
		add_size(grid, "full, filtered", filtered, number_of(run, SETTING_MAX_SIZE));
	grid_print(grid);
	g_autofree char *mpi_range = describe_range(&sizes[SCORE_MPI]),
	                *full_range = describe_range(&sizes[SCORE_FULL]);
	if (mpi_range || full_range)
		display_print_folded(DISPLAY_PLAIN,
		                     "  A profile does not tell how many polls and stdio calls fold into one record, "
		                     "nor, in mode summary, how much the stacks of samples vary.");
}

static void print_functions(const struct scoring *scoring, const struct score *score)
{
	static const struct column columns[] = {{"Share", COLUMN_NUMBER},      {"full", COLUMN_NUMBER},
	                                        {"mpi", COLUMN_NUMBER},        {"Calls", COLUMN_NUMBER},
	                                        {"Each", COLUMN_NUMBER},       {"Filter", COLUMN_WORD},
	                                        {"Function", COLUMN_FUNCTION}, {0}};
	guint shown = MIN(score->functions->len, (guint)scoring->top);
	report_print_title("Functions by size in the trace", shown, score->functions->len, " (over all ranks)");
	g_autoptr(Grid) grid = grid_new(columns, scoring->wide);
	for (guint i = 0; i < shown; i++) {
		const struct score_function *function = score->functions->pdata[i];
		gboolean is_timed = function->calls && function->inclusive_s && !g_str_equal(function->kind, "dropped");
		grid_add(grid, display_percent(function->bytes[SCORE_FULL], score->sizes[SCORE_FULL].bytes));
		grid_add(grid, display_bytes(function->bytes[SCORE_FULL]));
		grid_add(grid, report_bytes_cell(function->bytes[SCORE_MPI]));
		grid_add(grid, function->calls ? display_count(function->calls) : NULL);
		grid_add(grid, is_timed ? display_seconds(function->inclusive_s / function->calls) : NULL);
		grid_add(grid, function->is_excluded ? g_strdup("excludes") : NULL);
		grid_add(grid, g_strdup(function->name));
	}
	grid_print(grid);
}

static void print_run(const struct scoring *scoring, const json_t *run, const struct score *score)
{
	overview_print_run(run, 1);
	putchar('\n');
	print_sizes(score->sizes, &score->filtered, run, scoring->wide);
	if (!g_strcmp0(experiment_get_text(run, "mode"), "mpi"))
		display_print_folded(DISPLAY_ALERT,
		                     "  Mode mpi counts no OpenMP, file I/O or instrumented functions, which "
		                     "would add to full. Score a run with --profile=sample.");
	print_functions(scoring, score);
	putchar('\n');
}

static void add_size_to(struct score_size *sum, const struct score_size *size)
{
	sum->bytes += size->bytes;
	sum->least_bytes += size->least_bytes;
	sum->most_bytes += size->most_bytes;
	sum->node_log_bytes += size->node_log_bytes;
}

/* One filter serves the whole job, so it has what any run would exclude. */
static void add_to_job(struct scoring *scoring, const struct score *score)
{
	for (enum score_mode mode = 0; mode < SCORE_MODES; mode++)
		add_size_to(&scoring->job[mode], &score->sizes[mode]);
	add_size_to(&scoring->job[SCORE_MODES], &score->filtered);
	for (guint i = 0; i < score->functions->len; i++) {
		const struct score_function *function = score->functions->pdata[i];
		if (!function->is_excluded)
			continue;
		struct score_function *sum = g_hash_table_lookup(scoring->verdicts, function->name);
		if (!sum) {
			sum = g_new(struct score_function, 1);
			*sum = (struct score_function){.name = g_strdup(function->name), .is_excluded = TRUE};
			g_hash_table_insert(scoring->verdicts, (char *)sum->name, sum);
			g_ptr_array_add(scoring->functions, sum);
		}
		sum->calls += function->calls;
	}
}

static gboolean score_run(struct scoring *scoring, const json_t *run, GError **error)
{
	g_autofree char *file = target_run_profile(scoring->target, run, error);
	g_autoptr(Profile) profile = file ? profile_read(file, 0, error) : NULL;
	if (!profile)
		return !*error;
	const json_t *running = json_object_get(run, "running_s");
	const struct score_options options = {number_of(run, SETTING_SAMPLE_RATE), scoring->shortest_call_s,
	                                      running ? json_number_value(running) : -1,
	                                      experiment_get_number(run, "poll_runs")};
	g_autoptr(Score) score = score_profile(profile, file, &options, error);
	if (!score)
		return FALSE;
	add_to_job(scoring, score);
	json_array_append_new(scoring->runs, run_json(run, score));
	if (!scoring->json && json_array_size(scoring->target->runs) <= MOST_RUNS_IN_DETAIL)
		print_run(scoring, run, score);
	return TRUE;
}

static double full_bytes(const json_t *run)
{
	return experiment_get_number(json_object_get(run, "full"), "bytes");
}

static void print_runs(const struct scoring *scoring)
{
	static const struct column columns[] = {{"Run", COLUMN_WORD},         {"mpi", COLUMN_NUMBER},
	                                        {"full", COLUMN_NUMBER},      {"filtered", COLUMN_NUMBER},
	                                        {"Largest", COLUMN_FUNCTION}, {0}};
	g_autoptr(Grid) grid = grid_new(columns, scoring->wide);
	g_autoptr(json_t) runs = ranking_top(scoring->runs, full_bytes, scoring->top);
	guint shown = json_array_size(runs);
	report_print_title("Runs by the size of their trace", shown, json_array_size(scoring->runs),
	                   " (name one for its functions)");
	for (guint i = 0; i < shown; i++) {
		const json_t *run = json_array_get(runs, i);
		grid_add(grid, g_strdup(experiment_get_text(run, "name")));
		for (int column = 1; column <= SCORE_MODES + 1; column++)
			grid_add(grid, display_bytes(experiment_get_number(
			                       json_object_get(run, columns[column].heading), "bytes")));
		grid_add(grid,
		         g_strdup(experiment_get_text(json_array_get(json_object_get(run, "functions"), 0), "name")));
	}
	grid_print(grid);
	putchar('\n');
}

static void print_job(const struct scoring *scoring, const char *filter_path)
{
	if (json_array_size(scoring->target->runs) > MOST_RUNS_IN_DETAIL)
		print_runs(scoring);
	if (json_array_size(scoring->runs) > 1) {
		display_print(DISPLAY_HEADING, "All runs");
		print_sizes(scoring->job, &scoring->job[SCORE_MODES], json_array_get(scoring->target->runs, 0),
		            scoring->wide);
		putchar('\n');
	}
	g_autofree char *count = display_plural(scoring->functions->len, "function");
	g_autofree char *word = display_quote(filter_path ?: scoring->target->name);
	if (filter_path)
		display_print_folded(DISPLAY_PLAIN,
		                     "The filter excludes %s. Use it with: --trace=full --trace-filter=%s", count,
		                     word);
	else if (scoring->functions->len)
		display_print_folded(DISPLAY_PLAIN, "To write the filter for %s: strail score --filter=FILE %s", count,
		                     word);
	else
		display_print_folded(
		        DISPLAY_PLAIN,
		        "No filter would help: only short, frequent calls of instrumented functions "
		        "and named regions are excluded. The settings start, duration and ranks bound any trace.");
}

/* What the run's own filter kept out of the profile would otherwise come back. */
static char *read_earlier_filter(const struct target *target)
{
	const char *path = NULL;
	for (size_t i = 0; !path && i < json_array_size(target->runs); i++)
		path = setting_of(json_array_get(target->runs, i), SETTING_FILTER);
	struct filter_fault fault;
	struct filter *filter = path ? filter_read(path, &fault) : NULL;
	char *text = NULL;
	if (filter)
		g_file_get_contents(path, &text, NULL, NULL);
	else if (path)
		command_warn("cannot read %s, the run's own filter: %s. Add its rules to the new one", path,
		             fault.text);
	filter_free(filter);
	return text;
}

static gboolean write_filter(const struct scoring *scoring, struct output *output, GError **error)
{
	g_autofree char *earlier = read_earlier_filter(scoring->target);
	g_autofree char *text = score_filter_text(scoring->functions, earlier);
	fputs(text, output->file);
	return output_publish(output, error);
}

static gboolean score_target(struct scoring *scoring, const char *filter_path, gboolean overwrites, GError **error)
{
	g_autoptr(Output) output = filter_path ? output_open(filter_path, overwrites, error) : NULL;
	if (filter_path && !output)
		return FALSE;
	/* A filter on standard output has it to itself. */
	gboolean is_silent = !g_strcmp0(filter_path, "-"), prints_json = scoring->json && !is_silent;
	scoring->json |= is_silent;
	for (size_t i = 0; i < json_array_size(scoring->target->runs); i++)
		if (!score_run(scoring, json_array_get(scoring->target->runs, i), error))
			return FALSE;
	if (!json_array_size(scoring->runs))
		return fail(error, "%s has no run with a profile", scoring->target->name);
	if (output && !write_filter(scoring, output, error))
		return FALSE;
	g_autoptr(json_t) document = json_pack("{s:i}", "format", 1);
	set_sizes(document, scoring->job, &scoring->job[SCORE_MODES]);
	json_object_set(document, "runs", scoring->runs);
	if (prints_json)
		command_print_json(document);
	else if (!is_silent)
		print_job(scoring, filter_path);
	return TRUE;
}

static int score_main(int argc, char **argv)
{
	g_autofree char *filter_path = NULL, *shortest = NULL;
	g_autoptr(json_t) runs = json_array();
	g_autoptr(GHashTable) verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GPtrArray) functions = g_ptr_array_new();
	struct scoring scoring = {
	        .top = REPORT_DEFAULT_TOP, .runs = runs, .verdicts = verdicts, .functions = functions};
	gboolean overwrites = FALSE;
	const GOptionEntry options[] = {
	        {"filter", 'o', 0, G_OPTION_ARG_FILENAME, &filter_path, "write a file for --trace-filter", "FILE"},
	        {"force", 'f', 0, G_OPTION_ARG_NONE, &overwrites, "replace it if it exists", NULL},
	        {"shorter-than", 0, 0, G_OPTION_ARG_FILENAME, &shortest,
	         "it excludes frequent calls that take less (" SHORTEST_CALL ")", "TIME"},
	        {"top", 0, 0, G_OPTION_ARG_INT, &scoring.top,
	         "rows in the table (" G_STRINGIFY(REPORT_DEFAULT_TOP) "); 0 for all", "N"},
	        {"wide", 0, 0, G_OPTION_ARG_NONE, &scoring.wide, "whole names, however long", NULL},
	        {"json", 0, 0, G_OPTION_ARG_NONE, &scoring.json, "everything, as JSON", NULL},
	        {0}};
	const char *wanted = command_parse(&score_command, options, argc, argv);
	scoring.top = command_row_limit(&score_command, scoring.top);
	scoring.shortest_call_s =
	        (double)excerpt_options_time_ns(&score_command, "--shorter-than", shortest ?: SHORTEST_CALL) / 1e9;
	g_autoptr(GError) error = NULL;
	g_autoptr(Target) target = target_open(wanted, &error);
	scoring.target = target;
	return target && score_target(&scoring, filter_path, overwrites, &error) ? STATUS_DONE : command_fail(error);
}

const struct command score_command = {
        .name = "score",
        .operands = "[TARGET]",
        .summary = "Tell how large a trace would be, and write a filter",
        .print_more_help = locate_print_help,
        .main = score_main,
};
