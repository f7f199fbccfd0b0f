/* `perf_gate allowed` succeeds if perf events work here. `perf_gate deny COMMAND...` refuses them, as containers do. */
#include "scenario.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void allowed(void)
{
	struct perf_event_attr clock = {
	        .size = sizeof(clock),
	        .type = PERF_TYPE_SOFTWARE,
	        .config = PERF_COUNT_SW_TASK_CLOCK,
	        .exclude_kernel = 1,
	};

	REQUIRE(syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0) >= 0);
}

static void deny(void)
{
	struct sock_filter rules[] = {
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	REQUIRE(arguments[0] != NULL);
	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(rules), rules}) == 0);
	REQUIRE(execvp(arguments[0], arguments) == 0);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {{"allowed", allowed}, {"deny", deny}};

	(void)argc;
	scenario_find(argv, scenarios, LENGTH(scenarios))->run();
	return 0;
}
