/* Which of the process's instrumented functions are recorded. Async-signal-safe; all take NULL for an entry. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct census_entry;

/* Returns the entry of the function at `start`, which a new one gets from the filter. NULL if there is no room. */
struct census_entry *census_find(uintptr_t start);

/* The same, but adds none. */
struct census_entry *census_find_known(uintptr_t start);

/* Whether the function is filtered or has been dropped. */
bool census_leaves_out(const struct census_entry *entry);

/* The calls on one path have doubled to `calls`, and took `ticks` in all. Returns whether it is left out now. */
bool census_review(struct census_entry *entry, uint64_t calls, uint64_t ticks);

/* A call found no room in the tree. A function with many such is dropped like a tiny one. */
void census_count_unrecordable(struct census_entry *entry);
