#include "spank/job_env.h"

#include "common/launch.h"
#include "config/text.h"
#include "spank/parts.h"

#include <string.h>

#define PRELOAD "LD_PRELOAD"

static bool on_node(void)
{
	return spank_context() == S_CTX_REMOTE;
}

/* spank_getenv() needs a buffer, and so a limit on the length. */
const char *job_getenv(spank_t spank, const char *name)
{
	char **entries = NULL;
	size_t length = strlen(name);
	if (!on_node())
		return getenv(name);
	spank_get_item(spank, S_JOB_ENV, &entries);
	for (; entries && *entries; entries++)
		if (strncmp(*entries, name, length) == 0 && (*entries)[length] == '=')
			return *entries + length + 1;
	return NULL;
}

bool job_setenv(spank_t spank, const char *name, const char *value)
{
	return value && (on_node() ? spank_setenv(spank, name, value, 1) == ESPANK_SUCCESS : !setenv(name, value, 1));
}

void job_unsetenv(spank_t spank, const char *name)
{
	if (on_node())
		spank_unsetenv(spank, name);
	else
		unsetenv(name);
}

bool job_set_experiment(spank_t spank, const char *job_id, const char *experiment)
{
	AUTO_FREE char *value = text_format("%s:%s", job_id, experiment);
	return job_setenv(spank, JOB_EXPERIMENT, value);
}

char *job_get_experiment(spank_t spank, const char *job_id)
{
	AUTO_FREE char *value = text_copy(job_getenv(spank, JOB_EXPERIMENT));
	char *path = value;
	const char *owner = strsep(&path, ":");
	return path && *path == '/' && (!job_id || text_equal(owner, job_id)) ? strdup(path) : NULL;
}

/* The loader separates entries by colons or spaces. Any installation's runtime counts as ours. */
static void remove_preload(spank_t spank)
{
	AUTO_FREE char *entries = text_copy(job_getenv(spank, PRELOAD));
	AUTO_FREE char *kept = entries && strstr(entries, PART_RUNTIME) ? calloc(1, strlen(entries) + 1) : NULL;
	if (!kept)
		return;
	char *end = kept;
	for (char *rest = entries, *entry; (entry = strsep(&rest, ": "));)
		if (*entry && !text_equal(basename(entry), PART_RUNTIME))
			end = stpcpy(stpcpy(end, end == kept ? "" : ":"), entry);
	if (*kept)
		job_setenv(spank, PRELOAD, kept);
	else
		job_unsetenv(spank, PRELOAD);
}

bool job_add_preload(spank_t spank, const char *runtime)
{
	remove_preload(spank);
	const char *others = job_getenv(spank, PRELOAD);
	AUTO_FREE char *entries = others && *others ? text_format("%s:%s", others, runtime) : strdup(runtime);
	return job_setenv(spank, PRELOAD, entries);
}

void job_remove_runtime(spank_t spank)
{
	static const char *const names[] = {LAUNCH_EXPERIMENT, LAUNCH_SETTINGS, LAUNCH_SCRIPT_STAGE, LAUNCH_STEP_STAGE,
	                                    LAUNCH_TASK};
	remove_preload(spank);
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		job_unsetenv(spank, names[i]);
}
