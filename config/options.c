/* The command-line options that Slurm's commands and `strail run` share. */
#include "config/table.h"
#include "config/text.h"

#include <ctype.h>
#include <string.h>

static const struct settings_option set_option = {
        "trace-set", "KEY=VALUE[,...]", "any other setting, such as sample_rate=999; 'strail run --help' lists them"};
static const struct settings_option profile_option = {"profile", "MODE",
                                                      "summary or sample: a profile without a trace"};

const struct settings_option *settings_options(void)
{
	static struct settings_option options[SETTING_COUNT + 3];
	struct settings_option *next = options;
	for (const struct setting_row *row = setting_table; row < setting_table + SETTING_COUNT; row++)
		if (row->option)
			*next++ = (struct settings_option){row->option, value_placeholder(row->type), row->help};
	*next++ = set_option;
	*next = profile_option;
	return options;
}

/* A comma before a digit belongs to a value, as in ranks=0-3,8. */
static char *next_pair(char **rest)
{
	char *pair = *rest;
	char *comma = pair ? strchr(pair, ',') : NULL;
	while (comma && isdigit((unsigned char)comma[1 + strspn(comma + 1, " ")]))
		comma = strchr(comma + 1, ',');
	if (comma)
		*comma = '\0';
	*rest = comma ? comma + 1 : NULL;
	return pair;
}

static bool parse_list(struct settings *settings, const char *list, const struct source *source)
{
	AUTO_FREE char *copy = strdup(list);
	char *rest = copy;
	bool valid = copy;
	for (char *pair; (pair = next_pair(&rest));)
		valid &= settings_assign_pair(settings, pair, source);
	return valid;
}

static bool parse_profile(struct settings *settings, const char *text, const struct source *source)
{
	for (const struct mode_row *mode = mode_table; mode->name; mode++)
		if (mode->profile && strcasecmp(text, mode->name) == 0)
			return settings_assign(settings, setting_table[SETTING_MODE].key, text, source);
	return source_fault(
	        source, "'%s' is not a profile mode. Use summary or sample, or --trace with mpi, full or off", text);
}

bool settings_parse_option(struct settings *settings, const char *name, const char *argument, settings_report *report)
{
	AUTO_FREE char *place = text_format("--%s", name);
	const struct source source = {SOURCE_COMMAND, place ?: name, 0, report};
	if (text_equal(name, set_option.name))
		return parse_list(settings, argument, &source);
	if (text_equal(name, profile_option.name))
		return parse_profile(settings, argument, &source);
	for (const struct setting_row *row = setting_table; row < setting_table + SETTING_COUNT; row++)
		if (text_equal(name, row->option))
			return settings_assign(settings, row->key, argument, &source);
	return source_fault(&source, "unknown option");
}
