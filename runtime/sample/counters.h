/* Reads counters in the modes that sample. Async-signal-safe; the caller keeps errno and holds the thread's ticks. */
#pragma once

#include "runtime/thread.h"

/* For a thread that has just got its recorder. The first one gives the series its home and its first reading. */
void counters_start_thread(struct thread *thread);

/* Takes the readings that are due. */
void counters_tick(struct thread *thread, const void *ucontext);

/* Takes the thread's last reading and, if `ends_process`, the process's. `thread` may be NULL. */
void counters_end(struct thread *thread, bool ends_process);

/* In the child of a fork. */
void counters_forget(void);
