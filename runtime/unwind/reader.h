/* Decodes DWARF data in memory that may go away, through a small window that memory_copy() fills. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define READER_WINDOW 256

/* Set `at` to seek. Once `failed`, every read gives 0. */
struct reader {
	uintptr_t at;
	uintptr_t window_start; /* 0 before the first read */
	bool failed;
	uint8_t window[READER_WINDOW];
};

/* Pointer encodings of .eh_frame: a format in the low four bits, and what it is relative to above them. */
enum {
	ENCODING_NATIVE = 0x00,
	ENCODING_ULEB = 0x01,
	ENCODING_U16 = 0x02,
	ENCODING_U32 = 0x03,
	ENCODING_U64 = 0x04,
	ENCODING_SLEB = 0x09,
	ENCODING_S16 = 0x0a,
	ENCODING_S32 = 0x0b,
	ENCODING_S64 = 0x0c,
	ENCODING_FORMAT = 0x0f,
	ENCODING_FROM_HERE = 0x10,
	ENCODING_FROM_HEADER = 0x30,
	ENCODING_ORIGIN = 0x70,
};

void reader_init(struct reader *reader, uintptr_t at);
uint8_t read_byte(struct reader *reader);
uint64_t read_unsigned(struct reader *reader, unsigned bytes);
int64_t read_signed(struct reader *reader, unsigned bytes);
uint64_t read_uleb(struct reader *reader);
int64_t read_sleb(struct reader *reader);
uintptr_t read_encoded(struct reader *reader, uint8_t encoding);
