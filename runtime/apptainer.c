#include "runtime/apptainer.h"

#include "common/launch.h"
#include "runtime/stage.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* All is mounted below a directory of our own, so that it meets none of the user's mounts. */
#define INSIDE "/.strail"
#define INSIDE_RUNTIME INSIDE "/" LAUNCH_RUNTIME
/* Apptainer reads these scripts in the container, just before it starts the program. */
#define INSIDE_SCRIPT "/.singularity.d/env/99-zz-strail.sh"
#define PROBE LAUNCH_PREFIX "PROBE"

struct handover {
	const char *stage;
	const char *experiment;
	bool is_task;
};

void apptainer_answer_probe(void)
{
	if (getenv(PROBE))
		syscall(SYS_exit_group, 0);
}

static void write_export(FILE *script, const char *name, const char *prefix, const char *value)
{
	if (!value)
		return;
	fprintf(script, "export %s=%s'", name, prefix);
	for (; *value; value++)
		if (*value == '\'')
			fputs("'\\''", script);
		else
			fputc(*value, script);
	fputs("'\n", script);
}

/* A library that needs a newer libc than the image's would end every program there, so a shell tries it first. */
static bool write_script(const char *path, const struct handover *handover)
{
	FILE *script = fopen(path, "we");
	if (!script)
		return false;
	const char *task = getenv(LAUNCH_TASK);
	fputs("if " PROBE "=1 " LAUNCH_PRELOAD "=" INSIDE_RUNTIME " /bin/sh -c 'exit 1' >/dev/null 2>&1; then\n"
	      "export " LAUNCH_PRELOAD "=\"${" LAUNCH_PRELOAD ":+$" LAUNCH_PRELOAD ":}\"" INSIDE_RUNTIME "\n"
	      "export " LAUNCH_IN_IMAGE "=1 " LAUNCH_EXPERIMENT "=" INSIDE "\n",
	      script);
	write_export(script, LAUNCH_STEP_STAGE, INSIDE "/", basename(handover->stage));
	write_export(script, LAUNCH_SETTINGS, "", getenv(LAUNCH_SETTINGS));
	write_export(script, LAUNCH_ID, "", getenv(LAUNCH_ID));
	/* The container's first process stands for the task. No process has the id 0. */
	write_export(script, LAUNCH_TASK, handover->is_task ? "$$" : "0", task ? strchr(task, ':') : NULL);
	fputs("else\necho \"strail: the image's /bin/sh cannot load " LAUNCH_RUNTIME ", so the container runs "
	      "unrecorded. Use an image with a glibc as new as the host's\" >&2\nfi\n",
	      script);
	return !fclose(script);
}

static bool is_image(const char *word)
{
	char marker[PATH_MAX];
	struct stat status;
	snprintf(marker, sizeof(marker), "%s/.singularity.d", word);
	return strstr(word, "://") || !access(marker, F_OK) || (!stat(word, &status) && S_ISREG(status.st_mode));
}

/* A writable image gets no new mount points, and a running instance no new mounts. */
static bool takes_mounts(char **words)
{
	for (; *words && !is_image(*words); words++)
		if (!strcmp(*words, "--writable") || ((*words)[0] == '-' && (*words)[1] != '-' && strchr(*words, 'w')))
			return false;
	return *words && strncmp(*words, "instance://", strlen("instance://")) != 0;
}

static bool make_stage(const char *stage)
{
	struct stat status;
	mkdir(stage, 0700);
	return !lstat(stage, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

/* Returns the option that mounts all that the runtime needs, or NULL. */
static char *prepare_mounts(const struct handover *handover)
{
	const char *stage = handover->stage, *reserved = ",:\"";
	char script[PATH_MAX], *option;
	size_t length;
	const char *runtime = launch_find_runtime(getenv(LAUNCH_PRELOAD), &length);
	if (!runtime || strcspn(runtime, reserved) < length || strpbrk(stage, reserved) ||
	    strpbrk(handover->experiment, reserved) || !make_stage(stage))
		return NULL;
	snprintf(script, sizeof(script), "%s/%d.sh", stage, getpid());
	if (!write_script(script, handover) ||
	    asprintf(&option,
	             "--bind=%.*s:" INSIDE_RUNTIME ":ro,%s:" INSIDE_SCRIPT ":ro,%s:" INSIDE "/%s,%s/raw:" INSIDE "/raw",
	             (int)length, runtime, script, stage, basename(stage), handover->experiment) < 0)
		return NULL;
	return option;
}

/* Returns the index of a subcommand that runs a program in a container, or 0. */
static size_t find_action(char **argv)
{
	size_t index = 1;
	while (argv[index] && *argv[index] == '-')
		index += 1 + (argv[index + 1] && (!strcmp(argv[index], "-c") || !strcmp(argv[index], "--config")));
	const char *word = argv[index] ?: "";
	return !strcmp(word, "exec") || !strcmp(word, "run") || !strcmp(word, "shell") ? index : 0;
}

static char **with_mounts(char **argv, const struct handover *handover)
{
	size_t action = find_action(argv), count = 0;
	if (!action)
		return argv;
	char *option = takes_mounts(argv + action + 1) ? prepare_mounts(handover) : NULL;
	while (argv[count])
		count++;
	char **longer = option ? calloc(count + 2, sizeof(*longer)) : NULL;
	if (!longer) {
		warn("cannot mount " LAUNCH_RUNTIME " in this container, so it runs unrecorded. Avoid --writable, "
		     "instances, and commas, colons and double quotes in scratch= and dir=");
		free(option);
		return argv;
	}
	for (size_t i = 0; i < count; i++)
		longer[i + (i > action)] = argv[i];
	longer[action + 1] = option;
	return longer;
}

static void drop_runtime(void)
{
	char *others = launch_new_preload(getenv(LAUNCH_PRELOAD), NULL);
	if (others && *others)
		setenv(LAUNCH_PRELOAD, others, 1);
	else
		unsetenv(LAUNCH_PRELOAD);
	free(others);
	/* So that a runtime which is loaded in some other way does not start the command yet again. */
	unsetenv(LAUNCH_EXPERIMENT);
}

/* The command is written in Go, which takes its arguments and environment from the kernel and not from libc. */
void apptainer_restart(char **argv, const char *stage, const char *experiment, bool is_task)
{
	char **arguments = with_mounts(argv, &(struct handover){stage, experiment, is_task});
	drop_runtime();
	syscall(SYS_execve, getauxval(AT_EXECFN), arguments, environ);
	if (arguments != argv)
		free((void *)arguments);
}
