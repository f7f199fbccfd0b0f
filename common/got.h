/* Rewrites the slots in which a loaded ELF object has the addresses of other objects' symbols. Needs libc alone. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#define GOT_EXECUTABLE UINTPTR_MAX

/* Returns true to have the symbol's slot set to `*replacement`, which is NULL at first. */
typedef bool got_chooser(const ElfW(Sym) * symbol, const char *name, const void *context, void **replacement);

/* For the object with this load bias, or GOT_EXECUTABLE. Returns whether a slot was changed. */
bool got_rewrite(uintptr_t bias, got_chooser *choose, const void *context);
