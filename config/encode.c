/* Settings as one line of text: key=value joined by commas, values percent-encoded. */
#include "config/table.h"
#include "config/text.h"

#include <ctype.h>
#include <string.h>

static void put_value(FILE *stream, const char *value)
{
	for (const unsigned char *byte = (const unsigned char *)value; *byte; byte++) {
		if (*byte < 0x80 && (isalnum(*byte) || strchr("-._~/", *byte)))
			fputc(*byte, stream);
		else
			fprintf(stream, "%%%02X", *byte);
	}
}

char *values_encode(const char *const values[SETTING_COUNT])
{
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	if (!stream)
		return NULL;
	const char *separator = "";
	for (enum setting key = 0; key < SETTING_COUNT; key++) {
		if (!values[key] || setting_table[key].site_only)
			continue;
		fprintf(stream, "%s%s=", separator, setting_table[key].key);
		put_value(stream, values[key]);
		separator = ",";
	}
	return text_finish(stream, &text);
}

bool values_contain(const char *encoded, enum setting key, const char *value)
{
	const char *values[SETTING_COUNT] = {0};
	values[key] = value;
	AUTO_FREE char *pair = values_encode(values);
	AUTO_FREE char *needle = pair ? text_format(",%s,", pair) : NULL;
	AUTO_FREE char *haystack = text_format(",%s,", encoded);
	return needle && haystack && strstr(haystack, needle);
}

char *settings_encode(const struct settings *settings)
{
	const char *values[SETTING_COUNT];
	for (enum setting key = 0; key < SETTING_COUNT; key++)
		values[key] = settings_get(settings, key);
	return values_encode(values);
}

char *settings_encode_given(const struct settings *settings)
{
	return values_encode((const char *const *)settings->values);
}

static char *decode_in_place(char *text)
{
	char *out = text;
	for (const char *in = text; *in; out++) {
		if (in[0] == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2])) {
			*out = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
			in += 3;
		} else {
			*out = *in++;
		}
	}
	*out = '\0';
	return text;
}

void settings_decode(struct settings *settings, const char *text, settings_report *report)
{
	const struct source source = {SOURCE_FORWARDED, "the job's settings", 0, report};
	AUTO_FREE char *copy = text_copy(text);
	char *rest = copy;
	for (char *pair; (pair = strsep(&rest, ","));)
		if (*pair)
			settings_assign_pair(settings, decode_in_place(pair), &source);
}
