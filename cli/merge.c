#include "merge/merge.h"

#include "cli/command.h"
#include "cli/target.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* For a job whose end no node has told. Without `is_over`, the controller has to confirm it. */
static gboolean end_job(const char *experiment, gboolean is_over, GError **error)
{
	g_autoptr(json_t) manifest = experiment_read_manifest(experiment, NULL);
	struct stat status;
	if (!manifest || merge_has_ended(experiment) || stat(experiment, &status) || status.st_uid != geteuid())
		return TRUE;
	const char *job_id = experiment_get_text(manifest, "job_id");
	const char *cluster = experiment_get_text(json_object_get(manifest, "job"), "cluster");
	gboolean can_ask = cluster && !is_over && g_strcmp0(job_id, g_getenv("SLURM_JOB_ID")) != 0;
	g_autoptr(json_t) job = can_ask ? merge_ask_controller(job_id) : NULL;
	is_over |= json_object_get(job, "end_time") && !g_strcmp0(experiment_get_text(job, "cluster"), cluster);
	return !is_over || merge_end_job(experiment, job, error);
}

static struct target *open_ended(const char *wanted, gboolean is_over, GError **error)
{
	struct place place = {0};
	gboolean is_ready = locate(wanted, &place, error) && end_job(place.experiment, is_over, error);
	place_clear(&place);
	return is_ready ? target_open(wanted, error) : NULL;
}

static int merge_main(int argc, char **argv)
{
	gboolean ended = FALSE;
	const GOptionEntry options[] = {{"assume-ended", 0, 0, G_OPTION_ARG_NONE, &ended,
	                                 "the job is over, though neither a node nor Slurm says so", NULL},
	                                {0}};
	g_autoptr(GError) error = NULL;
	const char *wanted = command_parse(&merge_command, options, argc, argv);
	g_autoptr(Target) target = open_ended(wanted, ended, &error);
	if (!target)
		return command_fail(error);
	if (target->merge_failed)
		return STATUS_FAILED;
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
