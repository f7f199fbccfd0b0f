/* Numbers in few bytes, the low ones first. A varint has seven bits a byte, and tells its own length. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

#define VARINT_MOST_BYTES 10

static inline uint8_t *varint_put(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	return at;
}

/* Reads at most VARINT_MOST_BYTES, whatever they hold. */
static inline uint64_t varint_get(const uint8_t **at)
{
	uint64_t byte = *(*at)++, value = byte & 0x7f;
	for (unsigned shift = 7; byte & 0x80 && shift < 64; shift += 7) {
		byte = *(*at)++;
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

static inline unsigned bytes_for(uint64_t value)
{
	return (71 - __builtin_clzll(value | 1)) / 8;
}

/* Writes eight bytes, of which `bytes` count. */
static inline uint8_t *fixed_put(uint8_t *at, uint64_t value, unsigned bytes)
{
	value = GUINT64_TO_LE(value);
	memcpy(at, &value, sizeof(value));
	return at + bytes;
}

/* Reads eight bytes, of which one to eight count. It has no branch to mispredict. */
static inline uint64_t fixed_get(const uint8_t *at, unsigned bytes)
{
	uint64_t value;
	memcpy(&value, at, sizeof(value));
	return GUINT64_FROM_LE(value) & UINT64_MAX >> (-8 * bytes & 63);
}

/* Keeps small negative differences short. */
static inline uint64_t zigzag(uint64_t value)
{
	return value << 1 ^ -(value >> 63);
}

static inline uint64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}
