#include "cli/overview.h"

#include "cli/display.h"
#include "cli/grid.h"
#include "cli/stuck_text.h"

#include <math.h>
#include <stdio.h>

static const char *text_or(const json_t *object, const char *key, const char *fallback)
{
	const char *text = experiment_get_text(object, key);
	return text ? text : fallback;
}

static gint64 get_count(const json_t *object, const char *key)
{
	return (gint64)experiment_get_number(object, key);
}

/* Puts the value under `key` after `label`; NULL if there is none. */
static char *labelled(const char *label, const json_t *object, const char *key)
{
	g_autofree char *value = display_json(json_object_get(object, key));
	return value && *value ? g_strconcat(label, value, NULL) : NULL;
}

char *overview_job_name(const json_t *manifest)
{
	char *name = experiment_array_name(json_object_get(manifest, "job"));
	return name ? name : g_strdup(experiment_get_text(manifest, "job_id"));
}

const char *overview_state(const json_t *manifest)
{
	gboolean ended = json_object_get(json_object_get(manifest, "job"), "end_time") != NULL;
	return ended || json_object_get(manifest, "archive") ? text_or(manifest, "state", "partial") : "running";
}

static char *short_command(const json_t *run)
{
	g_autoptr(json_t) words = json_copy(json_object_get(run, "command"));
	const char *program = json_string_value(json_array_get(words, 0));
	if (program)
		json_array_set_new(words, 0, json_string(basename(program)));
	return display_command(words);
}

char *overview_job_ending(const json_t *job)
{
	g_autofree char *state =
	        g_ascii_strdown(text_or(job, "state", json_object_get(job, "end_time") ? "ended" : "running"), -1);
	int signal = (int)get_count(job, "signal"), code = (int)get_count(job, "exit_code");
	if (signal)
		return g_strdup_printf("%s by signal %d (%s)", g_str_equal(state, "failed") ? "killed" : state, signal,
		                       strsignal(signal));
	return code ? g_strdup_printf("%s with exit status %d", state, code) : g_steal_pointer(&state);
}

static void print_rest(size_t count, size_t limit)
{
	if (count > limit)
		display_print_folded(DISPLAY_ALERT, "  and %zu more, which 'strail show' lists", count - limit);
}

static void print_losses(const json_t *losses, size_t limit)
{
	for (size_t i = 0; i < MIN(json_array_size(losses), limit); i++) {
		const json_t *loss = json_array_get(losses, i);
		g_autofree char *run = labelled(" in ", loss, "run");
		display_print_folded(DISPLAY_ALERT, "  Loss%s: %s", run ? run : "",
		                     text_or(loss, "text", "no cause is known"));
	}
	print_rest(json_array_size(losses), limit);
}

static void print_archive(const struct target *target)
{
	const json_t *run = json_array_get(target->runs, 0);
	g_autoptr(GString) facts = g_string_new(target->name);
	display_list_add(facts, labelled("written by ", run, "creator"));
	display_list_add(facts, display_date(experiment_get_number(run, "start_time")));
	display_print_folded(DISPLAY_HEADING, "Archive %s", facts->str);
}

void overview_print_job(const struct target *target, size_t limit)
{
	if (target->place.archive) {
		print_archive(target);
		return;
	}
	const json_t *job = json_object_get(target->manifest, "job");
	g_autoptr(GString) facts = g_string_new(NULL);
	display_list_add(facts, labelled("", job, "name"));
	display_list_add(facts, labelled("tag ", target->manifest, "tag"));
	display_list_add(facts, display_date(experiment_get_number(job, "start_time")));
	display_list_add(facts, overview_job_ending(job));
	g_autofree char *name = overview_job_name(target->manifest);
	display_print_folded(DISPLAY_HEADING, "Job %s: %s", name, facts->str);
	print_losses(target->losses, limit);
}

gboolean overview_is_partial(const json_t *run)
{
	return g_strcmp0(experiment_get_text(run, "state"), "partial") == 0;
}

static char *mpi_share(const json_t *run)
{
	return json_object_get(run, "mpi_share") ? display_percent(experiment_get_number(run, "mpi_share"), 1) : NULL;
}

void overview_print_runs(const json_t *runs, gboolean wide)
{
	static const struct column columns[] = {
	        {"Run", COLUMN_WORD},     {"Step", COLUMN_WORD},    {"Mode", COLUMN_WORD},
	        {"Ranks", COLUMN_NUMBER}, {"Time", COLUMN_NUMBER},  {"MPI", COLUMN_NUMBER},
	        {"State", COLUMN_WORD},   {"Command", COLUMN_TEXT}, {0}};
	g_autoptr(Grid) grid = grid_new(columns, wide);
	for (size_t i = 0; i < json_array_size(runs); i++) {
		const json_t *run = json_array_get(runs, i);
		grid_add(grid, labelled("", run, "name"));
		grid_add(grid, labelled("", run, "step"));
		grid_add(grid, labelled("", run, "mode"));
		grid_add(grid, labelled("", run, "ranks"));
		grid_add(grid, display_seconds(experiment_get_number(run, "duration_s")));
		grid_add(grid, mpi_share(run));
		grid_add(grid, overview_is_partial(run) ? labelled("", run, "state") : NULL);
		grid_add(grid, short_command(run));
	}
	grid_print(grid);
}

static char *ranks_and_nodes(const json_t *run)
{
	gint64 ranks = get_count(run, "ranks"), recorded = get_count(run, "ranks_recorded");
	size_t nodes = json_array_size(json_object_get(run, "hosts"));
	GString *text = g_string_new(NULL);
	if (recorded && recorded < ranks)
		g_string_append_printf(text, "%" G_GINT64_FORMAT " of ", recorded);
	g_autofree char *rank_count = display_plural(ranks, "rank");
	g_string_append(text, rank_count);
	if (nodes > 1)
		g_string_append_printf(text, " on %zu nodes", nodes);
	return g_string_free(text, FALSE);
}

static void print_run_facts(const json_t *run)
{
	g_autoptr(GString) facts = g_string_new(NULL);
	g_autofree char *share = mpi_share(run);
	const json_t *samples = json_object_get(run, "samples");
	display_list_add(facts, display_seconds(experiment_get_number(run, "duration_s")));
	display_list_add(facts, share ? g_strconcat(share,
	                                            get_count(run, "threads") > get_count(run, "ranks")
	                                                    ? " of the main threads in MPI"
	                                                    : " in MPI",
	                                            NULL)
	                              : NULL);
	display_list_add(facts, ranks_and_nodes(run));
	if (get_count(run, "threads") > get_count(run, "ranks"))
		display_list_add(facts, display_plural(get_count(run, "threads"), "thread"));
	display_list_add(facts, labelled("mode ", run, "mode"));
	if (json_object_get(run, "events"))
		display_list_add(facts, display_plural(get_count(run, "events"), "event"));
	display_list_add(facts, samples ? display_plural(get_count(samples, "count"), "sample") : NULL);
	display_print_folded(DISPLAY_PLAIN, "  %s", facts->str);
}

/* The times of a cut count from the start of the one that it was made from. */
static void print_cut(const json_t *cut)
{
	double from_s = 0, to_s = INFINITY;
	const char *ranks = NULL;
	for (; cut; cut = json_object_get(cut, "of")) {
		from_s += experiment_get_number(cut, "from_s");
		to_s = MIN(to_s + experiment_get_number(cut, "from_s"), experiment_get_number(cut, "to_s") ?: INFINITY);
		ranks = ranks ?: experiment_get_text(cut, "ranks");
	}
	g_autofree char *from = from_s ? display_seconds(from_s) : g_strdup("the start");
	g_autofree char *to = isfinite(to_s) ? display_seconds(to_s) : g_strdup("the end");
	display_print_folded(DISPLAY_PLAIN, "  The trace is cut: it has %s%s from %s to %s",
	                     ranks ? "ranks " : "all ranks", ranks ?: "", from, to);
}

void overview_print_run(const json_t *run, size_t limit)
{
	const char *name = text_or(run, "name", "run");
	g_autofree char *command = short_command(run);
	g_autofree char *clean = display_clean(command);
	g_autofree char *cut = display_cut(clean, display_columns() - (int)strlen(name) - 2);
	if (*cut || json_object_get(run, "mode"))
		display_print(DISPLAY_HEADING, "%s: %s", name, cut);
	print_run_facts(run);
	if (overview_is_partial(run))
		display_print_folded(DISPLAY_ALERT, "  Partial: %s", text_or(run, "reason", "the run did not finish"));
	g_autofree char *lost = display_plural(get_count(run, "lost_events"), "event");
	if (get_count(run, "lost_events"))
		display_print_folded(DISPLAY_ALERT, "  The trace lacks %s", lost);
	gint64 unfitted = get_count(json_object_get(run, "clocks"), "unfitted");
	g_autofree char *nodes = display_plural(unfitted, "node");
	if (unfitted)
		display_print_folded(
		        DISPLAY_PLAIN,
		        "  Times on %s rest on the system clock: too little traffic went both ways to fit them", nodes);
	if (json_object_get(run, "cut"))
		print_cut(json_object_get(run, "cut"));
	else if (json_is_true(json_object_get(run, "has_gaps")))
		display_print_folded(DISPLAY_PLAIN,
		                     "  Parts were left out by a pause, a window, a choice of ranks or traffic with "
		                     "another MPI world; a message that crosses such an edge is seen by one side only");
	stuck_print(run, limit);
}
