#include "spank/recording.h"

#include "config/text.h"
#include "spank/job_env.h"
#include "spank/parts.h"
#include "spank/say.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Otherwise the loader would complain in every process of the job. */
static bool can_preload(const char *runtime, const char *node)
{
	errno = ENOENT;
	if (!runtime || faccessat(AT_FDCWD, runtime, R_OK, AT_EACCESS)) {
		say("cannot read %s: %s; nothing is recorded on %s. Ask an administrator to check the installation",
		    runtime ?: PART_RUNTIME, strerror(errno), node);
		return false;
	}
	if (strpbrk(runtime, ": ")) {
		say("LD_PRELOAD cannot hold %s; nothing is recorded. Install strail under a path without space or "
		    "colon",
		    runtime);
		return false;
	}
	return true;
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
                          const struct stage *stage, const char *runtime)
{
	AUTO_FREE char *encoded = settings_encode(settings);
	bool is_script = text_equal(stage->step, STAGE_SCRIPT);
	job_unsetenv(spank, LAUNCH_STEP_STAGE);
	job_unsetenv(spank, LAUNCH_TASK);
	return job_setenv(spank, LAUNCH_EXPERIMENT, experiment) && job_setenv(spank, LAUNCH_SETTINGS, encoded) &&
	       job_setenv(spank, is_script ? LAUNCH_SCRIPT_STAGE : LAUNCH_STEP_STAGE, stage->path) &&
	       job_add_preload(spank, runtime);
}

bool recording_start(spank_t spank, const char *experiment, const struct settings *settings,
                     const struct path_facts *facts, const char *step, struct stage *stage)
{
	AUTO_FREE char *runtime = part_path(PART_RUNTIME);
	if (!can_preload(runtime, facts->node))
		return false;
	*stage = (struct stage){choose_stage_path(spank, settings, facts, step), facts->node, step,
	                        job_getenv(spank, LAUNCH_ID)};
	int error = stage->path ? -stage_announce(experiment, stage) : ENOMEM;
	if (error) {
		say("cannot write to %s: %s; nothing is recorded on %s. Set --trace-dir to a directory that all nodes "
		    "can write to",
		    experiment, strerror(error), facts->node);
		return false;
	}
	/* The stage is announced, and has to be collected whatever happens now. */
	if (!export_launch(spank, experiment, settings, stage, runtime)) {
		say("cannot extend the job's environment; nothing is recorded on %s", facts->node);
		job_remove_runtime(spank);
	}
	return true;
}
