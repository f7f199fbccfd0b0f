#include "common/launch.h"

#include "common/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

char *stage_new_path(const char *scratch, const char *job_id, const char *step, const char *node)
{
	uint64_t token;
	char *path;
	if (getrandom(&token, sizeof(token), 0) != sizeof(token) ||
	    asprintf(&path, "%s/strail-%s.%s.%s.%016" PRIx64, scratch, job_id, step, node, token) < 0)
		return NULL;
	return path;
}

char *stage_marker_path(const char *experiment, const char *stage_path)
{
	char *path;
	return asprintf(&path, "%s/raw/%s" STAGE_MARKER_SUFFIX, experiment, basename(stage_path)) < 0 ? NULL : path;
}

int stage_announce(const char *experiment, const struct stage *stage)
{
	char *path = stage_marker_path(experiment, stage->path);
	if (!path)
		return -ENOMEM;
	char *slash = strrchr(path, '/');
	*slash = '\0';
	mkdir(path, 0777);
	*slash = '/';
	FILE *marker = fopen(path, "we");
	int error = errno;
	free(path);
	if (!marker)
		return -error;
	fprintf(marker, "%s\n%s\n%.64s\n%s", stage->node, stage->step, stage->launch ? stage->launch : "", stage->path);
	return fclose(marker) ? -errno : 0;
}

bool stage_spill_path(char *path, size_t size, const char *experiment, const char *stage_path)
{
	return (size_t)snprintf(path, size, "%s/raw/%s.spill", experiment, basename(stage_path)) < size;
}

bool stage_counter_path(char *path, size_t size, const char *experiment, const char *stage_path)
{
	const char *after_job = strchr(basename(stage_path), '.');
	const char *node = after_job ? strchr(after_job + 1, '.') : NULL;
	if (!node)
		return false;
	uint64_t hash = 0;
	for (const char *token = strrchr(node, '.'); node < token; node++)
		hash = hash_combine(hash, (unsigned char)*node);
	for (; *experiment; experiment++)
		hash = hash_combine(hash, (unsigned char)*experiment);
	return (size_t)snprintf(path, size, "%.*s.%016" PRIx64 ".size", (int)(after_job - stage_path), stage_path,
	                        hash) < size;
}
