/* Runs a program so that neither it nor its caller can tell that strail stands between them. */
#pragma once

#include "merge/merge.h"

#include <signal.h>

struct child_signals {
	sigset_t held, original_mask;
	struct sigaction original_actions[3];
};

/* From here on signals wait to be passed on to the child, and none of strail's own doing ends it. */
void child_hold_signals(struct child_signals *signals);

/* Forgets the signals that came while they were held, and lets new ones end strail again. */
void child_release_signals(const struct child_signals *signals);

/* Becomes the program, with the signal state that strail was started with; else exits with 126 or 127 as a shell does.
 */
G_NORETURN void child_become(const struct child_signals *signals, char **program, char **environment);

/* fork(), with a child that dies if strail is killed. */
pid_t child_fork(void);

/* Passes signals on until the child has ended. */
struct task_end child_wait(const struct child_signals *signals, pid_t child);

/* Returns the exit status of a child that exited. If a signal ended it, ends strail by the same one. */
int child_mirror_end(int wait_status);
