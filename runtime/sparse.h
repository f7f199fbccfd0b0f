/*
 * Memory of which only a few pages are touched. Where the kernel gives huge pages unasked, as Debian's and Red Hat's
 * do, each touch could cost the job 2 MiB. Async-signal-safe; errno may change.
 */
#pragma once

#include <stddef.h>

/* Returns zeroed pages, or NULL. */
void *sparse_map(size_t bytes);

void sparse_unmap(void *memory, size_t bytes);

/* Treats the library's static tables likewise. */
void sparse_mark_statics(void);
