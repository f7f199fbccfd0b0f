#include "view/index_marks.h"

/* More would not fit in one load from any bit on, so wider values take whole words. */
#define MOST_PACKED_BITS 56

_Static_assert(8 + MARK_COLUMNS * (LEAF_RECORDS + 2) * 8 < INDEX_PADDING, "a leaf may be overread");
_Static_assert(8 * MARK_COLUMNS + 3 * MARK_FIELDS <= 64, "the sizes take a word");

static uint8_t *pack_bits(uint8_t *at, const uint64_t *values, unsigned count, uint64_t least, unsigned bits)
{
	uint64_t word = 0;
	unsigned held = 0;
	for (unsigned i = 0; i < count && bits; i++) {
		word |= (values[i] - least) << held;
		held += bits;
		at = fixed_put(at, word, held / 8);
		word = held < 64 ? word >> (held & ~7) : 0;
		held %= 8;
	}
	return fixed_put(at, word, held > 0);
}

/* The least of the times is the leaf's begin, which its parent has. */
static uint8_t *pack_column(uint8_t *at, const uint64_t *values, unsigned count, int column, uint64_t *sizes)
{
	uint64_t least = UINT64_MAX, most = 0;
	for (unsigned i = 0; i < count; i++) {
		least = MIN(least, values[i]);
		most = MAX(most, values[i]);
	}
	uint64_t bits = most > least ? g_bit_storage(most - least) : 0;
	bits = bits > MOST_PACKED_BITS ? 64 : bits;
	*sizes |= bits << 8 * column;
	if (column && least) {
		uint64_t size = MIN(bytes_for(least), 7);
		*sizes |= size << (8 * MARK_COLUMNS + 3 * (column - 1));
		at = fixed_put(at, least, least_bytes(size));
	}
	return pack_bits(at, values, count, least, bits);
}

uint8_t *marks_pack(uint8_t *leaf, const struct mark *marks, unsigned count)
{
	uint64_t sizes = 0;
	uint8_t *at = leaf + sizeof(sizes);
	for (int column = 0; column < MARK_COLUMNS; column++) {
		uint64_t values[LEAF_RECORDS];
		for (unsigned i = 0; i < count; i++)
			values[i] = column ? marks[i].fields[column - 1] : (uint64_t)marks[i].time;
		at = pack_column(at, values, count, column, &sizes);
	}
	fixed_put(leaf, sizes, sizeof(sizes));
	return at;
}

uint64_t marks_before(struct series_cursor *cursor, int64_t time)
{
	struct mark_leaf leaf;
	if (time <= cursor->series.stored->begin)
		return 0;
	if (time > cursor->series.stored->end)
		return cursor->series.stored->count;
	cursor_seek(cursor, time);
	marks_open(&leaf, &cursor->series, &cursor->leaf);
	unsigned last = 0;
#pragma GCC unroll 4
	for (unsigned step = LEAF_RECORDS / 2; step; step /= 2)
		last += step & -((last + step < leaf.count) & (marks_time(&leaf, last + step) < time));
	return cursor->leaf.first + last + 1;
}
