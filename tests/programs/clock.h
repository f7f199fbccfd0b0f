#pragma once

#include <time.h>

static inline double clock_s(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/*
 * Uses this much CPU time, however busy the machine is, and nearly all of it in the calling function. It reads the CPU
 * clock seldom: a thread that polls it on a shared processor is switched out before the kernel's ticks.
 */
static inline __attribute__((always_inline)) void burn(double seconds)
{
	double end_s = clock_s(CLOCK_THREAD_CPUTIME_ID) + seconds;
	double left_s;

	while ((left_s = end_s - clock_s(CLOCK_THREAD_CPUTIME_ID)) > 0) {
		double until_s = clock_s(CLOCK_MONOTONIC) + left_s;

		while (clock_s(CLOCK_MONOTONIC) < until_s) {
			for (int i = 0; i < 200000; i++)
				__asm__ volatile("");
		}
	}
}
