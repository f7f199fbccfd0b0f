/*
 * What instrumented code calls, by way of the stubs that `strail cc` links into it (linked/stubs.c). Built programs
 * hold these names and the mark, so they must not change.
 */
#pragma once

#include <stdint.h>

/* The eight bytes before each stub. */
#define STUB_MARK 0x01006c6961727473

/* From gcc, before a function's prologue and after its epilogue. They keep all registers that can be live there. */
void strail_hook_entry(void);
void strail_hook_return(void);

/* From -finstrument-functions and its variants. */
void strail_hook_enter(void *function, void *return_address);
void strail_hook_exit(void *function, void *return_address);

/* An exception has been caught in the frame at `sp`. */
void strail_hook_catch(uintptr_t sp);

void strail_hook_longjmp(const void *buffer);
