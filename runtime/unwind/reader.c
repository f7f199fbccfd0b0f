#include "runtime/unwind/reader.h"

#include "runtime/unwind/memory.h"

void reader_init(struct reader *reader, uintptr_t at)
{
	reader->at = at;
	reader->window_start = 0;
	reader->failed = false;
}

uint8_t read_byte(struct reader *reader)
{
	/* An aligned window never reaches into the next page. */
	uintptr_t start = reader->at & ~(uintptr_t)(READER_WINDOW - 1);

	if (!reader->failed && (!start || start != reader->window_start)) {
		reader->failed = !memory_copy(reader->window, start, READER_WINDOW);
		reader->window_start = start;
	}
	return reader->failed ? 0 : reader->window[reader->at++ - start];
}

uint64_t read_unsigned(struct reader *reader, unsigned bytes)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < bytes; i++)
		value |= (uint64_t)read_byte(reader) << (8 * i);
	return value;
}

static int64_t extend_sign(uint64_t value, unsigned bits)
{
	return bits >= 64 ? (int64_t)value : (int64_t)(value << (64 - bits)) >> (64 - bits);
}

int64_t read_signed(struct reader *reader, unsigned bytes)
{
	return extend_sign(read_unsigned(reader, bytes), 8 * bytes);
}

static uint64_t read_leb(struct reader *reader, unsigned *bits)
{
	uint64_t value = 0;
	uint8_t byte = 0x80;

	for (*bits = 0; byte & 0x80 && *bits < 64; *bits += 7) {
		byte = read_byte(reader);
		value |= (uint64_t)(byte & 0x7f) << *bits;
	}
	return value;
}

uint64_t read_uleb(struct reader *reader)
{
	unsigned bits;

	return read_leb(reader, &bits);
}

int64_t read_sleb(struct reader *reader)
{
	unsigned bits;
	uint64_t value = read_leb(reader, &bits);

	return extend_sign(value, bits);
}

static uint64_t read_format(struct reader *reader, uint8_t format)
{
	switch (format) {
	case ENCODING_ULEB:
		return read_uleb(reader);
	case ENCODING_SLEB:
		return read_sleb(reader);
	case ENCODING_U16:
		return read_unsigned(reader, 2);
	case ENCODING_S16:
		return read_signed(reader, 2);
	case ENCODING_U32:
		return read_unsigned(reader, 4);
	case ENCODING_S32:
		return read_signed(reader, 4);
	case ENCODING_NATIVE:
	case ENCODING_U64:
	case ENCODING_S64:
		return read_unsigned(reader, 8);
	default:
		reader->failed = true;
		return 0;
	}
}

uintptr_t read_encoded(struct reader *reader, uint8_t encoding)
{
	uintptr_t here = reader->at;
	uintptr_t value = read_format(reader, encoding & ENCODING_FORMAT);

	if ((encoding & ENCODING_ORIGIN) == ENCODING_FROM_HERE)
		return here + value;
	if (encoding & ENCODING_ORIGIN)
		reader->failed = true;
	return value;
}
