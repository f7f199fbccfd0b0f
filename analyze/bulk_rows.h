/* Rows of numbers as SQLite stores them: each is a record after its length, which takes one byte. */
#pragma once

#include <glib.h>
#include <math.h>
#include <stdint.h>

#define BULK_MOST_COLUMNS 8
/* The length, the header and the columns; and numbers are stored as whole words. */
#define BULK_MOST_ROW_BYTES (2 + BULK_MOST_COLUMNS * 9 + 8)
#define BULK_REAL_TYPE 7

/* Rows on their way to a table. All zero is none; g_free() the bytes. */
struct bulk_rows {
	uint8_t *bytes;
	size_t used, room;
};

static inline uint8_t *bulk_put_integer(uint8_t *at, uint64_t value, unsigned bytes)
{
	uint64_t word = GUINT64_TO_BE(value << (64 - 8 * bytes));
	memcpy(at, &word, sizeof(word));
	return at + bytes;
}

static inline uint8_t *bulk_put_integer_column(uint8_t *type, uint8_t *at, int64_t value)
{
	static const uint8_t types[] = {1, 2, 3, 4, 5, 5, 6, 6}, widths[] = {1, 2, 3, 4, 6, 6, 8, 8};
	unsigned size = (63 - __builtin_clrsbll(value)) / 8;
	*type = types[size];
	return bulk_put_integer(at, value, widths[size]);
}

/* SQLite too stores a whole number as an integer, in a REAL column as in a NUMERIC one. */
static inline uint8_t *bulk_put_real_column(uint8_t *type, uint8_t *at, double value)
{
	if (fabs(value) < 0x1p63 && (double)(int64_t)value == value)
		return bulk_put_integer_column(type, at, (int64_t)value);
	uint64_t bits;
	memcpy(&bits, &value, sizeof(bits));
	*type = BULK_REAL_TYPE;
	return bulk_put_integer(at, bits, sizeof(bits));
}

/* A row has its integers and then its reals, with those of a primary key first and in the key's order. */
static inline void bulk_add(struct bulk_rows *rows, const int64_t *integers, unsigned integer_count,
                            const double *reals, unsigned real_count)
{
	if (G_UNLIKELY(rows->used + BULK_MOST_ROW_BYTES > rows->room)) {
		rows->room = 2 * rows->room + BULK_MOST_ROW_BYTES;
		rows->bytes = g_realloc(rows->bytes, rows->room);
	}
	unsigned header_bytes = 1 + integer_count + real_count;
	uint8_t *row = rows->bytes + rows->used, *record = row + 1, *type = record + 1, *at = record + header_bytes;
#pragma GCC unroll 8
	for (unsigned i = 0; i < integer_count; i++)
		at = bulk_put_integer_column(type++, at, integers[i]);
	for (unsigned i = 0; i < real_count; i++)
		at = bulk_put_real_column(type++, at, reals[i]);
	*record = header_bytes;
	*row = at - record;
	rows->used += at - row;
}
