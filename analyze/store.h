/*
 * The large tables of an analysis. A table has rows for each of its items. One worker writes an item's rows; once the
 * table is published, all tasks can read all of it. Tables are in memory while all fit in a limit, and in mapped files
 * from then on. Tasks read one another's rows from such files, and only the pages that they need.
 */
#pragma once

#include "analyze/crew.h"

struct store;
struct table;

/* A worker's part of a table. Adding rows may move those that it has. */
struct column {
	char *base;
	size_t used, granted; /* bytes */
	size_t item_start;
	size_t mapped;
	size_t written; /* bytes that come before `base`, and are only in the file */
	int fd;
	bool is_in_file; /* it is the file that `base` maps */
	struct table *table;
} __attribute__((aligned(64)));

struct table_kind {
	size_t row_bytes;
	bool is_cold; /* it is only read from start to end, so a large one is not worth any memory */
};

/* All tasks call these together. */
struct store *store_new(const struct crew *crew, uint64_t memory_bytes, const char *directory, GError **error);
void store_free(struct store *store);
struct table *table_new(struct store *store, uint32_t items, struct table_kind kind);
gboolean table_publish(struct table *table, GError **error);
void table_free(struct table *table);

/* Tells through how many items' rows the next pass goes side by side; 0 for one after another. */
void store_expect_streams(struct store *store, uint32_t streams);

/* Starts an item's rows. */
struct column *table_begin(struct table *table, unsigned worker);
void table_end(struct column *column, uint32_t item);

uint32_t table_items(const struct table *table);

/* Returns NULL if the item has none. `count` may be NULL. */
const void *table_rows(const struct table *table, uint32_t item, uint32_t *count);

/* For one thread that sweeps a published table, which could fill the memory in no time: it is done with so many rows.
 */
void table_pass(struct table *table, size_t rows);

/* If a file cannot grow, this takes memory instead, and publishing fails. */
void column_grant(struct column *column, size_t bytes);

/* Keeps only the first bytes of the item at hand. */
void column_cut(struct column *column, size_t bytes);

/* Returns zeroed room at the end. */
static inline void *column_add(struct column *column, size_t bytes)
{
	if (G_UNLIKELY(column->used + bytes > column->granted))
		column_grant(column, bytes);
	column->used += bytes;
	return column->base + column->used - bytes;
}

/* For zeroed memory that is to be added to. Reading it first would map a shared page, which all CPUs then must forget.
 */
static inline void *store_touch(void *zeros, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += 4096)
		((volatile char *)zeros)[at] = 0;
	return zeros;
}

static inline void *column_rows(const struct column *column)
{
	return column->base + column->item_start;
}

#define COLUMN_ADD(column, type, ...) (*(type *)column_add(column, sizeof(type)) = (type){__VA_ARGS__})
#define COLUMN_COUNT(column, type) (((column)->used - (column)->item_start) / sizeof(type))
