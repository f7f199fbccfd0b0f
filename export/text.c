#include "export/tables.h"

static gboolean is_plain(gunichar character)
{
	GUnicodeType type = g_unichar_type(character);
	/* JavaScript ends a line at either separator, and XML has no place for the last two. */
	return type != G_UNICODE_CONTROL && type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR &&
	       character != 0xfffe && character != 0xffff;
}

char *export_plain_text(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *plain = g_string_new(NULL);
	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);
		g_string_append_unichar(plain, is_plain(character) ? character : ' ');
	}
	return g_string_free(plain, FALSE);
}
