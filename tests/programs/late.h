/* Lateness that lasts as long on a busy machine as on an idle one. */
#pragma once

#include <time.h>

#define PLANT __attribute__((noinline)) static

/*
 * One unit of lateness is 0.3 s. A host that throttles its virtual machine stops one CPU for 0.1 s at a time, which
 * must not undo a wait or double it.
 */
static inline void sleep_units(double units)
{
	long ns = (long)(units * 3e8);
	struct timespec left = {ns / 1000000000, ns % 1000000000};
	while (nanosleep(&left, &left))
		;
}
