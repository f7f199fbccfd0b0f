/* Prints the ns that a call of an instrumented function takes, and of the same function left alone. */
#include "clock.h"

#include <stdio.h>
#include <stdlib.h>

#define UNINSTRUMENTED __attribute__((noinline, no_instrument_function))
#define BLOCKS 10

static __attribute__((noinline)) long measured(long value)
{
	__asm__ volatile("" : "+r"(value));
	return value + 1;
}

static UNINSTRUMENTED long plain(long value)
{
	__asm__ volatile("" : "+r"(value));
	return value + 1;
}

static inline __attribute__((always_inline)) double time_calls(long (*function)(long), long calls)
{
	double start_s = clock_s(CLOCK_MONOTONIC);
	for (long done = 0; done < calls;)
		done = function(done);
	return (clock_s(CLOCK_MONOTONIC) - start_s) * 1e9 / (double)calls;
}

int main(int argc, char **argv)
{
	long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1000000;
	double measured_ns = 0, plain_ns = 0;
	/* The first block is for warming up, and for being dropped. */
	time_calls(measured, calls);
	for (int block = 0; block < BLOCKS; block++) {
		measured_ns += time_calls(measured, calls) / BLOCKS;
		plain_ns += time_calls(plain, calls) / BLOCKS;
	}
	printf("{\"calls\": %ld, \"measured_ns\": %.3f, \"plain_ns\": %.3f}\n", calls * (BLOCKS + 1), measured_ns,
	       plain_ns);
	return 0;
}
