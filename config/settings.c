/* Reads and changes a set of settings by key. */
#include "config/table.h"
#include "config/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

void settings_clear(struct settings *settings)
{
	for (enum setting key = 0; key < SETTING_COUNT; key++)
		free(settings->values[key]);
	*settings = (struct settings){0};
}

const char *settings_get(const struct settings *settings, enum setting key)
{
	const char *value = settings->values[key];
	return value && *value ? value : setting_table[key].built_in;
}

unsigned long long settings_number(const struct settings *settings, enum setting key)
{
	return strtoull(settings_get(settings, key) ?: "0", NULL, 10);
}

bool settings_switch(const struct settings *settings, enum setting key)
{
	return text_equal(settings_get(settings, key), "yes");
}

bool settings_enabled(const struct settings *settings)
{
	return !text_equal(settings_get(settings, SETTING_MODE), "off");
}

static bool store(struct settings *settings, enum setting key, char *value)
{
	if (!value)
		return false;
	free(settings->values[key]);
	settings->values[key] = value;
	return true;
}

void settings_overlay(struct settings *settings, const struct settings *stronger)
{
	for (enum setting key = 0; key < SETTING_COUNT; key++)
		store(settings, key, text_copy(stronger->values[key]));
}

bool source_fault(const struct source *source, const char *format, ...)
{
	char cause[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	AUTO_FREE char *message = source->line ? text_format("%s:%u: %s", source->place, source->line, cause)
	                                       : text_format("%s: %s", source->place, cause);
	/* A user's text must not be able to forge lines in a daemon's log. */
	for (char *letter = message; letter && *letter; letter++)
		if (iscntrl((unsigned char)*letter))
			*letter = '?';
	if (message && source->report)
		source->report(message);
	return false;
}

static bool names_key(const char *name, const char *key)
{
	for (; *key; name++, key++)
		if ((*name == '-' ? '_' : tolower((unsigned char)*name)) != *key)
			return false;
	return !*name;
}

enum setting setting_find(const char *name)
{
	enum setting key = 0;
	while (key < SETTING_COUNT && !names_key(name, setting_table[key].key))
		key++;
	return key;
}

static bool may_set(const struct source *source, enum setting key)
{
	return source->kind == SOURCE_SITE || !setting_table[key].site_only;
}

/* "rate" is nearer to sample_rate than to tag, and "directory" to dir, whatever the count of edits says. */
static unsigned key_distance(const char *name, const char *key)
{
	unsigned edits = text_distance(name, key);
	bool overlaps = strlen(name) >= 3 && (strcasestr(key, name) || strcasestr(name, key));
	return overlaps && edits > 1 ? 3 : 2 * edits;
}

enum setting setting_nearest(const char *name, const struct source *source)
{
	enum setting nearest = 0;
	unsigned least = UINT_MAX;
	for (enum setting key = 0; key < SETTING_COUNT; key++) {
		unsigned distance = key_distance(name, setting_table[key].key);
		if (may_set(source, key) && distance < least) {
			least = distance;
			nearest = key;
		}
	}
	return nearest;
}

bool settings_assign(struct settings *settings, const char *name, const char *text, const struct source *source)
{
	enum setting key = setting_find(name);
	if (key == SETTING_COUNT)
		return source_fault(source, "unknown key '%s'. The nearest valid key is '%s'", name,
		                    setting_table[setting_nearest(name, source)].key);
	if (!may_set(source, key))
		return source_fault(source, "only the site can set '%s'. Ask an administrator", name);
	if (key == SETTING_CONFIG && source->line)
		return source_fault(source, "a file cannot name another file. Set '%s' in plugstack.conf", name);
	return store(settings, key, value_parse(&setting_table[key], text, source));
}

bool settings_assign_pair(struct settings *settings, const char *pair, const struct source *source)
{
	const char *sign = strchr(pair, '=');
	if (!sign)
		return source_fault(source, "'%s' is not of the form KEY=VALUE", pair);
	AUTO_FREE char *name = strndup(pair, sign - pair);
	return name && settings_assign(settings, text_trim(name), sign + 1, source);
}
