/* Source lines and inlined functions from DWARF. A compilation unit is read when an address first falls into it. */
#pragma once

#include "merge/symbols.h"

#include <glib.h>
#include <libelf.h>

struct debug_info;

/* NULL if the file has no usable DWARF. `elf` and `strings` must outlive the result. */
struct debug_info *debug_info_open(Elf *elf, GStringChunk *strings);
void debug_info_close(struct debug_info *info);

/* As symbols_resolve(), but chain[0].name is NULL where DWARF knows no function. */
size_t debug_info_resolve(struct debug_info *info, uint64_t address, struct symbol *chain, size_t max);
