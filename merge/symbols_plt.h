/* The stubs through which a module calls other libraries. No symbol covers them. */
#pragma once

#include "merge/symbols_table.h"

struct plt;

/* `elf` and `table` must outlive the result. */
struct plt *plt_new(Elf *elf, const struct symbol_table *table);
void plt_free(struct plt *plt);

/* Returns the symbol that the stub at `address` leads to, "" for the code that binds stubs, or NULL outside the PLT. */
const char *plt_find(struct plt *plt, uint64_t address);
