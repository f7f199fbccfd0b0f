/* What a sample must not upset. Each scenario checks its own results for MILLISECONDS of CPU time, and prints "done".
 */
#include "clock.h"
#include "scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static bool goes_on(void)
{
	return clock_s(CLOCK_PROCESS_CPUTIME_ID) * 1000 < (double)number_argument(0);
}

static __attribute__((noinline)) void work(long count)
{
	long sum = 0;
	for (volatile long i = 1; i <= count; i++)
		sum += i;
	REQUIRE(sum == count * (count + 1) / 2);
}

static void in_threads(int count, void *(*routine)(void *), const pthread_attr_t *attributes)
{
	pthread_t threads[count];
	for (intptr_t i = 0; i < count; i++)
		REQUIRE(!pthread_create(&threads[i], attributes, routine, (void *)i));
	for (int i = 0; i < count; i++)
		REQUIRE(!pthread_join(threads[i], NULL));
}

static void *load_and_unload(void *index)
{
	while (goes_on()) {
		void *library = dlopen(arguments[1 + (intptr_t)index], RTLD_NOW);
		REQUIRE(library != NULL);
		long (*sum)(long) = dlsym(library, "plugin_sum");
		REQUIRE(sum && sum(20000) == 200010000 && !dlclose(library));
	}
	return NULL;
}

/* Takes three copies of stress_plugin. */
static void libraries(void)
{
	in_threads(3, load_and_unload, NULL);
}

static void *allocate(void *seed)
{
	unsigned char *blocks[64] = {0};
	for (uint64_t random = (uintptr_t)seed, round = 1; round % 4096 || goes_on(); round++) {
		random = random * 6364136223846793005U + 1442695040888963407U;
		unsigned slot = random >> 58;
		REQUIRE(!blocks[slot] || blocks[slot][15] == slot);
		free(blocks[slot]);
		blocks[slot] = malloc(16 + (random >> 20) % (round % 64 ? 4000 : 400000));
		REQUIRE(blocks[slot] != NULL);
		memset(blocks[slot], (int)slot, 16);
	}
	return NULL;
}

static void allocations(void)
{
	in_threads(16, allocate, NULL);
}

static void *fork_children(void *index)
{
	while (goes_on()) {
		work(200000);
		pid_t child = fork();
		if (!child) {
			work(20000);
			if (index)
				execl("/bin/sh", "sh", "-c", "exit 7", NULL);
			_exit(7);
		}
		int status;
		REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
	}
	return NULL;
}

static void forks(void)
{
	in_threads(2, fork_children, NULL);
}

static void *sleep_briefly(void *unused)
{
	while (goes_on()) {
		work(400000);
		double start_s = clock_s(CLOCK_MONOTONIC);
		REQUIRE(nanosleep(&(struct timespec){0, 50000}, NULL) == 0 && poll(NULL, 0, 1) == 0);
		REQUIRE(clock_s(CLOCK_MONOTONIC) - start_s >= 0.00105);
	}
	return unused;
}

static void sleeps(void)
{
	in_threads(4, sleep_briefly, NULL);
}

static __attribute__((noinline)) long recurse(long depth)
{
	work(depth ? 20 : 200000);
	return depth ? recurse(depth - 1) + 1 : 0;
}

static void recursion(void)
{
	while (goes_on())
		REQUIRE(recurse(100000) == 100000);
}

/* Works with only `room` bytes of the stack left. */
static __attribute__((noinline)) void work_near(const char *end, size_t room)
{
	volatile char ballast[(const char *)__builtin_frame_address(0) - end - room];
	ballast[0] = 1;
	work(10000000);
	REQUIRE(ballast[0] == 1);
}

/* Of what it asked for, it leaves less than the kernel needs for a signal. */
static void *fill_least_stack(void *unused)
{
	pthread_attr_t attributes;
	char *low;
	size_t bytes;
	REQUIRE(!pthread_getattr_np(pthread_self(), &attributes));
	REQUIRE(!pthread_attr_getstack(&attributes, (void **)&low, &bytes) && !pthread_attr_destroy(&attributes));
	work_near(low + bytes - PTHREAD_STACK_MIN, 512);
	return unused;
}

static void small_stacks(void)
{
	pthread_attr_t attributes;
	REQUIRE(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN));
	while (goes_on())
		in_threads(4, fill_least_stack, &attributes);
}

static char *own_stack;
static size_t signal_bytes;

static void measure_signal(int signal)
{
	(void)signal;
	signal_bytes -= (uintptr_t)__builtin_frame_address(0);
}

/* It leaves room for a signal with a small handler. */
static void *fill_own_stack(void *unused)
{
	work_near(own_stack, signal_bytes + 1024);
	return unused;
}

static void own_stacks(void)
{
	size_t page = getpagesize(), bytes = 4 * PTHREAD_STACK_MIN;
	signal_bytes = (uintptr_t)__builtin_frame_address(0);
	REQUIRE(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = measure_signal}, NULL) && !raise(SIGUSR1));
	char *guard = mmap(NULL, page + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(guard != MAP_FAILED && !mprotect(guard, page, PROT_NONE));
	own_stack = guard + page;
	pthread_attr_t attributes;
	REQUIRE(!pthread_attr_init(&attributes) && !pthread_attr_setstack(&attributes, own_stack, bytes));
	while (goes_on())
		in_threads(1, fill_own_stack, &attributes);
}

static volatile sig_atomic_t profiled;
static int profile_fd;

static void on_profiling_signal(int signal, siginfo_t *info, void *context)
{
	REQUIRE(signal == SIGPROF && info->si_code == SI_KERNEL && context);
	work(50000);
	REQUIRE(write(profile_fd, "x", 1) == 1);
	profiled++;
}

/* The handler writes to a file, and often interrupts writes to another. */
static void own_profiler(void)
{
	struct sigaction action = {.sa_sigaction = on_profiling_signal, .sa_flags = SA_SIGINFO | SA_RESTART}, seen;
	FILE *output = fopen("output", "w");
	profile_fd = open("profile", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	REQUIRE(output && !sigaction(SIGPROF, &action, NULL));
	REQUIRE(!setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL));
	while (goes_on() || profiled < 10) {
		work(50000);
		for (int i = 0; i < 200; i++)
			REQUIRE(fprintf(output, "%d", i % 10) == 1);
	}
	REQUIRE(!setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL) && !fclose(output));
	REQUIRE(!sigaction(SIGPROF, NULL, &seen) && seen.sa_sigaction == on_profiling_signal);
	REQUIRE(lseek(profile_fd, 0, SEEK_END) == profiled);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {{"libraries", libraries},   {"allocations", allocations},
	                                            {"forks", forks},           {"sleeps", sleeps},
	                                            {"recursion", recursion},   {"small_stacks", small_stacks},
	                                            {"own_stacks", own_stacks}, {"own_profiler", own_profiler}};

	(void)argc;
	scenario_find(argv, scenarios, LENGTH(scenarios))->run();
	puts("done");
	return 0;
}
