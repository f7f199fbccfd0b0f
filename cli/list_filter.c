#include "cli/list_filter.h"

#include "cli/overview.h"
#include "common/experiment.h"

#include <fnmatch.h>

static gboolean parse_age(const char *text, double *time_s)
{
	static const char units[] = "mhdw";
	static const int unit_s[] = {60, 3600, 86400, 7 * 86400};
	if (!g_regex_match_simple("^[0-9]{1,4}[mhdw]$", text, 0, 0))
		return FALSE;
	char *unit;
	double count = (double)strtol(text, &unit, 10);
	*time_s = (double)time(NULL) - count * unit_s[strchr(units, *unit) - units];
	return TRUE;
}

static GDateTime *parse_day(const char *text, GTimeZone *zone)
{
	g_autoptr(GDateTime) now = g_date_time_new_now(zone);
	g_autoptr(GDateTime) day = g_date_time_add_days(now, g_str_equal(text, "today") ? 0 : -1);
	gboolean is_word = g_str_equal(text, "today") || g_str_equal(text, "yesterday");
	g_autofree char *date = is_word ? g_date_time_format(day, "%F") : g_strdup(text);
	g_autofree char *midnight = g_strconcat(date, "T00:00:00", NULL);
	return g_date_time_new_from_iso8601(midnight, zone);
}

static GDateTime *parse_moment(const char *text, GTimeZone *zone)
{
	g_autofree char *with_seconds = g_strconcat(text, ":00", NULL);
	return g_date_time_new_from_iso8601(text, zone) ?: g_date_time_new_from_iso8601(with_seconds, zone);
}

gboolean list_filter_parse_time(const char *text, gboolean day_end, double *time_s)
{
	if (parse_age(text, time_s))
		return TRUE;
	g_autoptr(GTimeZone) zone = g_time_zone_new_local();
	g_autoptr(GDateTime) day = parse_day(text, zone);
	g_autoptr(GDateTime) moment = day ? g_date_time_add_days(day, day_end) : parse_moment(text, zone);
	if (moment)
		*time_s = (double)g_date_time_to_unix(moment);
	return moment != NULL;
}

gboolean list_filter_knows_state(const char *state)
{
	return g_regex_match_simple("^(complete|partial|running|completed|cancelled|failed|timeout|node_fail|preempted|"
	                            "boot_fail|deadline|out_of_memory|requeued)$",
	                            state, G_REGEX_CASELESS, 0);
}

double list_filter_start_s(const json_t *manifest)
{
	const json_t *job = json_object_get(manifest, "job");
	return MAX(experiment_get_number(job, "submit_time"), experiment_get_number(job, "start_time"));
}

static gboolean matches(const char *pattern, const char *text)
{
	return !pattern || g_str_equal(pattern, text ?: "") || fnmatch(pattern, text ?: "", 0) == 0;
}

/* Slurm's word counts once the job is over: until then the manifest has that of its start. */
static gboolean has_state(const json_t *manifest, const char *state)
{
	const char *of_job = experiment_get_text(json_object_get(manifest, "job"), "state") ?: "";
	return !state || !g_ascii_strcasecmp(state, overview_state(manifest)) ||
	       (!g_ascii_strcasecmp(state, of_job) && !g_str_equal(of_job, "RUNNING"));
}

gboolean list_filter_passes(const struct list_filter *filter, const json_t *manifest)
{
	double start_s = list_filter_start_s(manifest);
	return start_s >= filter->since_s && (!filter->until_s || start_s < filter->until_s) &&
	       matches(filter->name, experiment_get_text(json_object_get(manifest, "job"), "name")) &&
	       matches(filter->tag, experiment_get_text(manifest, "tag")) && has_state(manifest, filter->state);
}
