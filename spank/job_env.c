#include "spank/job_env.h"

#include "common/launch.h"
#include "common/preload.h"
#include "config/text.h"

#include <string.h>
#include <unistd.h>

static bool on_node(void)
{
	return spank_context() == S_CTX_REMOTE;
}

/* Returns the first NAME=VALUE that starts with `prefix`. spank_getenv() would limit the value's length. */
static const char *find_entry(spank_t spank, const char *prefix)
{
	char **entries = on_node() ? NULL : environ;
	if (on_node())
		spank_get_item(spank, S_JOB_ENV, &entries);
	for (; entries && *entries; entries++)
		if (strncmp(*entries, prefix, strlen(prefix)) == 0 && strchr(*entries, '='))
			return *entries;
	return NULL;
}

const char *job_getenv(spank_t spank, const char *name)
{
	AUTO_FREE char *prefix = text_format("%s=", name);
	const char *entry = prefix ? find_entry(spank, prefix) : NULL;
	return entry ? entry + strlen(prefix) : NULL;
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

void job_unset_prefixed(spank_t spank, const char *prefix)
{
	for (const char *entry; (entry = find_entry(spank, prefix));) {
		AUTO_FREE char *name = strndup(entry, strcspn(entry, "="));
		if (name)
			job_unsetenv(spank, name);
		if (find_entry(spank, prefix) == entry)
			return;
	}
}

struct placement job_placement(spank_t spank)
{
	return (struct placement){job_getenv(spank, "SLURM_JOB_PARTITION"), job_getenv(spank, "SLURM_JOB_ACCOUNT")};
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

bool job_add_preload(spank_t spank, const char *runtime)
{
	AUTO_FREE char *entries = launch_new_preload(job_getenv(spank, LAUNCH_PRELOAD), runtime);
	AUTO_FREE char *asan_options = preload_asan_options(job_getenv(spank, ASAN_OPTIONS));
	return job_setenv(spank, ASAN_OPTIONS, asan_options) && job_setenv(spank, LAUNCH_PRELOAD, entries);
}

void job_remove_runtime(spank_t spank)
{
	size_t length;
	const char *entries = job_getenv(spank, LAUNCH_PRELOAD);
	AUTO_FREE char *others = launch_find_runtime(entries, &length) ? launch_new_preload(entries, NULL) : NULL;
	if (others && *others)
		job_setenv(spank, LAUNCH_PRELOAD, others);
	else if (others)
		job_unsetenv(spank, LAUNCH_PRELOAD);
	job_unset_prefixed(spank, LAUNCH_PREFIX);
}
