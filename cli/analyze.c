#include "cli/command.h"
#include "cli/display.h"
#include "cli/parallel_launch.h"
#include "cli/progress.h"
#include "cli/target.h"
#include "cli/target_trace.h"
#include "common/error.h"
#include "config/table.h"

#include <signal.h>
#include <unistd.h>

struct choices {
	const char *wanted;
	int threads;
	gboolean forces;
	char *scratch;
	struct analysis_options analysis;
};

static void print_more_help(void)
{
	locate_print_help();
	puts("For a trace that outgrows a machine: srun -n N strail analyze TARGET");
}

static void refuse(const char *message)
{
	command_refuse(&analyze_command, "%s", message);
}

static uint64_t parse_memory(const char *text)
{
	static const struct setting_row row = {
	        .key = "size", .type = VALUE_SIZE, .built_in = "4G", .min = 1 << 20, .max = 1ULL << 50};
	g_autofree char *bytes = value_parse(&row, text, &(struct source){.place = "--memory", .report = refuse});
	return g_ascii_strtoull(bytes, NULL, 10);
}

static void parse(struct choices *chosen, int argc, char **argv)
{
	gboolean keeps_clocks = FALSE;
	g_autofree char *memory = NULL;
	const GOptionEntry options[] = {
	        {"threads", 0, 0, G_OPTION_ARG_INT, &chosen->threads, "this many share each task's work (one a CPU)",
	         "N"},
	        {"memory", 0, 0, G_OPTION_ARG_FILENAME, &memory, "what a task may take before its tables go to disk",
	         "SIZE"},
	        {"scratch", 0, 0, G_OPTION_ARG_FILENAME, &chosen->scratch, "where they go then; all tasks must see it",
	         "DIR"},
	        {"no-clock-repair", 0, 0, G_OPTION_ARG_NONE, &keeps_clocks, "analyse the times as recorded", NULL},
	        {"force", 0, 0, G_OPTION_ARG_NONE, &chosen->forces, "analyse again what is analysed already", NULL},
	        {0}};
	chosen->wanted = command_parse(&analyze_command, options, argc, argv);
	if (chosen->threads < 1)
		refuse("--threads must be 1 or more");
	chosen->analysis = (struct analysis_options){.keeps_clocks = keeps_clocks,
	                                             .memory_bytes = memory ? parse_memory(memory) : 0,
	                                             .scratch = chosen->scratch};
}

/* Better now than when the tables have filled the memory. */
static gboolean check_scratch(const char *scratch, GError **error)
{
	g_autofree char *inside = scratch ? g_strconcat(scratch, "/.", NULL) : NULL;
	return !scratch || !access(inside, W_OK) ||
	       fail_errno(error, "cannot write in %s, which --scratch names", scratch);
}

static void tell(const json_t *run, const char *state, const char *path)
{
	g_autofree char *shown = display_path(path);
	display_print(DISPLAY_PLAIN, "%s: %s; the result is %s", experiment_get_text(run, "name"), state, shown);
	fflush(stdout);
}

/* Returns where the run's analysis has to go; or NULL, with or without an error, if there is nothing to do. */
static char *plan_run(const json_t *run, const char *anchor, const struct choices *chosen, GError **error)
{
	g_autofree char *stored = chosen->forces ? NULL : target_find_analysis(anchor, &chosen->analysis);
	if (!stored)
		return target_analysis_path(anchor, &chosen->analysis, error);
	tell(run, "analysed already", stored);
	return NULL;
}

static gboolean analyse_together(const struct crew *crew, const char *anchor, const char *path,
                                 const struct analysis_options *options, GError **error)
{
	g_autoptr(Trace) trace = trace_open(anchor, error);
	gboolean ok = crew_agree(crew, trace != NULL, error) && analysis_run(trace, crew, options, path, error);
	progress_end();
	return ok;
}

/* The other tasks do as the first one says, until it exits and takes them along. */
G_NORETURN static void follow(const struct crew *crew, const struct choices *chosen)
{
	for (;;) {
		g_autofree char *anchor = crew_share_text(crew, ""), *path = crew_share_text(crew, "");
		g_autoptr(GError) error = NULL;
		analyse_together(crew, anchor, path, &chosen->analysis, &error);
	}
}

static void announce(const struct crew *crew, const char *anchor, const char *path)
{
	g_free(crew_share_text(crew, anchor));
	g_free(crew_share_text(crew, path));
}

static gboolean lead_run(const struct crew *crew, const json_t *run, const char *anchor, const struct choices *chosen,
                         GError **error)
{
	g_autofree char *path = plan_run(run, anchor, chosen, error);
	if (!path)
		return !*error;
	announce(crew, anchor, path);
	gint64 began_us = g_get_monotonic_time();
	if (!analyse_together(crew, anchor, path, &chosen->analysis, error))
		return FALSE;
	g_autofree char *time = display_seconds((double)(g_get_monotonic_time() - began_us) / G_USEC_PER_SEC),
	                *tasks = display_plural(crew->tasks, "task"),
	                *threads = display_plural(crew->threads, "thread"),
	                *state = g_strdup_printf("analysed in %s by %s of %s", time, tasks, threads);
	tell(run, state, path);
	return TRUE;
}

/* A damaged run does not keep the others from their analysis. */
static int lead(const struct crew *crew, const struct choices *chosen)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Target) target = check_scratch(chosen->scratch, &error) ? target_open(chosen->wanted, &error) : NULL;
	if (!target)
		return command_fail(error);
	int status = target->merge_failed ? STATUS_FAILED : STATUS_DONE;
	size_t traces = 0;
	for (size_t i = 0; i < json_array_size(target->runs); i++) {
		const json_t *run = json_array_get(target->runs, i);
		g_autofree char *anchor = target_run_file(target, run, "trace");
		traces += anchor != NULL;
		if (anchor && !lead_run(crew, run, anchor, chosen, &error))
			status = command_fail(error);
		g_clear_error(&error);
	}
	if (!traces)
		command_warn("%s has no trace to analyse. Record with --trace=mpi or --trace=full", target->name);
	return traces ? status : STATUS_FAILED;
}

static int analyze_main(int argc, char **argv)
{
	static struct choices chosen = {.threads = CREW_MOST_THREADS};
	struct crew crew = launch_crew(argv);
	/* The first task goes ahead, so that only it answers a wrong call. */
	if (crew.task)
		crew_agree(&crew, TRUE, NULL);
	parse(&chosen, argc, argv);
	if (!crew.task)
		crew_agree(&crew, TRUE, NULL);
	crew.threads = MIN(crew.threads, (unsigned)chosen.threads);
	crew.progress = progress_show;
	/* Under `ulimit -f` a write then fails with a message. */
	signal(SIGXFSZ, SIG_IGN);
	if (crew.task)
		follow(&crew, &chosen);
	return lead(&crew, &chosen);
}

const struct command analyze_command = {
        .name = "analyze",
        .operands = "[TARGET]",
        .summary = "Analyse traces ahead of a report, also as several tasks",
        .print_more_help = print_more_help,
        .main = analyze_main,
};
