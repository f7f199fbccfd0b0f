/* The clock of all logs. Needs libc alone; async-signal-safe. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>

/* A reading of the logs' clock and of the system clock at the same moment. */
struct clock_pair {
	uint64_t ticks;
	uint64_t steady_ns; /* gives the rate, as the time of day may be set */
	uint64_t real_ns;
};

#define CLOCK_PAIR_FORMAT "%" PRIu64 " %" PRIu64 " %" PRIu64

/* Whether the kernel itself trusts the cycle counter, which it does only if all CPUs count alike. */
bool clock_counter_is_reliable(void);

uint64_t clock_monotonic_ns(void);

struct clock_pair clock_read_pair(bool cycle_counter);

static inline uint64_t clock_ticks(bool cycle_counter)
{
	if (__builtin_expect(!cycle_counter, 0))
		return clock_monotonic_ns();
#if defined(__x86_64__)
	return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	uint64_t ticks;
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
#endif
}
