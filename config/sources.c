/* The site's settings, the user's file and the environment. */
#include "config/table.h"
#include "config/text.h"

#include <string.h>
#include <unistd.h>

void settings_load_site(struct settings *settings, int argc, char *const argv[], settings_report *report)
{
	const struct source source = {SOURCE_SITE, "plugstack.conf", 0, report};
	struct settings arguments = {0};
	for (int i = 0; i < argc; i++)
		settings_assign_pair(&arguments, argv[i], &source);
	settings_read_file(settings, settings_get(&arguments, SETTING_CONFIG), SOURCE_SITE,
	                   arguments.values[SETTING_CONFIG], report);
	settings_overlay(settings, &arguments);
	settings_clear(&arguments);
}

static char *user_file_path(void)
{
	const char *base = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
	if (base && *base == '/')
		return text_format("%s/strail/strail.conf", base);
	return home && *home == '/' ? text_format("%s/.config/strail/strail.conf", home) : NULL;
}

void settings_load_user_file(struct settings *settings, settings_report *report)
{
	AUTO_FREE char *path = user_file_path();
	/* After su, HOME often names a directory that this user cannot even look into. */
	if (path && access(path, F_OK) == 0)
		settings_read_file(settings, path, SOURCE_USER_FILE, false, report);
}

/* Returns the name of a STRAIL_ variable that is not empty, for the caller to free; else NULL. */
static char *variable_name(const char *entry)
{
	const char *sign = strchr(entry, '=');
	if (strncmp(entry, ENVIRONMENT_PREFIX, strlen(ENVIRONMENT_PREFIX)) != 0 || !sign || !sign[1])
		return NULL;
	return strndup(entry, sign - entry);
}

/* Module files and scripts have STRAIL_ variables of their own, so only a near miss is taken for a typing error. */
static bool is_near_miss(const char *name, const struct source *source)
{
	const char *key = setting_table[setting_nearest(name, source)].key;
	return text_distance(name, key) <= (strlen(key) > 4 ? 2 : 1);
}

static bool load_variable(struct settings *settings, const char *entry, const char *snapshot, settings_report *report)
{
	AUTO_FREE char *variable = variable_name(entry);
	if (!variable)
		return true;
	const struct source source = {SOURCE_COMMAND, variable, 0, report};
	const char *name = variable + strlen(ENVIRONMENT_PREFIX), *value = entry + strlen(variable) + 1;
	enum setting key = setting_find(name);
	if (key != SETTING_COUNT && !setting_table[key].site_only)
		return values_contain(snapshot, key, value) || settings_assign(settings, name, value, &source);
	/* This only reports: a variable that sets nothing is no reason to refuse a job. */
	if (key != SETTING_COUNT || is_near_miss(name, &source))
		settings_assign(settings, name, value, &source);
	return true;
}

bool settings_load_changed_environment(struct settings *settings, const char *snapshot, settings_report *report)
{
	bool valid = true;
	for (char **entry = environ; entry && *entry; entry++)
		valid &= load_variable(settings, *entry, snapshot, report);
	return valid;
}

bool settings_load_environment(struct settings *settings, settings_report *report)
{
	return settings_load_changed_environment(settings, "", report);
}

char *settings_environment_snapshot(void)
{
	const char *values[SETTING_COUNT] = {0};
	for (char **entry = environ; entry && *entry; entry++) {
		AUTO_FREE char *variable = variable_name(*entry);
		enum setting key = variable ? setting_find(variable + strlen(ENVIRONMENT_PREFIX)) : SETTING_COUNT;
		if (key != SETTING_COUNT)
			values[key] = *entry + strlen(variable) + 1;
	}
	return values_encode(values);
}
