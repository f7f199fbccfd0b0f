/*
 * Interrupts each thread as it uses CPU time in user code, without making any of its system calls fail. Blocking
 * signals with sigprocmask() does not hold ticks off. All async-signal-safe.
 */
#pragma once

#include <stdint.h>

/* What the timer counts, in the kernel's encoding: no thread id, so the caller; of a thread (4); user time only (1). */
#define CLOCK_THREAD_USER_TIME (-8 | 4 | 1)

enum ticker_source {
	TICKER_NONE,
	TICKER_TIMER, /* POSIX CPU timer: cheap to set up, no finer than the kernel's tick */
	TICKER_PERF,
};

/*
 * Once a process. `on_tick` runs in a signal handler of the interrupted thread, with errno saved and never nested;
 * `cpu_ns` is the CPU time that the tick stands for.
 */
void ticker_install(void (*on_tick)(const void *ucontext, uint64_t cpu_ns));

/*
 * Starts the calling thread's ticks, or changes them; may be called from `on_tick`. A timer takes over where perf
 * events are refused. Returns the source in use.
 */
enum ticker_source ticker_start(uint32_t rate_hz, enum ticker_source preferred);

/* Returns the source that serves the calling thread best at this rate. Ask again at every tick. */
enum ticker_source ticker_cheapest(uint32_t rate_hz);

/* Call when the asking begins again, or the time in between would pass for ticks that were missed. */
void ticker_choose_afresh(void);

/* Stops the calling thread's ticks and frees what they held. */
void ticker_stop(void);

/* In the child of a fork: forgets the parent's ticks, which the child does not have. */
void ticker_forget(void);
