#include "cli/child.h"

#include "cli/command.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGXCPU};

/* An ignored SIGCHLD would discard the status. A closed pipe or a file size limit must not replace it. */
static const struct {
	int signal;
	sighandler_t handler;
} own_actions[] = {{SIGCHLD, SIG_DFL}, {SIGPIPE, SIG_IGN}, {SIGXFSZ, SIG_IGN}};
G_STATIC_ASSERT(G_N_ELEMENTS(own_actions) == G_N_ELEMENTS(((struct child_signals *)0)->original_actions));

void child_hold_signals(struct child_signals *signals)
{
	sigemptyset(&signals->held);
	sigaddset(&signals->held, SIGCHLD);
	for (size_t i = 0; i < G_N_ELEMENTS(passed_on); i++)
		sigaddset(&signals->held, passed_on[i]);
	for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
		sigaddset(&signals->held, signal);
	sigprocmask(SIG_BLOCK, &signals->held, &signals->original_mask);
	for (size_t i = 0; i < G_N_ELEMENTS(own_actions); i++)
		sigaction(own_actions[i].signal, &(struct sigaction){.sa_handler = own_actions[i].handler},
		          &signals->original_actions[i]);
}

void child_release_signals(const struct child_signals *signals)
{
	while (sigtimedwait(&signals->held, NULL, &(struct timespec){0}) > 0)
		;
	sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}

void child_become(const struct child_signals *signals, char **program, char **environment)
{
	for (size_t i = 0; i < G_N_ELEMENTS(own_actions); i++)
		sigaction(own_actions[i].signal, &signals->original_actions[i], NULL);
	sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
	execvpe(program[0], program, environment);
	int cause = errno;
	command_warn("cannot run %s: %s", program[0], g_strerror(cause));
	_exit(cause == ENOENT ? 127 : 126);
}

pid_t child_fork(void)
{
	pid_t parent = getpid(), child = fork();
	if (child == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() != parent)
		raise(SIGKILL);
	return child;
}

/* The terminal sends Ctrl-C to the whole process group, and a second one makes mpirun give up its clean-up. */
static gboolean child_has_it(const siginfo_t *info, pid_t child)
{
	if (info->si_code == SI_KERNEL)
		return info->si_signo == SIGINT || info->si_signo == SIGQUIT;
	return info->si_pid == child;
}

struct task_end child_wait(const struct child_signals *signals, pid_t child)
{
	int wait_status = 0;
	while (waitpid(child, &wait_status, WNOHANG) == 0) {
		siginfo_t info;
		int signal = sigwaitinfo(&signals->held, &info);
		if (signal > 0 && signal != SIGCHLD && !child_has_it(&info, child))
			kill(child, signal);
	}
	return (struct task_end){.pid = child, .wait_status = wait_status, .time_us = g_get_real_time()};
}

int child_mirror_end(int wait_status)
{
	if (WIFEXITED(wait_status))
		return WEXITSTATUS(wait_status);
	int cause = WTERMSIG(wait_status);
	/* Our core file would replace the program's. */
	prctl(PR_SET_DUMPABLE, 0);
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, cause);
	signal(cause, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(cause);
	return 128 + cause;
}
