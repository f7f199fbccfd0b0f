#include "common/scratch.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * Returns the fault of one component, or NULL, and moves *is_public on from its parent to it. A foreign owner counts
 * only where anybody could have come first: elsewhere, as with a project's directory, an administrator chose it.
 */
static const char *check_component(const char *path, bool *is_public)
{
	struct stat status;
	if (lstat(path, &status) && (mkdir(path, 0700), lstat(path, &status)))
		return NULL;
	if (*is_public && status.st_uid && status.st_uid != geteuid())
		return "belongs to another user";
	*is_public = !stat(path, &status) && S_ISDIR(status.st_mode) && status.st_mode & S_IWOTH;
	return *is_public && !(status.st_mode & S_ISVTX) ? "lets anybody rename its files" : NULL;
}

char *scratch_prepare(const char *scratch)
{
	char *path = strdup(scratch), *line = NULL;
	const char *fault = NULL;
	bool is_public = false;
	for (size_t end = 0; path && scratch[end] && !fault;) {
		path[end] = scratch[end];
		end += 1 + strcspn(scratch + end + 1, "/");
		path[end] = '\0';
		fault = check_component(path, &is_public);
	}
	if (fault && asprintf(&line,
	                      "%s %s, so the logs go elsewhere. Set scratch= to a directory of your own, or to one of "
	                      "root's with mode 1777",
	                      path, fault) < 0)
		line = NULL;
	free(path);
	return line;
}
