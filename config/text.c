#include "config/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

/* Longer than any key. */
#define COMPARED_LENGTH 32

char *text_format(const char *format, ...)
{
	va_list arguments;
	char *text;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return length < 0 ? NULL : text;
}

char *text_copy(const char *text)
{
	return text ? strdup(text) : NULL;
}

char *text_finish(FILE *stream, char **text)
{
	bool failed = ferror(stream);
	if (fclose(stream) == 0 && !failed)
		return *text;
	free(*text);
	return NULL;
}

char *text_trim(char *text)
{
	size_t length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

bool text_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

unsigned text_distance(const char *a, const char *b)
{
	unsigned cost[COMPARED_LENGTH + 1][COMPARED_LENGTH + 1] = {{0}};
	size_t rows = strnlen(a, COMPARED_LENGTH), columns = strnlen(b, COMPARED_LENGTH);
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
			                 cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
				cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	}
	return cost[rows][columns];
}
