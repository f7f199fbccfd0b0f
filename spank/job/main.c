/* strail-job asks Slurm about a job, as its user and outside the daemons. The plugin and strail-node start it. */
#include "common/experiment.h"
#include "config/settings.h"
#include "spank/job/record.h"

#include <stdio.h>

static const char usage[] =
        "Usage: strail-job open JOB_ID SUBMIT_DIR DIR TAG\n"
        "       strail-job describe JOB_ID\n"
        "       strail-job place JOB_ID\n"
        "open creates the job's experiment if needed, and prints its path. Its last three arguments\n"
        "may be empty. describe prints how the job ended, as fields of the manifest's \"job\".\n"
        "place prints its partition and its account.\n";

static char *choose_parent(const json_t *job, const char *node, const char *submit_dir, const char *pattern)
{
	struct path_facts facts = {
	        .job_id = experiment_get_text(job, "id"),
	        .array_job_id = experiment_get_text(job, "array_job_id"),
	        .array_task_id = experiment_get_text(job, "array_task_id"),
	        .job_name = experiment_get_text(job, "name"),
	        .user = experiment_get_text(job, "user"),
	        .node = node,
	};
	g_autofree char *dir = settings_expand_path(pattern, &facts);
	if (dir && g_path_is_absolute(dir))
		return g_steal_pointer(&dir);
	return g_build_filename(*submit_dir ? submit_dir : experiment_get_text(job, "work_dir"), dir, NULL);
}

static int open_experiment(guint32 job_id, const char *submit_dir, const char *pattern, const char *tag)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *node = NULL;
	g_autoptr(json_t) job = record_running_job(job_id, &node, &error);
	if (!job) {
		fprintf(stderr, "strail: %s; nothing is recorded\n", error->message);
		return 1;
	}
	g_autofree char *parent = choose_parent(job, node, submit_dir, pattern);
	g_autofree char *experiment = experiment_create(parent, job, tag, &error);
	if (!experiment) {
		fprintf(stderr,
		        "strail: %s; nothing is recorded. Set --trace-dir to a directory that you can write to\n",
		        error->message);
		return 1;
	}
	return puts(experiment) < 0;
}

static int describe(guint32 job_id)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) job = record_ended_job(job_id, &error);
	if (!job) {
		fprintf(stderr, "strail: %s; the experiment will not say how the job ended\n", error->message);
		return 1;
	}
	return json_dumpf(job, stdout, 0) != 0 || putchar('\n') < 0;
}

static int place(guint32 job_id)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *node = NULL;
	g_autoptr(json_t) job = record_running_job(job_id, &node, &error);
	if (!job) {
		fprintf(stderr, "strail: %s; the site's modes by partition and account do not apply\n", error->message);
		return 1;
	}
	return printf("%s\n%s\n", experiment_get_text(job, "partition") ?: "",
	              experiment_get_text(job, "account") ?: "") < 0;
}

int main(int argc, char **argv)
{
	guint64 job_id;
	if (argc >= 3 && g_ascii_string_to_unsigned(argv[2], 10, 1, G_MAXUINT32, &job_id, NULL)) {
		if (argc == 6 && g_str_equal(argv[1], "open"))
			return open_experiment(job_id, argv[3], argv[4], argv[5]);
		if (argc == 3 && g_str_equal(argv[1], "describe"))
			return describe(job_id);
		if (argc == 3 && g_str_equal(argv[1], "place"))
			return place(job_id);
	}
	fputs(usage, stderr);
	return 2;
}
