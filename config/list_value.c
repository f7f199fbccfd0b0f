/* The site's lists: keys to lock, KEY:LIMIT and NAME:MODE. They are stored with commas between their items. */
#include "config/table.h"
#include "config/text.h"

#include <string.h>

static const struct setting_row *find_user_key(const char *name, const struct source *source)
{
	const struct source user = {.kind = SOURCE_COMMAND};
	enum setting key = setting_find(name);
	if (key != SETTING_COUNT && !setting_table[key].site_only)
		return &setting_table[key];
	source_fault(source, "'%s' is not a key that users set. The nearest one is '%s'", name,
	             setting_table[setting_nearest(name, &user)].key);
	return NULL;
}

static char *parse_pair(const char *name, const struct setting_row *row, const char *text, const struct source *source)
{
	AUTO_FREE char *value = value_parse(row, text, source);
	return value ? text_format("%s:%s", name, value) : NULL;
}

static char *parse_cap(const char *name, const char *limit, const struct source *source)
{
	const struct setting_row *row = find_user_key(name, source);
	if (row && value_is_quantity(row->type) && row->min)
		return parse_pair(row->key, row, limit, source);
	if (row)
		source_fault(source, "%s cannot be capped. Use lock=%s", row->key, row->key);
	return NULL;
}

static char *parse_item(const struct setting_row *row, char *item, const struct source *source)
{
	if (row->type == VALUE_KEYS) {
		const struct setting_row *locked = find_user_key(item, source);
		return locked ? strdup(locked->key) : NULL;
	}
	char *sign = strpbrk(item, ":=");
	if (!sign || sign == item || !sign[1]) {
		source_fault(source, "'%s' does not belong in %s. Use %s", item, row->key,
		             value_placeholder(row->type));
		return NULL;
	}
	*sign = '\0';
	const char *name = text_trim(item), *value = text_trim(sign + 1);
	return row->type == VALUE_CAPS ? parse_cap(name, value, source)
	                               : parse_pair(name, &setting_table[SETTING_MODE], value, source);
}

char *list_value_parse(const struct setting_row *row, const char *text, const struct source *source)
{
	AUTO_FREE char *copy = strdup(text);
	char *list = NULL;
	for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
		/* One misspelt item must not lift the other limits. */
		AUTO_FREE char *parsed = *(item = text_trim(item)) ? parse_item(row, item, source) : NULL;
		if (!parsed)
			continue;
		AUTO_FREE char *before = list;
		list = text_format("%s%s%s", before ?: "", before ? "," : "", parsed);
	}
	return list;
}
