#include "merge/merge.h"

#include "cli/command.h"
#include "cli/target.h"

#include <stdio.h>

/* For a job whose end no node has told. Without `is_over`, the controller has to confirm it. */
static gboolean end_job(const struct target *target, gboolean is_over, GError **error)
{
	const char *experiment = target->place.experiment, *job_id = experiment_get_text(target->manifest, "job_id");
	const char *cluster = experiment_get_text(json_object_get(target->manifest, "job"), "cluster");
	gboolean can_ask = cluster && g_strcmp0(job_id, g_getenv("SLURM_JOB_ID")) != 0;
	if (merge_has_ended(experiment))
		return TRUE;
	g_autoptr(json_t) job = can_ask && !is_over ? merge_ask_controller(job_id) : NULL;
	is_over |= json_object_get(job, "end_time") && !g_strcmp0(experiment_get_text(job, "cluster"), cluster);
	return !is_over || (merge_end_job(experiment, job, error) && merge_finish(experiment, error));
}

static int merge_main(int argc, char **argv)
{
	gboolean ended = FALSE;
	const GOptionEntry options[] = {{"ended", 0, 0, G_OPTION_ARG_NONE, &ended,
	                                 "the job is over, though neither a node nor Slurm says so", NULL},
	                                {0}};
	g_autoptr(GError) error = NULL;
	g_autoptr(Target) target = target_open(command_parse(&merge_command, options, argc, argv), &error);
	if (!target)
		return command_fail(error);
	if (target->merge_failed)
		return STATUS_FAILED;
	if (!end_job(target, ended, &error))
		return command_fail(error);
	g_autofree char *summary = merge_summary(target->place.experiment);
	fputs(summary ? summary : "", stderr);
	return STATUS_DONE;
}

const struct command merge_command = {
        .name = "merge",
        .operands = "[TARGET]",
        .summary = "Turn the logs that are left into profiles and traces",
        .print_more_help = locate_print_help,
        .main = merge_main,
};
