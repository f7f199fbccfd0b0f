/*
 * A system call fails with EINTR only if a signal arrives while the thread is inside it. Both sources therefore count
 * user time alone: they expire in an interrupt of user code, and the signal is handled before that code goes on.
 *
 * The perf event drops expiries that interrupt the kernel, and raises the others by an interrupt to its own processor.
 * The timer's clock advances only on the kernel's ticks in user code. On nohz_full processors it advances between them
 * too; kernels with POSIX_CPU_TIMERS_TASK_WORK then hold the signal until the system call returns.
 */
#include "runtime/sample/ticker.h"

#include "common/clock.h"
#include "common/hash.h"
#include "runtime/compiler.h"
#include "runtime/sample/ticker_signal.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S 1000000000u
/* Faster than this, delivering the signals would leave the program no time. */
#define RATE_HZ_MAX 20000
#define RANDOM_PHASE_BELOW_NS (NS_PER_S / 40)

static THREAD_LOCAL struct {
	void *perf_page;
	uint64_t owed_ns;  /* CPU time of the ticks that were skipped */
	uint64_t ready_ns; /* ticks before this time are skipped */
	uint32_t period_ns;
	uint32_t first_ns; /* until the first tick */
	int timer;
	uint8_t source;
	uint8_t suspended; /* the source to go back to when the program unblocks the signal */
	volatile bool busy;
} thread;

static void (*tick_callback)(const void *ucontext, uint64_t cpu_ns);
static atomic_bool perf_refused;

static bool set_busy(bool busy)
{
	bool before = thread.busy;

	keep_order();
	thread.busy = busy;
	keep_order();
	return before;
}

static long open_perf_event(void)
{
	struct perf_event_attr attributes = {
	        .type = PERF_TYPE_SOFTWARE,
	        .size = PERF_ATTR_SIZE_VER0,
	        .config = PERF_COUNT_SW_TASK_CLOCK,
	        .sample_period = thread.first_ns,
	        .exclude_kernel = 1,
	        .exclude_hv = 1,
	};
	long fd = syscall(SYS_perf_event_open, &attributes, 0L, -1L, -1L, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 && (errno == EACCES || errno == EPERM || errno == ENOSYS))
		perf_refused = true;
	return fd;
}

static bool signal_this_thread(long fd)
{
	struct f_owner_ex owner = {F_OWNER_TID, (pid_t)syscall(SYS_gettid)};

	return syscall(SYS_fcntl, fd, F_SETOWN_EX, &owner) == 0 &&
	       syscall(SYS_fcntl, fd, F_SETSIG, (long)TICKER_SIGNAL) == 0 &&
	       syscall(SYS_fcntl, fd, F_SETFL, (long)O_ASYNC) == 0;
}

/* A mapping of its control page keeps the event alive without a descriptor. Neither fork nor exec passes it on. */
static bool start_perf(void)
{
	long fd = perf_refused ? -1 : open_perf_event(), page = -1;

	if (fd < 0)
		return false;
	if (signal_this_thread(fd))
		page = syscall(SYS_mmap, NULL, getauxval(AT_PAGESZ), (long)PROT_READ, (long)MAP_SHARED, fd, 0L);
	syscall(SYS_close, fd);
	thread.perf_page = (void *)page;
	return page != -1;
}

static bool start_timer(void)
{
	struct sigevent event = {
	        .sigev_notify = SIGEV_THREAD_ID,
	        .sigev_signo = TICKER_SIGNAL,
	        .sigev_value.sival_ptr = &tick_callback,
	        ._sigev_un._tid = (pid_t)syscall(SYS_gettid),
	};
	struct timespec period = {thread.period_ns / NS_PER_S, thread.period_ns % NS_PER_S};
	struct itimerspec setting = {period, {thread.first_ns / NS_PER_S, thread.first_ns % NS_PER_S}};

	if (syscall(SYS_timer_create, CLOCK_THREAD_USER_TIME, &event, &thread.timer) < 0)
		return false;
	if (syscall(SYS_timer_settime, thread.timer, 0, &setting, NULL) == 0)
		return true;
	syscall(SYS_timer_delete, thread.timer);
	return false;
}

static void stop_source(void)
{
	if (thread.source == TICKER_PERF)
		syscall(SYS_munmap, thread.perf_page, getauxval(AT_PAGESZ));
	else if (thread.source == TICKER_TIMER)
		syscall(SYS_timer_delete, thread.timer);
	thread.source = thread.suspended = TICKER_NONE;
	thread.owed_ns = 0;
}

static enum ticker_source switch_source(enum ticker_source preferred, uint32_t period_ns)
{
	int saved_errno = errno;
	bool in_tick = set_busy(true);

	stop_source();
	/* Threads that are shorter than a period get their share of the samples only if the first comes at any moment.
	 */
	bool has_phase = !in_tick && period_ns && period_ns < RANDOM_PHASE_BELOW_NS;
	thread.first_ns = has_phase ? (uint32_t)(hash_spread(clock_monotonic_ns()) >> 32) % period_ns + 1 : period_ns;
	thread.period_ns = period_ns;
	if (preferred != TICKER_NONE && !in_tick)
		ticker_signal_admit();
	if (preferred == TICKER_PERF && start_perf())
		thread.source = TICKER_PERF;
	else if (preferred != TICKER_NONE && start_timer())
		thread.source = TICKER_TIMER;
	set_busy(in_tick);
	errno = saved_errno;
	return thread.source;
}

/*
 * The handler's own time counts towards the next tick, so a callback slower than the period would starve the program.
 * After such a one, the program gets a period for itself.
 */
static void tick(const void *ucontext, uint64_t periods)
{
	uint64_t start_ns = clock_monotonic_ns(), period_ns = thread.period_ns;
	uint64_t cpu_ns = thread.owed_ns + periods * period_ns;

	if (start_ns < thread.ready_ns && thread.first_ns == period_ns) {
		thread.owed_ns = cpu_ns;
		return;
	}
	thread.owed_ns = 0;
	set_busy(true);
	/* A perf event has only one period. */
	if (thread.source == TICKER_PERF && thread.first_ns != thread.period_ns)
		switch_source(TICKER_PERF, thread.period_ns);
	thread.first_ns = thread.period_ns;
	tick_callback(ucontext, cpu_ns);
	set_busy(false);

	uint64_t end_ns = clock_monotonic_ns();

	thread.ready_ns = end_ns - start_ns > period_ns / 2 ? end_ns + period_ns : 0;
}

static enum ticker_source source_of(const siginfo_t *info)
{
	if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &tick_callback)
		return TICKER_TIMER;
	/* Urgent data on a socket comes with SI_KERNEL. */
	return info->si_code == POLL_IN ? TICKER_PERF : TICKER_NONE;
}

/* While a signal of the program's own waits behind the mask, ticks would queue up beside it. */
static void suspend(void)
{
	uint8_t source = thread.source;

	if (source == TICKER_NONE || thread.busy)
		return;
	switch_source(TICKER_NONE, thread.period_ns);
	thread.suspended = source;
}

static void resume(void)
{
	if (thread.suspended != TICKER_NONE && !thread.busy)
		switch_source(thread.suspended, thread.period_ns);
}

static void handle_signal(int number, siginfo_t *info, void *ucontext)
{
	enum ticker_source source = source_of(info);

	(void)number;
	if (source == TICKER_NONE && !ticker_signal_is_blocked(ucontext)) {
		ticker_signal_forward(info, ucontext);
		return;
	}

	int saved_errno = errno;

	if (source == TICKER_NONE) {
		suspend();
		ticker_signal_defer(info, ucontext);
	} else if (source == thread.source && !thread.busy) {
		tick(ucontext, source == TICKER_TIMER ? 1 + (uint64_t)info->si_overrun : 1);
	}
	errno = saved_errno;
	if (source != TICKER_NONE)
		ticker_signal_share(info, ucontext);
}

void ticker_install(void (*on_tick)(const void *ucontext, uint64_t cpu_ns))
{
	tick_callback = on_tick;
	ticker_signal_claim(handle_signal, resume);
}

enum ticker_source ticker_start(uint32_t rate_hz, enum ticker_source preferred)
{
	if (!rate_hz || !tick_callback)
		return switch_source(TICKER_NONE, 0);
	return switch_source(preferred, NS_PER_S / (rate_hz < RATE_HZ_MAX ? rate_hz : RATE_HZ_MAX));
}

void ticker_stop(void)
{
	switch_source(TICKER_NONE, 0);
}

void ticker_forget(void)
{
	thread.source = thread.suspended = TICKER_NONE;
	thread.owed_ns = 0;
	ticker_signal_forked();
}
