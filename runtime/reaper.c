/* Only its parent learns which signal killed a process. Slurm tells us of its tasks, and this of mpirun's ranks. */
#include "common/log_format.h"
#include "runtime/process.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOTE_PATH_MAX 1024

/* Fails where there is no stage, and so no process that records. */
static void note_signal(pid_t child, int signal)
{
	int saved_errno = errno;
	char path[NOTE_PATH_MAX], text[16];
	snprintf(text, sizeof(text), "%d", signal);
	if ((size_t)snprintf(path, sizeof(path), "%s/%d" SIGNAL_SUFFIX, launched.stage, child) < sizeof(path))
		(void)!symlink(text, path);
	errno = saved_errno;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORT pid_t waitpid(pid_t wanted, int *status, int options)
{
	pid_t child = wait4(wanted, status, options, NULL);
	if (child > 0 && status && WIFSIGNALED(*status) && launched.is_launcher && process.state != PROCESS_OFF)
		note_signal(child, WTERMSIG(*status));
	return child;
}
