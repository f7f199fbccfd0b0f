#pragma once

#include <string.h>

/* Text that is pasted from a web page has no-break spaces, which look like any other. Turns each into two spaces. */
static inline char *spaces_make_plain(char *text)
{
	for (char *at = text; (at = strstr(at, "\xc2\xa0"));)
		memset(at, ' ', 2);
	return text;
}
