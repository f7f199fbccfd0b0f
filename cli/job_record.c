#include "cli/job_record.h"

#include "common/experiment.h"

#include <sys/wait.h>
#include <unistd.h>

static void set_from_slurm(json_t *job)
{
	static const struct {
		const char *key, *variable;
	} fields[] = {
	        {"id", "SLURM_JOB_ID"},
	        {"cluster", "SLURM_CLUSTER_NAME"},
	        {"name", "SLURM_JOB_NAME"},
	        {"account", "SLURM_JOB_ACCOUNT"},
	        {"partition", "SLURM_JOB_PARTITION"},
	        {"array_job_id", "SLURM_ARRAY_JOB_ID"},
	        {"array_task_id", "SLURM_ARRAY_TASK_ID"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		const char *value = g_getenv(fields[i].variable);
		if (value && *value)
			experiment_set_text(job, fields[i].key, value);
	}
}

/* With a fraction, so that commands of one job, or of containers with equal process ids, are told apart. */
static json_t *now(void)
{
	return json_real((double)g_get_real_time() / G_USEC_PER_SEC);
}

json_t *job_record_start(const char *program)
{
	g_autofree char *directory = g_get_current_dir();
	json_t *job = json_pack("{s:o}", "id", json_sprintf("local-%d", getpid()));
	experiment_set_text(job, "name", basename(program));
	experiment_set_text(job, "user", g_get_user_name());
	experiment_set_text(job, "nodes", g_get_host_name());
	experiment_set_text(job, "work_dir", directory);
	g_autoptr(json_t) time = now();
	json_object_update_new(job,
	                       json_pack("{s:i, s:i, s:O, s:O, s:s}", "node_count", 1, "cpus", g_get_num_processors(),
	                                 "submit_time", time, "start_time", time, "state", "RUNNING"));
	if (g_getenv("SLURM_JOB_ID"))
		set_from_slurm(job);
	return job;
}

json_t *job_record_end(int wait_status)
{
	return json_pack("{s:s, s:o, s:i, s:i}", "state", wait_status ? "FAILED" : "COMPLETED", "end_time", now(),
	                 "exit_code", WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0, "signal",
	                 WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0);
}
