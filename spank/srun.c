/* srun opens an experiment for a step whose job has none, or that names a directory of its own. */
#include "config/text.h"
#include "spank/contexts.h"
#include "spank/job_env.h"
#include "spank/parts.h"

#include <stdint.h>
#include <unistd.h>

static struct {
	const struct settings *settings; /* NULL unless the step is traced */
	char *own_experiment;            /* one that no surrounding job will report */
	pid_t pid;                       /* srun's children run the exit hook too */
} srun;

void srun_prepare(const struct settings *settings)
{
	srun.settings = settings;
}

/* Slurm reads the step's environment from ours after this hook. */
void srun_launch(spank_t spank)
{
	uint32_t job_number;
	if (!srun.settings || spank_get_item(spank, S_JOB_ID, &job_number) != ESPANK_SUCCESS)
		return;
	AUTO_FREE char *job_id = text_format("%u", job_number);
	AUTO_FREE char *of_this_job = job_get_experiment(spank, job_id);
	if (!job_id || !submit_settle(job_id))
		return;
	parts_adopt_environment(spank);
	if (of_this_job && !submit_changed_dir()) {
		srun.own_experiment = submit_breaks_silence() ? text_copy(of_this_job) : NULL;
		srun.pid = getpid();
		return;
	}
	/* A component of a heterogeneous job has an id of its own, and the experiment of the first. */
	AUTO_FREE char *inherited = job_get_experiment(spank, NULL);
	AUTO_FREE char *experiment = parts_open(spank, job_id, srun.settings);
	if (!experiment || !job_set_experiment(spank, job_id, experiment)) {
		job_unsetenv(spank, JOB_EXPERIMENT);
	} else if (!text_equal(experiment, inherited)) {
		srun.own_experiment = text_copy(experiment);
		srun.pid = getpid();
	}
}

void srun_exit(void)
{
	if (srun.own_experiment && srun.pid == getpid())
		parts_summarize(srun.own_experiment);
}
