/* Counters: a series for the whole process, which is part of a thread's header, and records for each thread. */
#pragma once

#include <stdint.h>

/* All but those of memory only grow. */
enum counter {
	COUNTER_RESIDENT_BYTES,
	COUNTER_CPU_NS,
	COUNTER_VOLUNTARY_SWITCHES,
	COUNTER_INVOLUNTARY_SWITCHES,
	COUNTER_INSTRUCTIONS,
	COUNTER_CYCLES,
	COUNTER_PEAK_BYTES,
	COUNTERS
};

#define HARDWARE_COUNTERS 2

struct reading {
	uint64_t ticks;
	uint64_t values[COUNTERS];
};

#define SERIES_READINGS 100

/* From the first reading to the latest. As it fills up, every second one is dropped. */
struct series {
	uint32_t count;        /* 0 in all threads but one */
	uint32_t has_hardware; /* this thread counts instructions and cycles */
	struct reading readings[SERIES_READINGS];
};

/*
 * The time in ticks; the resident bytes; then the thread's other counters but the peak, as their growth since its last
 * record. It leaves the log's time alone, and comes before the record of a call that it was taken in. Its value tells
 * whether it has the hardware's counters.
 */
#define RECORD_READING RECORD_FIRST_COUNTERS
#define READING_WORDS (2 + COUNTER_PEAK_BYTES)
