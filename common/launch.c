#include "common/launch.h"

#include "common/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* The loader takes either between entries, and has no way to quote them. */
#define SEPARATORS ": "

char *launch_check_runtime(const char *runtime)
{
	char *fault;
	int length = -1;
	if (faccessat(AT_FDCWD, runtime, R_OK, AT_EACCESS))
		length = asprintf(&fault, "cannot read %s: %s. Check the installation", runtime, strerror(errno));
	else if (strpbrk(runtime, SEPARATORS))
		length = asprintf(&fault,
		                  LAUNCH_PRELOAD " cannot hold %s. Install strail under a path without space or colon",
		                  runtime);
	return length < 0 ? NULL : fault;
}

/* Returns the first entry at or after `at`, or NULL. */
static const char *next_entry(const char *at, size_t *length)
{
	at = at ? at + strspn(at, SEPARATORS) : "";
	*length = strcspn(at, SEPARATORS);
	return *length ? at : NULL;
}

static bool is_runtime(const char *entry, size_t length)
{
	const char *slash = memrchr(entry, '/', length), *name = slash ? slash + 1 : entry;
	return name + strlen(LAUNCH_RUNTIME) == entry + length && !memcmp(name, LAUNCH_RUNTIME, strlen(LAUNCH_RUNTIME));
}

const char *launch_find_runtime(const char *list, size_t *length)
{
	while ((list = next_entry(list, length)) && !is_runtime(list, *length))
		list += *length;
	return list;
}

static char *append_entry(const char *start, char *end, const char *entry, size_t length)
{
	if (end != start)
		*end++ = ':';
	return mempcpy(end, entry, length);
}

void launch_edit_preload(char *out, const char *list, const char *with)
{
	char *end = out;
	size_t length;
	for (; (list = next_entry(list, &length)); list += length)
		if (!is_runtime(list, length))
			end = append_entry(out, end, list, length);
	const char *runtime = launch_find_runtime(with, &length);
	if (runtime)
		end = append_entry(out, end, runtime, length);
	*end = '\0';
}

size_t launch_preload_size(const char *list, const char *with)
{
	return (list ? strlen(list) : 0) + (with ? strlen(with) : 0) + sizeof(":");
}

char *launch_new_preload(const char *list, const char *with)
{
	char *edited = malloc(launch_preload_size(list, with));
	if (edited)
		launch_edit_preload(edited, list, with);
	return edited;
}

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

void stage_list_for_node(const char *raw_directory, const char *node, const char *name)
{
	char path[PATH_MAX];
	if ((size_t)snprintf(path, sizeof(path), "%s/" NODE_LISTS "/%s", raw_directory, node) >= sizeof(path))
		return;
	FILE *list = fopen(path, "ae");
	if (list)
		fprintf(list, "%s\n", name);
	if (list ? !fclose(list) : errno == EISDIR)
		return;
	/* A later line must not start a new list. A short link needs no block, which a full disk would refuse. */
	unlink(path);
	(void)!symlink(".", path);
}

static void make_node_lists(const char *raw_directory)
{
	char path[PATH_MAX];
	if ((size_t)snprintf(path, sizeof(path), "%s/" NODE_LISTS, raw_directory) < sizeof(path))
		mkdir(path, RAW_MODE);
}

int stage_announce(const char *experiment, const struct stage *stage)
{
	char *path = stage_marker_path(experiment, stage->path);
	if (!path)
		return -ENOMEM;
	char *slash = strrchr(path, '/');
	*slash = '\0';
	mkdir(path, RAW_MODE);
	make_node_lists(path);
	stage_list_for_node(path, stage->node, slash + 1);
	*slash = '/';
	FILE *marker = fopen(path, "we");
	if (marker)
		fprintf(marker, "%s\n%s\n%.64s\n%s", stage->node, stage->step, stage->launch ?: "", stage->path);
	int error = marker && !fclose(marker) ? 0 : errno;
	if (error)
		unlink(path);
	free(path);
	return -error;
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
	uint64_t hash = hash_bytes(hash_bytes(0, node, strrchr(node, '.') - node), experiment, strlen(experiment));
	return (size_t)snprintf(path, size, "%.*s.%016" PRIx64 ".size", (int)(after_job - stage_path), stage_path,
	                        hash) < size;
}

static bool is_missing(const char *directory, const char *name, const char *suffix)
{
	char path[1024];
	return (size_t)snprintf(path, sizeof(path), "%s/%s%s", directory, name, suffix) < sizeof(path) &&
	       access(path, F_OK) && errno == ENOENT;
}

bool stage_was_collected(const char *experiment, const char *stage_path)
{
	char marker[256];
	snprintf(marker, sizeof(marker), "raw/%s", basename(stage_path));
	return is_missing(stage_path, "", "") && is_missing(experiment, marker, STAGE_MARKER_SUFFIX) &&
	       !is_missing(experiment, "experiment.json", "");
}

bool stage_used_path(char *path, size_t size, const char *experiment, const char *stage_path)
{
	return (size_t)snprintf(path, size, "%s/raw/%s.used", experiment, basename(stage_path)) < size;
}

void stage_note_loss(const char *experiment, const struct stage *stage, const char *what_happened)
{
	char path[PATH_MAX], text[256];
	snprintf(path, sizeof(path), "%s/raw", experiment);
	mkdir(path, RAW_MODE);
	snprintf(text, sizeof(text), "step %s on %s %s", stage->step, stage->node, what_happened);
	if ((size_t)snprintf(path, sizeof(path), "%s/raw/%s.%s" LAUNCH_LOSS_SUFFIX, experiment, stage->node,
	                     stage->step) < sizeof(path))
		(void)!symlink(text, path);
}
