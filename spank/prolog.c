/* Slurm runs task prologs after the last hook, so only the task's execve() sees what they have done. */
#include "spank/prolog.h"

#include "common/restore.h"
#include "spank/got.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct program {
	const char *path;
	char *const *argv;
};

static int start(char *const environment[], const void *context)
{
	const struct program *program = context;
	return execve(program->path, program->argv, environment);
}

static int execve_with_runtime(const char *path, char *const argv[], char *const environment[])
{
	return restore_around(environment, start, &(struct program){path, argv});
}

/* Slurm frees the entries that a prolog changes. The copy lasts until the exec. */
static char **copy_environment(char *const entries[])
{
	size_t count = 0;
	while (entries[count])
		count++;
	char **copy = calloc(count + 1, sizeof(*copy));
	for (size_t i = 0; copy && i < count; i++)
		copy[i] = strdup(entries[i]);
	return copy;
}

void prolog_guard_environment(spank_t spank)
{
	static char **copy;
	char **entries = NULL;
	if (spank_get_item(spank, S_JOB_ENV, &entries) || !entries)
		return;
	copy = copy_environment(entries);
	restore_remember(copy);
	got_redirect("execve", execve_with_runtime);
}
