#include "runtime/sample/ticker.h"

#include "tests/programs/clock.h"
#include "tests/programs/refuse_perf.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

#define MS 1000000L
#define PATIENCE_NS (5000 * MS)

static __thread volatile uint64_t ticks, ticked_ns;
static __thread volatile enum ticker_source switched_to;
static void (*volatile during_tick)(void);
static volatile int own_signals, own_code;
static enum ticker_source source;

static void on_tick(const void *ucontext, uint64_t cpu_ns)
{
	(void)ucontext;
	ticks++;
	ticked_ns += cpu_ns;
	errno = ENOTTY;
	if (during_tick)
		during_tick();
}

static void count_signal(int number)
{
	(void)number;
	own_signals++;
}

static void note_signal(int number, siginfo_t *info, void *ucontext)
{
	(void)ucontext;
	own_code = info->si_code;
	count_signal(number);
}

/* On a shared processor, a thread that keeps reading the exact clock is switched out before the kernel's ticks. */
static int64_t thread_cpu_ns(void)
{
	return (int64_t)(clock_s(source == TICKER_TIMER ? CLOCK_THREAD_USER_TIME : CLOCK_THREAD_CPUTIME_ID) * 1e9);
}

static void spin(int rounds)
{
	for (volatile int i = 0; i < rounds; i++)
		;
}

static void compute(int64_t duration_ns)
{
	for (int64_t end = thread_cpu_ns() + duration_ns; thread_cpu_ns() < end;)
		spin(100000);
}

static bool ticks_arrive(void)
{
	uint64_t wanted = ticks + 3;

	for (int64_t end = thread_cpu_ns() + PATIENCE_NS; ticks < wanted && thread_cpu_ns() < end;)
		spin(100000);
	return ticks >= wanted;
}

static void start(uint32_t rate_hz)
{
	enum ticker_source started = ticker_start(rate_hz, source);

	if (source == TICKER_PERF && started == TICKER_TIMER)
		skip();
	assert_int_equal(started, source);
}

static bool is_blocked(int number)
{
	sigset_t mask;

	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	return sigismember(&mask, number);
}

static sigset_t only(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	return set;
}

static sigset_t block_all(void)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	return all;
}

static int reset(void **state)
{
	sigset_t none;

	(void)state;
	ticker_stop();
	signal(SIGURG, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	during_tick = NULL;
	ticks = ticked_ns = own_signals = 0;
	return 0;
}

static int status_of_child(bool (*body)(void))
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		ticker_forget();
		_exit(!body());
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	return status;
}

/* 2 kHz is more than the kernel's tick, so the timer has to count its overruns. */
static void ticks_add_up_to_the_cpu_time(void **state)
{
	(void)state;
	start(2000);
	compute(100 * MS);
	assert_in_range(ticked_ns, 50 * MS, 200 * MS);
}

static void system_time_is_not_counted(void **state)
{
	static char buffer[1 << 20];
	int zero = open("/dev/zero", O_RDONLY);

	(void)state;
	start(2000);
	for (double end_s = clock_s(CLOCK_THREAD_CPUTIME_ID) + 0.1; clock_s(CLOCK_THREAD_CPUTIME_ID) < end_s;)
		syscall(SYS_read, zero, buffer, sizeof(buffer));
	close(zero);
	assert_in_range(ticked_ns, 0, 40 * MS);
}

static void ticks_keep_errno_and_end_when_stopped(void **state)
{
	(void)state;
	start(1000);
	errno = EDOM;
	assert_true(ticks_arrive());
	assert_int_equal(errno, EDOM);
	ticker_stop();
	ticks = 0;
	compute(20 * MS);
	assert_int_equal(ticks, 0);
}

static void no_descriptor_stays_open(void **state)
{
	int first_free = dup(0);

	(void)state;
	close(first_free);
	start(1000);
	assert_int_equal(fcntl(first_free, F_GETFD), -1);
	assert_true(ticks_arrive());
}

static void switch_to_source(void)
{
	during_tick = NULL;
	switched_to = ticker_start(2000, source);
}

static void a_tick_can_change_the_source(void **state)
{
	(void)state;
	start(1000);
	during_tick = switch_to_source;
	ticker_start(100, TICKER_TIMER);
	assert_true(ticks_arrive());
	assert_int_equal(switched_to, source);
}

static void dawdle(void)
{
	compute(5 * MS);
}

static void a_slow_callback_does_not_starve_the_program(void **state)
{
	(void)state;
	during_tick = dawdle;
	start(10000);
	assert_true(ticks_arrive());
}

static bool wait_is_interrupted(int kind, int epoll, sem_t *semaphore)
{
	static const struct timespec brief = {0, 1000};
	struct timespec deadline;
	struct epoll_event event;
	sigset_t set;

	errno = 0;
	sigemptyset(&set);
	clock_gettime(CLOCK_REALTIME, &deadline);
	switch (kind) {
	case 0:
		return poll(NULL, 0, 0) != 0;
	case 1:
		return nanosleep(&brief, NULL) != 0;
	case 2:
		return select(0, NULL, NULL, NULL, &(struct timeval){0, 1}) != 0;
	case 3:
		return epoll_wait(epoll, &event, 1, ticks % 64 == 0) != 0;
	case 4:
		return sem_timedwait(semaphore, &deadline) == 0 || errno != ETIMEDOUT;
	case 5:
		return ppoll(NULL, 0, &brief, &set) != 0;
	default:
		sigfillset(&set);
		return sigtimedwait(&set, NULL, &brief) >= 0 || errno != EAGAIN;
	}
}

static void no_wait_is_interrupted(void **state)
{
	int epoll = epoll_create1(0), interrupted = 0;
	unsigned seed = 1;
	sem_t semaphore;

	(void)state;
	sem_init(&semaphore, 0, 0);
	prctl(PR_SET_TIMERSLACK, 1L);
	block_all();
	start(20000);
	for (int i = 0; i < 7000 || (ticks < 10 && i < 700000); i++) {
		spin(rand_r(&seed) % 10000);
		interrupted += wait_is_interrupted(i % 7, epoll, &semaphore);
	}
	close(epoll);
	assert_int_equal(interrupted, 0);
	assert_true(ticks >= 10);
}

static void *tick_while_blocked(void *passed)
{
	*(bool *)passed = ticker_start(1000, source) == source && ticks_arrive() && is_blocked(SIGURG);
	ticker_stop();
	return NULL;
}

static void a_thread_born_with_all_signals_blocked_ticks_and_sees_them_blocked(void **state)
{
	uint64_t raw = (uint64_t)1 << (SIGURG - 1);
	bool passed[2];
	pthread_t thread;

	(void)state;
	start(1000);
	block_all();
	pthread_create(&thread, NULL, tick_while_blocked, &passed[0]);
	pthread_join(thread, NULL);
	reset(NULL);
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &raw, NULL, sizeof(raw));
	pthread_create(&thread, NULL, tick_while_blocked, &passed[1]);
	pthread_join(thread, NULL);
	assert_true(passed[0]);
	assert_true(passed[1]);
}

static void masks_read_back_as_they_were_set(void **state)
{
	sigset_t urgent = only(SIGURG), all;
	sigjmp_buf unblocked;

	(void)state;
	start(1000);
	if (!sigsetjmp(unblocked, 1)) {
		sigprocmask(SIG_BLOCK, &urgent, NULL);
		for (int number = 1; number < 32; number++)
			assert_int_equal(is_blocked(number), number == SIGURG);
		all = block_all();
		sigprocmask(SIG_UNBLOCK, &urgent, NULL);
		for (int number = 1; number < 32; number++)
			assert_int_equal(is_blocked(number),
			                 number != SIGURG && number != SIGKILL && number != SIGSTOP);
		block_all();
		siglongjmp(unblocked, 1);
	}
	assert_false(is_blocked(SIGURG));
	assert_int_equal(pthread_sigmask(-1, &all, NULL), EINVAL);
}

static void the_programs_handler_gets_its_own_signals_and_no_ticks(void **state)
{
	struct sigaction action = {.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO | SA_RESETHAND}, seen;

	(void)state;
	start(1000);
	sigaction(SIGURG, &action, &seen);
	assert_ptr_equal(seen.sa_handler, SIG_DFL);
	sigaction(SIGURG, NULL, &seen);
	assert_ptr_equal(seen.sa_sigaction, note_signal);
	assert_true(ticks_arrive());
	assert_int_equal(own_signals, 0);
	raise(SIGURG);
	raise(SIGURG);
	assert_int_equal(own_signals, 1);
	assert_int_equal(own_code, SI_TKILL);
	assert_ptr_equal(signal(SIGURG, SIG_IGN), SIG_DFL);
	assert_true(ticks_arrive());
}

/* Every program and library with Go in it exports this. */
__attribute__((visibility("default"))) char go_mark __asm__("_cgo_topofstack");

static void a_signal_for_go_is_not_lost_behind_a_tick(void **state)
{
	struct sigaction action = {.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
	uint64_t raw = (uint64_t)1 << (SIGURG - 1);
	sigset_t pending;

	(void)state;
	start(1000);
	sigfillset(&action.sa_mask);
	sigaction(SIGURG, &action, NULL);
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &raw, NULL, sizeof(raw));
	while (!sigpending(&pending) && !sigismember(&pending, SIGURG))
		spin(100000);
	own_signals = 0;
	raise(SIGURG);
	syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &raw, NULL, sizeof(raw));
	assert_true(own_signals > 0);
	assert_true(ticks_arrive());
}

static int loader_questions;

int dladdr1(const void *address, Dl_info *info, void **extra_info, int flags)
{
	loader_questions++;
	return ((typeof(&dladdr1))dlsym(RTLD_NEXT, "dladdr1"))(address, info, extra_info, flags);
}

static void ignore_signal(int number, siginfo_t *info, void *ucontext)
{
	(void)number, (void)info, (void)ucontext;
}

/* Go takes its handler away and puts it back, in that handler. */
static void the_loader_is_asked_once_about_a_handler(void **state)
{
	struct sigaction action = {.sa_sigaction = ignore_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};

	(void)state;
	start(1000);
	sigfillset(&action.sa_mask);
	sigaction(SIGURG, &action, NULL);
	assert_true(loader_questions > 0);

	int before = loader_questions;

	signal(SIGURG, SIG_DFL);
	sigaction(SIGURG, &action, NULL);
	assert_int_equal(loader_questions, before);
}

static void a_blocked_signal_of_the_program_waits(void **state)
{
	sigset_t urgent = only(SIGURG), pending;

	(void)state;
	start(1000);
	signal(SIGURG, count_signal);
	sigprocmask(SIG_BLOCK, &urgent, NULL);
	kill(getpid(), SIGURG);
	compute(20 * MS);
	sigpending(&pending);
	assert_true(sigismember(&pending, SIGURG));
	assert_int_equal(own_signals, 0);
	sigprocmask(SIG_UNBLOCK, &urgent, NULL);
	assert_int_equal(own_signals, 1);
	assert_true(ticks_arrive());
}

static void sigwait_and_sigsuspend_get_the_programs_signal_once(void **state)
{
	sigset_t all = block_all();

	(void)state;
	start(1000);
	signal(SIGURG, count_signal);
	raise(SIGURG);
	compute(20 * MS);
	assert_int_equal(sigtimedwait(&all, NULL, &(struct timespec){0}), SIGURG);
	assert_int_equal(sigtimedwait(&all, NULL, &(struct timespec){0}), -1);
	raise(SIGURG);
	sigdelset(&all, SIGURG);
	sigsuspend(&all);
	assert_int_equal(own_signals, 1);
	assert_true(is_blocked(SIGURG));
}

static void the_programs_sigprof_is_untouched(void **state)
{
	struct itimerval every_ms = {{0, 1000}, {0, 1000}};

	(void)state;
	start(1000);
	signal(SIGPROF, count_signal);
	setitimer(ITIMER_PROF, &every_ms, NULL);
	assert_true(ticks_arrive());
	for (double end_s = clock_s(CLOCK_THREAD_USER_TIME) + PATIENCE_NS * 1e-9;
	     own_signals < 3 && clock_s(CLOCK_THREAD_USER_TIME) < end_s;)
		spin(100000);
	setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
	assert_true(own_signals >= 3);
}

static bool is_silent_until_started(void)
{
	ticks = 0;
	compute(20 * MS);
	return ticks == 0 && ticker_start(1000, source) == source && ticks_arrive();
}

static void a_forked_child_ticks_only_once_started(void **state)
{
	(void)state;
	start(10000);
	assert_int_equal(status_of_child(is_silent_until_started), 0);
	assert_true(ticks_arrive());
}

static bool exec_busy_shell(void)
{
	ticker_start(10000, source);
	execl("/bin/sh", "sh", "-c", "trap 'exit 1' URG; i=0; while [ $i -lt 10000 ]; do i=$((i + 1)); done", NULL);
	return false;
}

static void ticks_end_at_exec(void **state)
{
	(void)state;
	assert_int_equal(status_of_child(exec_busy_shell), 0);
}

static bool falls_back_under_seccomp(void)
{
	return refuse_perf(EACCES) && ticker_start(1000, TICKER_PERF) == TICKER_TIMER && ticks_arrive();
}

static bool falls_back_without_descriptors(void)
{
	return !setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) && ticker_start(1000, TICKER_PERF) == TICKER_TIMER &&
	       ticks_arrive();
}

static void a_timer_takes_over_where_perf_is_refused(void **state)
{
	(void)state;
	assert_int_equal(status_of_child(falls_back_under_seccomp), 0);
	assert_int_equal(status_of_child(falls_back_without_descriptors), 0);
}

#define TEST(name) cmocka_unit_test_teardown(name, reset)

int main(void)
{
	const struct CMUnitTest each_source[] = {
	        TEST(ticks_add_up_to_the_cpu_time),
	        TEST(system_time_is_not_counted),
	        TEST(ticks_keep_errno_and_end_when_stopped),
	        TEST(no_descriptor_stays_open),
	        TEST(a_tick_can_change_the_source),
	        TEST(a_slow_callback_does_not_starve_the_program),
	        TEST(no_wait_is_interrupted),
	        TEST(a_thread_born_with_all_signals_blocked_ticks_and_sees_them_blocked),
	        TEST(masks_read_back_as_they_were_set),
	        TEST(the_programs_handler_gets_its_own_signals_and_no_ticks),
	        TEST(a_signal_for_go_is_not_lost_behind_a_tick),
	        TEST(the_loader_is_asked_once_about_a_handler),
	        TEST(a_blocked_signal_of_the_program_waits),
	        TEST(sigwait_and_sigsuspend_get_the_programs_signal_once),
	        TEST(the_programs_sigprof_is_untouched),
	        TEST(a_forked_child_ticks_only_once_started),
	        TEST(ticks_end_at_exec),
	};
	const struct CMUnitTest fallback[] = {TEST(a_timer_takes_over_where_perf_is_refused)};

	ticker_install(on_tick);
	source = TICKER_PERF;

	int failures = cmocka_run_group_tests_name("perf", each_source, NULL, NULL);

	source = TICKER_TIMER;
	failures += cmocka_run_group_tests_name("timer", each_source, NULL, NULL);
	return failures + cmocka_run_group_tests(fallback, NULL, NULL);
}
