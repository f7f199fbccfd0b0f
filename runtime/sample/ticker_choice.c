#include "runtime/sample/ticker.h"

#include "runtime/compiler.h"
#include "runtime/sample/usage.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define VERDICT_PERIODS 16
/* Periods are counted, not preemptions: MPI's start has a burst of them, and the first perf event stalls for 10 ms. */
#define PREEMPTED_PERIODS 12
/* Going back to the timer in a lull would lose all time until it next hits. */
#define STILL_PREEMPTED_PERIODS 4
/* Each takes a perf event about 2 us in a virtual machine. */
#define MOST_SWITCHES_A_SECOND 3200

static THREAD_LOCAL struct {
	long preemptions, cpu_ns; /* at the last tick */
	long switches;            /* at the last verdict */
	long periods, preempted_periods;
	bool is_known, may_dodge, was_seen_to_share;
} past;

/* A timer would bring the tick back to processors that the site has freed of it. */
static int has_tickless_processors(void)
{
	static int known = -1;
	if (known >= 0)
		return known;
	char first = '\0';
	long fd = syscall(SYS_openat, AT_FDCWD, "/sys/devices/system/cpu/nohz_full", O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		syscall(SYS_read, fd, &first, 1);
		syscall(SYS_close, fd);
	}
	return known = first >= '0' && first <= '9';
}

/*
 * A thread that shares its processor is scheduled in step with the tick, which would see only some of its code, or none
 * of a brief thread. So a new thread has to show first that it does not. One that switches many times a tick, as by
 * sched_yield(), is not in step, and would pay for restarting its perf event each time.
 */
static bool may_dodge_ticks(uint32_t rate_hz)
{
	struct rusage usage;
	if (getrusage(RUSAGE_THREAD, &usage))
		return false;
	long switches = usage.ru_nivcsw + usage.ru_nvcsw, cpu_ns = (long)usage_cpu_ns(&usage);
	/* One that does dodge them can have a hundred periods between two ticks. */
	long periods = MAX((cpu_ns - past.cpu_ns) / 1000 * rate_hz / 1000000, 1);
	past.periods += periods;
	past.preempted_periods += MIN(usage.ru_nivcsw - past.preemptions, periods);
	past.preemptions = usage.ru_nivcsw;
	past.cpu_ns = cpu_ns;
	if (!past.is_known)
		past.may_dodge = syscall(SYS_gettid) != getpid();
	else if ((switches - past.switches) * rate_hz >= MOST_SWITCHES_A_SECOND * MAX(past.periods, VERDICT_PERIODS))
		past.may_dodge = false;
	else if (past.periods >= VERDICT_PERIODS)
		past.may_dodge = past.preempted_periods * VERDICT_PERIODS >=
		                 past.periods * (past.was_seen_to_share ? STILL_PREEMPTED_PERIODS : PREEMPTED_PERIODS);
	else
		return past.may_dodge;
	past = (typeof(past)){usage.ru_nivcsw,
	                      cpu_ns,
	                      switches,
	                      .is_known = true,
	                      .may_dodge = past.may_dodge,
	                      .was_seen_to_share = past.is_known && past.may_dodge};
	return past.may_dodge;
}

/*
 * A timer rides on the kernel's tick, which interrupts all processors at once in any case. Perf events add interrupts
 * of their own, out of step, and ranks that wait for each other then pay for those of all.
 */
enum ticker_source ticker_cheapest(uint32_t rate_hz)
{
	struct timespec tick;
	if (clock_getres(CLOCK_MONOTONIC_COARSE, &tick) || (uint64_t)tick.tv_nsec * rate_hz > 1000000000)
		return TICKER_PERF;
	return has_tickless_processors() || may_dodge_ticks(rate_hz) ? TICKER_PERF : TICKER_TIMER;
}

void ticker_choose_afresh(void)
{
	past.is_known = false;
}
