/* The instrumented program's machine code. Async-signal-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The start of the function around `pc` by the unwind tables, else `pc`. */
uintptr_t code_function_start(uintptr_t pc);

/* Whether an entry hook's `address` stands for the function at `start`. gcc's is a few instructions in. */
static inline bool code_is_entry(uintptr_t address, uintptr_t start)
{
	return address - start < 16;
}

/* The start of the function that an entry hook's `address` stands for. */
uintptr_t code_entry_start(uintptr_t address);

/* Switches off, for good, the call to a stub that returns to `pc`. False where that cannot be done. */
bool code_silence_call(uintptr_t pc);
