/* What the site allows: its default modes, its locks and caps, and its off switch. */
#include "config/table.h"
#include "config/text.h"

#include <limits.h>
#include <string.h>

/* Returns a copy of what follows "name:" in a stored list, "" for a bare name, or NULL. The last one counts. */
static char *look_up(const struct settings *site, enum setting list, const char *name)
{
	AUTO_FREE char *copy = name ? text_copy(settings_get(site, list)) : NULL;
	const char *found = NULL;
	for (char *rest = copy, *item; (item = strsep(&rest, ","));)
		if (strcasecmp(strsep(&item, ":"), name) == 0)
			found = item ?: "";
	return text_copy(found);
}

static void put(struct settings *settings, enum setting key, const char *value)
{
	free(settings->values[key]);
	settings->values[key] = text_copy(value);
}

static bool is_locked(const struct settings *site, enum setting key)
{
	AUTO_FREE char *found = look_up(site, SETTING_LOCK, setting_table[key].key);
	return found;
}

static bool user_chooses(const struct settings *site, const struct settings *request, enum setting key)
{
	return request->values[key] && !is_locked(site, key);
}

bool settings_depend_on_placement(const struct settings *site, const struct settings *request)
{
	return settings_switch(site, SETTING_ENABLED) && !user_chooses(site, request, SETTING_MODE) &&
	       (settings_get(site, SETTING_PARTITION_MODE) || settings_get(site, SETTING_ACCOUNT_MODE));
}

static void take_default_mode(struct settings *resolved, struct placement placement)
{
	AUTO_FREE char *of_account = look_up(resolved, SETTING_ACCOUNT_MODE, placement.account);
	AUTO_FREE char *of_partition = look_up(resolved, SETTING_PARTITION_MODE, placement.partition);
	if (of_account || of_partition)
		put(resolved, SETTING_MODE, of_account ?: of_partition);
}

static void tell_lock(const struct settings *resolved, enum setting key, const struct source *policy)
{
	const struct setting_row *row = &setting_table[key];
	/* The mode may yet depend on the partition. */
	AUTO_FREE char *value = key == SETTING_MODE ? NULL : value_format(row, settings_get(resolved, key));
	source_fault(policy, "%s is locked%s%s; your value is not used", row->key, value ? " at " : "", value ?: "");
}

/* The site's merge_timeout is what keeps an epilog within Slurm's limits. */
static char *find_cap(const struct settings *site, enum setting key)
{
	return look_up(site, SETTING_CAP, setting_table[key].key)
	               ?: text_copy(key == SETTING_MERGE_TIMEOUT ? settings_get(site, key) : NULL);
}

static void apply_cap(struct settings *resolved, const struct settings *site, enum setting key,
                      const struct source *policy)
{
	AUTO_FREE char *cap = find_cap(site, key);
	unsigned long long value = settings_get(resolved, key) ? settings_number(resolved, key) : ULLONG_MAX;
	if (!cap || value <= strtoull(cap, NULL, 10))
		return;
	put(resolved, key, cap);
	AUTO_FREE char *shown = value_format(&setting_table[key], cap);
	source_fault(policy, "%s is capped at %s, which is used instead", setting_table[key].key, shown);
}

void settings_resolve(struct settings *resolved, const struct settings *site, const struct settings *request,
                      struct placement placement, settings_report *report)
{
	settings_clear(resolved);
	settings_overlay(resolved, site);
	take_default_mode(resolved, placement);
	bool asks = request->values[SETTING_MODE] && settings_enabled(request);
	if (!asks && !resolved->values[SETTING_QUIET])
		put(resolved, SETTING_QUIET, "yes");
	const struct source policy = {SOURCE_SITE, "site policy", 0, report}, unheard = {SOURCE_SITE, "", 0, NULL};
	if (!settings_switch(site, SETTING_ENABLED)) {
		put(resolved, SETTING_MODE, "off");
		if (asks)
			source_fault(&policy, "strail is switched off here; nothing is recorded");
		return;
	}
	for (enum setting key = 0; key < SETTING_COUNT; key++) {
		if (user_chooses(site, request, key))
			put(resolved, key, request->values[key]);
		else if (request->values[key] && !text_equal(settings_get(request, key), settings_get(resolved, key)))
			tell_lock(resolved, key, &policy);
		apply_cap(resolved, site, key, user_chooses(site, request, key) ? &policy : &unheard);
	}
}
