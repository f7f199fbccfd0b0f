/* Walks the calling thread's stack by the unwind tables. Async-signal-safe, never waits for a lock, never faults. */
#pragma once

#include "runtime/unwind/modules.h"

#include <stdbool.h>

struct frame {
	uintptr_t pc;                /* inside the instruction: a return address minus one, or where a signal landed */
	uintptr_t sp;                /* the frame's stack pointer at that instruction */
	uintptr_t function;          /* start of the function by the unwind tables, or 0 */
	const uintptr_t *pc_slot;    /* the stack word that holds the return address, or NULL */
	const struct module *module; /* NULL for generated code */
};

/*
 * Fills `frames`, innermost first, from a signal handler's `ucontext` or, with NULL, from the caller. Stops before the
 * first frame whose sp is above `sp_limit`. *complete tells whether it got there or to the thread's first frame.
 * Returns the number of frames. Not re-entrant within a thread.
 */
uint32_t unwind(const void *ucontext, uintptr_t sp_limit, struct frame *frames, uint32_t max, bool *complete);
