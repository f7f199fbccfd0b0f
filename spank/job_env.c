#include "spank/job_env.h"

#include "common/preload.h"
#include "config/text.h"
#include "spank/parts.h"

#include <string.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD"
/* Of the variables in common/launch.h, and of those that the runtime hands to its children. */
#define RUNTIME_PREFIX "_STRAIL_"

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
	AUTO_FREE char *asan_options = preload_asan_options(job_getenv(spank, ASAN_OPTIONS));
	return job_setenv(spank, ASAN_OPTIONS, asan_options) && job_setenv(spank, PRELOAD, entries);
}

void job_remove_runtime(spank_t spank)
{
	remove_preload(spank);
	job_unset_prefixed(spank, RUNTIME_PREFIX);
}
