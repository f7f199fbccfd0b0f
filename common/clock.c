#include "common/clock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

bool clock_counter_is_reliable(void)
{
	char name[32] = "";
	long fd = syscall(SYS_openat, AT_FDCWD, "/sys/devices/system/clocksource/clocksource0/current_clocksource",
	                  O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	syscall(SYS_read, fd, name, sizeof(name) - 1);
	syscall(SYS_close, fd);
	return !strcmp(name, "tsc\n") || !strcmp(name, "arch_sys_counter\n");
}

static uint64_t read_ns(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t clock_monotonic_ns(void)
{
	return read_ns(CLOCK_MONOTONIC);
}

/* Keeps the tightest of a few tries, as any one of them may be interrupted. */
struct clock_pair clock_read_pair(bool cycle_counter)
{
	struct clock_pair best = {0};
	uint64_t best_width = UINT64_MAX;
	for (int try = 0; try < 5; try++) {
		uint64_t before = clock_ticks(cycle_counter);
		uint64_t steady_ns = clock_monotonic_ns();
		uint64_t real_ns = read_ns(CLOCK_REALTIME);
		uint64_t width = clock_ticks(cycle_counter) - before;
		if (width < best_width) {
			best_width = width;
			best = (struct clock_pair){cycle_counter ? before + width / 2 : steady_ns, steady_ns, real_ns};
		}
	}
	return best;
}
