/*
 * A child with no exit signal is hidden from wait(), but execve() gives it SIGCHLD again. So a hidden child starts the
 * program and waits for it. Both share our memory, as fork() is slow and harms some fabrics.
 */
#include "runtime/functions/errand.h"

#include "common/clock.h"
#include "runtime/unwind/modules.h"

#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STACK_BYTES (64 << 10)
#define NAP_NS 1000000
#define LIBRARY_PATH "LD_LIBRARY_PATH="

struct errand {
	char supervisor_stack[STACK_BYTES];
	char program_stack[STACK_BYTES];
	char path[PATH_MAX];
	const char *const *arguments;
	const char *environment[2];
	uint64_t deadline_ns;
	bool was_killed;
};

uint64_t errand_deadline_ns(unsigned limit_s)
{
	return clock_monotonic_ns() + limit_s * 1000000000ULL;
}

bool errand_nap(uint64_t deadline_ns)
{
	syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
	return clock_monotonic_ns() < deadline_ns;
}

static int become_program(void *argument)
{
	const struct errand *errand = argument;
	return (int)syscall(SYS_execve, errand->path, errand->arguments, errand->environment);
}

static int supervise(void *argument)
{
	struct errand *errand = argument;
	int child =
	        clone(become_program, errand->program_stack + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, errand);
	while (child > 0 && !syscall(SYS_wait4, child, NULL, WNOHANG, NULL))
		if (!errand_nap(errand->deadline_ns)) {
			errand->was_killed = true;
			return kill(child, SIGKILL);
		}
	return 0;
}

/* An installation may need this to find its libraries. The rest, the preload above all, stays behind. */
static const char *library_path(void)
{
	for (char **variable = environ; variable && *variable; variable++)
		if (!strncmp(*variable, LIBRARY_PATH, strlen(LIBRARY_PATH)))
			return *variable;
	return NULL;
}

/* No handler of the program's may run in the children. */
static void run_with_signals_blocked(struct errand *errand)
{
	uint64_t all = ~0ULL, before;
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all));
	int child = clone(supervise, errand->supervisor_stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, errand);
	if (child > 0)
		syscall(SYS_wait4, child, NULL, __WCLONE, NULL);
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof(before));
}

bool errand_run(const char *const *arguments, unsigned limit_s)
{
	const struct module *runtime = module_find((uintptr_t)errand_run);
	const char *slash = runtime ? strrchr(runtime->path, '/') : NULL;
	if (!slash)
		return true;
	struct errand *errand = mmap(NULL, sizeof(*errand), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (errand == MAP_FAILED)
		return true;
	snprintf(errand->path, sizeof(errand->path), "%.*s/%s", (int)(slash - runtime->path), runtime->path,
	         *arguments);
	errand->arguments = arguments;
	errand->environment[0] = library_path();
	errand->deadline_ns = errand_deadline_ns(limit_s);
	run_with_signals_blocked(errand);
	bool ended = !errand->was_killed;
	munmap(errand, sizeof(*errand));
	return ended;
}
