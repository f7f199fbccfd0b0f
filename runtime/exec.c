/* Hands the runtime on to programs that a script starts after it has replaced LD_PRELOAD or cleared the environment. */
#include "common/restore.h"
#include "runtime/process.h"

#include <dlfcn.h>
#include <spawn.h>
#include <unistd.h>

static struct {
	typeof(execve) *execve, *execvpe;
	typeof(posix_spawn) *posix_spawn, *posix_spawnp;
} next;

struct exec {
	typeof(execve) **function;
	const char *program;
	char *const *argv;
};

struct spawn {
	typeof(posix_spawn) **function;
	pid_t *pid;
	const char *program;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
	char *const *argv;
};

/* At load time, as dlsym() is not safe where exec is. Only an earlier library's constructor gets here otherwise. */
__attribute__((constructor)) static void find_next(void)
{
	if (next.posix_spawnp)
		return;
	next.execve = dlsym(RTLD_NEXT, "execve");
	next.execvpe = dlsym(RTLD_NEXT, "execvpe");
	next.posix_spawn = dlsym(RTLD_NEXT, "posix_spawn");
	next.posix_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

static int start_exec(char *const environment[], const void *context)
{
	const struct exec *call = context;
	find_next();
	process_note_exec(true);
	int result = (*call->function)(call->program, call->argv, environment);
	process_note_exec(false);
	return result;
}

static int start_spawn(char *const environment[], const void *context)
{
	const struct spawn *call = context;
	find_next();
	return (*call->function)(call->pid, call->program, call->actions, call->attributes, call->argv, environment);
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
	return restore_around(envp, start_exec, &(struct exec){&next.execve, path, argv});
}

EXPORT int execv(const char *path, char *const argv[])
{
	return restore_around(environ, start_exec, &(struct exec){&next.execve, path, argv});
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return restore_around(envp, start_exec, &(struct exec){&next.execvpe, file, argv});
}

EXPORT int execvp(const char *file, char *const argv[])
{
	return restore_around(environ, start_exec, &(struct exec){&next.execvpe, file, argv});
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
	return restore_around(envp, start_spawn,
	                      &(struct spawn){&next.posix_spawn, pid, path, actions, attributes, argv});
}

EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
	return restore_around(envp, start_spawn,
	                      &(struct spawn){&next.posix_spawnp, pid, file, actions, attributes, argv});
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
