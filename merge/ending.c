#include "merge/ending.h"

/* Slurm notes the end as it starts to kill, in whole seconds; a rank's last sign of life may be a little older. */
#define PROMPT_S 5
/* For these it notes the end only when all is dead. */
#define BELATED_S 120

static const struct cause {
	const char *state, *text;
	double slack_s;
} causes[] = {
        {"CANCELLED", "the job was cancelled", PROMPT_S},
        {"TIMEOUT", "the job reached its time limit", PROMPT_S},
        {"DEADLINE", "the job reached its deadline", PROMPT_S},
        {"PREEMPTED", "the job was preempted", BELATED_S},
        {"REQUEUED", "the job was requeued", BELATED_S},
        {"NODE_FAIL", "a node of the job failed", BELATED_S},
        {"OUT_OF_MEMORY", "the job ran out of memory", BELATED_S},
};

static void explain_run(json_t *run, const struct cause *cause, double job_end_time)
{
	const char *ending = experiment_get_text(run, "ending");
	double end_time = experiment_get_number(run, "start_time") + experiment_get_number(run, "duration_s");
	if (!ending || end_time < job_end_time - cause->slack_s)
		return;
	json_object_set_new(run, "reason", json_sprintf("%s; %s", cause->text, ending));
}

void ending_explain_runs(json_t *manifest)
{
	const json_t *job = json_object_get(manifest, "job"), *runs = json_object_get(manifest, "runs");
	for (const struct cause *cause = causes; cause < causes + G_N_ELEMENTS(causes); cause++)
		for (size_t i = 0; i < json_array_size(runs); i++)
			if (!g_strcmp0(experiment_get_text(job, "state"), cause->state))
				explain_run(json_array_get(runs, i), cause, experiment_get_number(job, "end_time"));
}
