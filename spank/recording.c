#include "spank/recording.h"

#include "config/text.h"
#include "spank/job_env.h"
#include "spank/parts.h"
#include "spank/places.h"
#include "spank/say.h"

#include <errno.h>
#include <string.h>

/* A process starts one recording at most. */
static struct places places;
static char *runtime;

/* Otherwise the loader would complain in every process of the job. */
static bool can_preload(const char *node, bool speaks)
{
	AUTO_FREE char *fault = launch_check_runtime(runtime ?: LAUNCH_RUNTIME);
	if (fault && speaks)
		say("%s; nothing is recorded on %s", fault, node);
	return !fault;
}

static bool export_stage(spank_t spank, const struct stage *stage)
{
	bool is_script = text_equal(stage->step, STAGE_SCRIPT);
	return job_setenv(spank, is_script ? LAUNCH_SCRIPT_STAGE : LAUNCH_STEP_STAGE, stage->path);
}

static char *choose_stage_path(spank_t spank, const struct settings *settings, const struct path_facts *facts,
                               const char *step)
{
	const char *pattern =
	        settings_scratch(settings, job_getenv(spank, "SLURM_TMPDIR"), job_getenv(spank, "TMPDIR"));
	AUTO_FREE char *scratch = settings_expand_path(pattern, facts);
	return scratch ? stage_new_path(scratch, facts->job_id, step, facts->node) : NULL;
}

static bool export_launch(spank_t spank, const char *experiment, const struct settings *settings,
                          const struct stage *stage)
{
	AUTO_FREE char *encoded = settings_encode(settings);
	job_unsetenv(spank, LAUNCH_IN_IMAGE);
	job_unsetenv(spank, LAUNCH_STEP_STAGE);
	job_unsetenv(spank, LAUNCH_TASK);
	return job_setenv(spank, LAUNCH_EXPERIMENT, experiment) && job_setenv(spank, LAUNCH_SETTINGS, encoded) &&
	       export_stage(spank, stage) && job_add_preload(spank, runtime);
}

bool recording_start(spank_t spank, const char *experiment, const struct settings *settings,
                     const struct path_facts *facts, const char *step, struct stage *stage)
{
	runtime = part_path(LAUNCH_RUNTIME);
	if (!can_preload(facts->node, true)) {
		stage_note_loss(experiment, &(struct stage){.node = facts->node, .step = step},
		                "was not recorded: the runtime is missing");
		return false;
	}
	*stage = (struct stage){choose_stage_path(spank, settings, facts, step), facts->node, step,
	                        text_copy(job_getenv(spank, LAUNCH_ID))};
	int error = stage->path && places_list(&places, stage->path, experiment) ? -stage_announce(experiment, stage)
	                                                                         : ENOMEM;
	if (error) {
		say("cannot write to %s: %s; nothing is recorded on %s. Set --trace-dir to a directory that all nodes "
		    "can write to",
		    experiment, strerror(error), facts->node);
		stage_note_loss(experiment, stage, "was not recorded: the experiment could not be written to");
		return false;
	}
	/* The stage is announced, and has to be collected whatever happens now. */
	if (!export_launch(spank, experiment, settings, stage)) {
		say("cannot extend the job's environment; nothing is recorded on %s", facts->node);
		job_remove_runtime(spank);
	}
	return true;
}

bool recording_settle(spank_t spank, const char *experiment, struct stage *stage, bool leads)
{
	if (!can_preload(stage->node, leads)) {
		job_remove_runtime(spank);
		return false;
	}
	if (!places_choose(&places, leads))
		return true;
	recording_follow(stage);
	if (leads)
		stage_announce(experiment, stage);
	return export_stage(spank, stage);
}

void recording_follow(struct stage *stage)
{
	stage->path = places_stage_path(&places);
}
