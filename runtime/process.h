/* Whether and how this process records. */
#pragma once

#include "common/clock.h"
#include "runtime/compiler.h"
#include "runtime/origin.h"

enum process_state {
	PROCESS_OFF,     /* not launched by strail, or unable to record */
	PROCESS_DORMANT, /* has no file yet */
	PROCESS_STARTING,
	PROCESS_RECORDING,
};

struct process {
	_Atomic enum process_state state;
	_Atomic uint32_t gate;
	bool cycle_counter;
	bool traces;
	bool is_quiet;
	bool samples;
	bool records_regions; /* and file I/O: all modes but mpi */
	bool records_mpi;
	uint32_t earning_cpu_ms; /* the CPU time that makes it worth a run */
	uint32_t sample_rate_hz;
	uint64_t max_trace_bytes;
	uint64_t ticks_per_us;
	_Atomic uint64_t window_edge_ticks;  /* when window_update() is due */
	_Atomic uint64_t threads_created;    /* of those in the trace */
	const struct module *openmp_runtime; /* if it reports through OMPT */
	const char *filter;                  /* the settings from its value on */
};

extern struct process process __attribute__((visibility("hidden")));

INLINE uint64_t now_ticks(void)
{
	return clock_ticks(process.cycle_counter);
}

/* The constructors of the program's libraries run before ours, so whatever they may call does this first. */
void process_load(void);

/* The process has shown that it is worth a run. Returns whether it records. Async-signal-safe. */
bool process_earn_run(void);

/* Before an exec, and with false after one that failed. Async-signal-safe, and safe after vfork(). */
void process_note_exec(bool is_ending);
