#include "cli/report.h"

#include "cli/array.h"
#include "cli/command.h"

struct profile *report_read_profile(const struct target *target, const json_t *run, guint max_pairs, gboolean *failed)
{
	g_autofree char *file = target_run_file(target, run, "profile");
	g_autoptr(GError) error = NULL;
	struct profile *profile = file ? profile_read(file, max_pairs, &error) : NULL;
	if (error) {
		command_warn("%s", error->message);
		*failed = TRUE;
	}
	return profile;
}

static int report_main(int argc, char **argv)
{
	struct report_options chosen = {.top = REPORT_DEFAULT_TOP, .threshold_percent = -G_MAXDOUBLE};
	gboolean json = FALSE;
	const GOptionEntry options[] = {
	        {"top", 0, 0, G_OPTION_ARG_INT, &chosen.top,
	         "rows in each table (" G_STRINGIFY(REPORT_DEFAULT_TOP) "); 0 for all", "N"},
	        {"tree", 0, 0, G_OPTION_ARG_NONE, &chosen.tree, "the call tree with every frame, down to 0.1%", NULL},
	        {"threshold", 0, 0, G_OPTION_ARG_DOUBLE, &chosen.threshold_percent,
	         "the same, down to this share of the time", "PERCENT"},
	        {"all-runs", 0, 0, G_OPTION_ARG_NONE, &chosen.all_runs, "every run in detail", NULL},
	        {"wide", 0, 0, G_OPTION_ARG_NONE, &chosen.wide, "whole names, however long", NULL},
	        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "everything, as JSON", NULL},
	        {0}};
	const char *wanted = command_parse(&report_command, options, argc, argv);
	gboolean has_threshold = chosen.threshold_percent != -G_MAXDOUBLE;
	if (chosen.top < 0)
		command_refuse(&report_command, "--top must be 0 or more");
	if (has_threshold && !(chosen.threshold_percent >= 0 && chosen.threshold_percent <= 100))
		command_refuse(&report_command, "--threshold must be from 0 to 100");
	chosen.top = chosen.top ? chosen.top : G_MAXINT;
	chosen.threshold_percent = has_threshold ? chosen.threshold_percent : 0.1;
	chosen.tree |= has_threshold;

	g_autoptr(GPtrArray) tasks = locate_array(wanted);
	if (tasks)
		return array_print(wanted, tasks, json, chosen.wide);
	g_autoptr(GError) error = NULL;
	g_autoptr(Target) target = target_open(wanted, &error);
	if (!target)
		return command_fail(error);
	return (json ? report_print_json(target) : report_print_text(target, &chosen)) ? STATUS_DONE : STATUS_FAILED;
}

const struct command report_command = {
        .name = "report",
        .operands = "[TARGET]",
        .summary = "Tell where the time went",
        .print_more_help = locate_print_help,
        .main = report_main,
};
