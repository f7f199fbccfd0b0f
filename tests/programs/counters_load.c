/* Uses known amounts of memory, CPU time and sleeps. */
#include "clock.h"
#include "scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MIB (1L << 20)

/*
 * Takes the place of libc's, also for strail, to play a machine with hardware counters or without. Page faults stand
 * in for instructions, and nanoseconds of CPU time for cycles.
 */
long syscall(long sysno, ...)
{
	static long (*next)(long, ...);
	long words[6];
	va_list list;
	va_start(list, sysno);
	for (int i = 0; i < LENGTH(words); i++)
		words[i] = va_arg(list, long);
	va_end(list);
	struct perf_event_attr *event = (void *)words[0];
	if (sysno == SYS_perf_event_open && event->type == PERF_TYPE_HARDWARE) {
		if (!getenv("PLAY_HARDWARE")) {
			errno = ENOENT;
			return -1;
		}
		event->type = PERF_TYPE_SOFTWARE;
		event->config = event->config == PERF_COUNT_HW_INSTRUCTIONS ? PERF_COUNT_SW_PAGE_FAULTS
		                                                            : PERF_COUNT_SW_TASK_CLOCK;
	}
	if (!next)
		next = dlsym(RTLD_NEXT, "syscall");
	return next(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}

static char *touch_pages(long bytes)
{
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(memory != MAP_FAILED);
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	for (long at = 0; at < bytes; at += getpagesize())
		memory[at] = 1;
	return memory;
}

/* Holds 64 MiB for a while, and 128 MiB for a moment. Sleeps 100 times. Prints its CPU time. */
static void phases(void)
{
	burn(0.15);
	char *memory = touch_pages(64 * MIB);
	burn(0.25);
	munmap(touch_pages(64 * MIB), 64 * MIB);
	munmap(memory, 64 * MIB);
	for (int i = 0; i < 100; i++)
		usleep(1000);
	burn(0.15);
	printf("%f\n", clock_s(CLOCK_PROCESS_CPUTIME_ID));
}

static void killed(void)
{
	touch_pages(64 * MIB);
	burn(0.3);
	raise(SIGKILL);
}

static void *fault_pages(void *unused)
{
	burn(0.05);
	touch_pages(5000L * getpagesize());
	burn(0.25);
	return unused;
}

/* Two threads have 5000 page faults each. Meanwhile the program closes every descriptor, and then takes them all. */
static void descriptors(void)
{
	pthread_t thread;
	REQUIRE(!pthread_create(&thread, NULL, fault_pages, NULL) && !pthread_join(thread, NULL));
	burn(0.05);
	closefrom(3);
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256}));
	for (int fd = 3; fd < 256; fd++)
		REQUIRE(open("/dev/null", O_RDONLY) == fd);
	fault_pages(NULL);
	for (int fd = 3; fd < 256; fd++)
		REQUIRE(!close(fd));
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"phases", phases}, {"killed", killed}, {"descriptors", descriptors}};

	(void)argc;
	scenario_find(argv, scenarios, LENGTH(scenarios))->run();
	return 0;
}
