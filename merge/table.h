/* A thread's header and call tree, checked so that the rest of the merge can trust them. */
#pragma once

#include "common/log_format.h"

#include <glib.h>
#include <stdbool.h>

struct table {
	struct thread_header header;
	struct node nodes[];
};

static inline size_t table_bytes(const struct table *table)
{
	return sizeof(*table) + table->header.node_count * sizeof(struct node);
}

/*
 * `bytes` is what the allocation holds. Cuts the tree before its first invalid node and counts that in `lost_nodes`.
 * Returns false if it is no table at all.
 */
bool table_check(struct table *table, size_t bytes);

/* The last time that the thread is known to have existed. */
uint64_t table_last_ticks(const struct table *table);

/* `process_end_ticks` is not below any table_last_ticks() of the process. */
uint64_t table_end_ticks(const struct table *table, uint64_t process_end_ticks);

/* Ends the regions that are still open. A call that never returned counts as one call, up to the end. */
void table_close(struct table *table, uint64_t process_end_ticks);

uint64_t table_mpi_ticks(const struct table *table);
