#include "view/query_json.h"

#include "view/index_varint.h"

#include <float.h>
#include <jansson.h>
#include <math.h>

static void put_key(GString *out, const char *key)
{
	char last = out->len ? out->str[out->len - 1] : '[';
	if (last != '[' && last != '{')
		g_string_append_c(out, ',');
	if (!key)
		return;
	g_string_append_c(out, '"');
	g_string_append(out, key);
	g_string_append(out, "\":");
}

static void put_word(GString *out, const char *key, const char *word)
{
	put_key(out, key);
	g_string_append(out, word);
}

void put_open(GString *out, const char *key, char bracket)
{
	put_key(out, key);
	g_string_append_c(out, bracket);
}

void put_close(GString *out, char bracket)
{
	g_string_append_c(out, bracket);
}

void put_null(GString *out, const char *key)
{
	put_word(out, key, "null");
}

void put_boolean(GString *out, const char *key, bool value)
{
	put_word(out, key, value ? "true" : "false");
}

/* With its sign or point, its comma, and what fixed_put() overwrites. */
#define NUMBER_ROOM 32
#define EIGHT_DIGITS 100000000
#define ZEROS 0x3030303030303030ULL

/* A byte for each digit, the first in the lowest. Each multiplication divides several parts of the word at once. */
static inline uint64_t spread_digits(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t hundreds = fours * 10486 >> 20 & 0x7f0000007f, twos = hundreds | (fours - 100 * hundreds) << 16;
	uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
	return tens | (twos - 10 * tens) << 8;
}

static inline uint8_t *format_short(uint8_t *at, uint32_t value)
{
	uint64_t digits = spread_digits(value);
	unsigned zeros = __builtin_ctzll(digits | 1ULL << 56) / 8;
	return fixed_put(at, (digits | ZEROS) >> 8 * zeros, 8 - zeros);
}

static uint8_t *format_digits(uint8_t *at, uint64_t value)
{
	if (value < EIGHT_DIGITS)
		return format_short(at, value);
	uint64_t high = value / EIGHT_DIGITS;
	at = high < EIGHT_DIGITS ? format_short(at, high) : format_digits(at, high);
	return fixed_put(at, spread_digits(value % EIGHT_DIGITS) | ZEROS, 8);
}

static inline uint8_t *format_integer(uint8_t *at, int64_t value)
{
	*at = '-';
	return format_digits(at + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Numbers are written in place, from here on, and end_numbers() takes them in. */
static uint8_t *begin_numbers(GString *out, const char *key, size_t count)
{
	put_key(out, key);
	size_t length = out->len;
	if (out->allocated_len <= length + count * NUMBER_ROOM)
		g_string_set_size(out, length + count * NUMBER_ROOM);
	return (uint8_t *)out->str + length;
}

static void end_numbers(GString *out, const uint8_t *end)
{
	out->len = end - (uint8_t *)out->str;
	out->str[out->len] = '\0';
}

void put_integer(GString *out, const char *key, int64_t value)
{
	end_numbers(out, format_integer(begin_numbers(out, key, 1), value));
}

void put_integers(GString *out, const int64_t *values, size_t count)
{
	uint8_t *at = begin_numbers(out, NULL, count);
	for (size_t i = 0; i < count; i++) {
		at = format_integer(at, values[i]);
		*at++ = ',';
	}
	end_numbers(out, at - 1);
}

/* Takes 0.001 to 1e15, and up to 15 digits. printf() takes twenty times as long. */
static void put_decimal(GString *out, const char *key, double value, int digits)
{
	uint64_t unit = 1, whole = (uint64_t)value;
	double enough = 1;
	while (--digits)
		enough *= 10;
	while (value * (double)unit < enough)
		unit *= 10;
	uint64_t fraction = (uint64_t)((value - (double)whole) * (double)unit + 0.5);
	uint8_t *point = format_digits(begin_numbers(out, key, 1), whole + (fraction == unit));
	uint8_t *end = format_digits(point, unit + (fraction == unit ? 0 : fraction));
	while (end[-1] == '0')
		end--;
	*point = '.';
	end_numbers(out, end == point + 1 ? point : end);
}

void put_real(GString *out, const char *key, double value, int digits)
{
	if (fabs(value) < 1e15 && value == floor(value))
		return put_integer(out, key, (int64_t)value);
	if (value >= 1e-3 && value < 1e15 && digits <= DBL_DIG)
		return put_decimal(out, key, value, digits);
	char format[16], text[G_ASCII_DTOSTR_BUF_SIZE];
	g_snprintf(format, sizeof(format), "%%.%dg", digits);
	put_word(out, key, isfinite(value) ? g_ascii_formatd(text, sizeof(text), format, value) : "null");
}

static int append_dump(const char *text, size_t size, void *out)
{
	g_string_append_len(out, text, (gssize)size);
	return 0;
}

void put_text(GString *out, const char *key, const char *text)
{
	if (!text)
		return put_null(out, key);
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	json_auto_t *string = json_string_nocheck(valid);
	put_key(out, key);
	json_dump_callback(string, append_dump, out, JSON_ENCODE_ANY);
}

void put_base64(GString *out, const char *key, const uint8_t *bytes, size_t size)
{
	int state = 0, save = 0;
	put_word(out, key, "\"");
	size_t length = out->len;
	g_string_set_size(out, length + (size / 3 + 2) * 4);
	length += g_base64_encode_step(bytes, size, FALSE, out->str + length, &state, &save);
	g_string_truncate(out, length + g_base64_encode_close(FALSE, out->str + length, &state, &save));
	g_string_append_c(out, '"');
}

void put_part(GString *out, const GString *part)
{
	put_key(out, NULL);
	g_string_append_len(out, part->str, (gssize)part->len);
}

void put_list(GString *out, const char *key, const GString *list)
{
	put_open(out, key, '[');
	put_part(out, list);
	put_close(out, ']');
}
