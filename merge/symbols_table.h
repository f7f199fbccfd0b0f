/* The functions in a module's ELF symbol tables. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdint.h>

struct symbol_table;

/* Either file may be NULL. Both must outlive the table. */
struct symbol_table *symbol_table_new(Elf *elf, Elf *debug_elf);
void symbol_table_free(struct symbol_table *table);

/* Those with a size, as ranges in the order of their starts. */
const GArray *symbol_table_ranges(const struct symbol_table *table);

/* Returns the most public symbol around `address`, or one without a size at `function_start`, or NULL. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address, uint64_t function_start);
