/* srun, sbatch and salloc read the user's settings, as the user, and hand them to the job. */
#include "config/text.h"
#include "spank/contexts.h"
#include "spank/job_env.h"
#include "spank/parts.h"
#include "spank/profile_option.h"
#include "spank/say.h"

#include <string.h>

/* Of the variables in which Slurm records our options. */
#define REPLAY_PREFIX "_SLURM_SPANK_OPTION_strail_"

/* A heterogeneous job is resolved again for each component. */
static struct {
	bool loaded;
	struct settings site;
	struct settings request; /* all of the user's sources */
	struct settings heard;   /* the request, as far as the user has been told what the site makes of it */
	struct settings options;
	struct settings resolved;
	char *job_dir;
	bool job_is_quiet;
} submission;

static int take_option(int index, const char *argument, int remote)
{
	/* Nodes go by JOB_REQUEST, whose paths are absolute. */
	if (remote || settings_parse_option(&submission.options, settings_options()[index].name, argument, say_line))
		return ESPANK_SUCCESS;
	return ESPANK_BAD_ARG;
}

void submit_register_options(spank_t spank)
{
	const struct settings_option *options = settings_options();
	for (int i = 0; options[i].name; i++) {
		if (text_equal(options[i].name, "profile"))
			continue;
		bool has_alias = text_equal(options[i].name, "trace") &&
		                 settings_switch(&submission.site, SETTING_PROFILE_OPTION);
		AUTO_FREE char *usage = text_format("strail: %s%s", options[i].help,
		                                    has_alias ? "; also --profile=summary, --profile=sample" : "");
		struct spank_option option = {
		        (char *)options[i].name, (char *)options[i].argument, usage, 1, i, take_option};
		spank_option_register(spank, &option);
	}
}

/* Slurm would give a step its job's options again, in another order and perhaps in another working directory. */
static void prevent_replay(void)
{
	job_unset_prefixed(NULL, REPLAY_PREFIX);
	job_unset_prefixed(NULL, JOB_SPANK_PREFIX REPLAY_PREFIX);
}

static void forget_outer_job(void)
{
	/* The srun of an untraced job may be under `strail run`, but a new job outlives that. */
	if (getenv(JOB_REQUEST) || spank_context() == S_CTX_ALLOCATOR)
		job_remove_runtime(NULL);
	unsetenv(JOB_REQUEST);
	unsetenv(JOB_VARIABLES);
	unsetenv(JOB_EXPERIMENT);
}

void submit_init(int argc, char **argv)
{
	bool is_step = spank_context() == S_CTX_LOCAL && (getenv("SLURM_JOB_ID") || getenv("SLURM_JOBID"));
	if (!is_step)
		forget_outer_job();
	prevent_replay();
	settings_load_site(&submission.site, argc, argv, NULL);
	if (settings_switch(&submission.site, SETTING_PROFILE_OPTION))
		profile_option_claim();
}

static void resolve(struct placement placement)
{
	settings_resolve(&submission.resolved, &submission.site, &submission.request, placement, NULL);
}

static void load_sources(void)
{
	settings_decode(&submission.heard, getenv(JOB_REQUEST), say_line);
	settings_overlay(&submission.request, &submission.heard);
	if (!getenv(JOB_REQUEST))
		settings_load_user_file(&submission.request, say_line);
	resolve((struct placement){0});
	submission.job_dir = text_copy(settings_get(&submission.resolved, SETTING_DIR));
	submission.job_is_quiet = settings_switch(&submission.resolved, SETTING_QUIET);
	/* Slurm ignores the result of an optional plugin's hook. */
	if (!settings_load_changed_environment(&submission.request, getenv(JOB_VARIABLES) ?: "", say_line))
		exit(EXIT_FAILURE);
	submission.loaded = true;
}

/* Only those who use strail hear of the site's faults. */
static void report_site_faults(int argc, char **argv)
{
	static bool reported;
	struct settings site = {0};
	if (!reported)
		settings_load_site(&site, argc, argv, say_line);
	reported = true;
	settings_clear(&site);
}

/* Once for each wish: a step does not repeat what its job was told. */
static void report_refusals(void)
{
	struct settings news = {0}, granted = {0};
	for (enum setting key = 0; key < SETTING_COUNT; key++)
		if (!text_equal(submission.request.values[key], submission.heard.values[key]))
			news.values[key] = submission.request.values[key];
	settings_resolve(&granted, &submission.site, &news, (struct placement){0}, say_line);
	settings_clear(&granted);
	settings_overlay(&submission.heard, &submission.request);
}

/* `sbatch --export-file` empties the environment after this, and then adds what Slurm has on record for plugins. */
static void hand_over(spank_t spank, const char *name, const char *value)
{
	if (job_setenv(spank, name, value))
		spank_job_control_setenv(spank, name + strlen(JOB_SPANK_PREFIX), value, 1);
}

static bool has_options(void)
{
	for (enum setting key = 0; key < SETTING_COUNT; key++)
		if (submission.options.values[key])
			return true;
	return false;
}

static void hand_over_request(spank_t spank)
{
	AUTO_FREE char *request = settings_encode_given(&submission.request);
	AUTO_FREE char *variables = settings_environment_snapshot();
	hand_over(spank, JOB_REQUEST, request);
	if (variables && (*variables || getenv(JOB_VARIABLES)))
		hand_over(spank, JOB_VARIABLES, variables);
}

const struct settings *submit_resolve(spank_t spank, int argc, char **argv)
{
	if (!submission.loaded)
		load_sources();
	settings_overlay(&submission.request, &submission.options);
	resolve((struct placement){0});
	bool may_record = settings_enabled(&submission.resolved) ||
	                  settings_depend_on_placement(&submission.site, &submission.request);
	if (may_record || has_options() || submission.request.values[SETTING_MODE] || getenv(JOB_REQUEST)) {
		hand_over_request(spank);
		report_refusals();
	}
	if (may_record && !settings_switch(&submission.resolved, SETTING_QUIET))
		report_site_faults(argc, argv);
	return may_record ? &submission.resolved : NULL;
}

/* An srun that made its own job has not put the partition in its environment yet. */
static void resolve_in_place(const char *job_id)
{
	struct placement placement = job_placement(NULL);
	bool is_known = placement.partition && text_equal(job_id, getenv("SLURM_JOB_ID"));
	AUTO_FREE char *answer = is_known ? NULL : parts_place(job_id);
	char *lines = answer;
	if (!is_known) {
		placement.partition = strsep(&lines, "\n");
		placement.account = strsep(&lines, "\n");
	}
	resolve(placement);
}

bool submit_settle(const char *job_id)
{
	say_set_quiet(settings_switch(&submission.resolved, SETTING_QUIET));
	if (settings_depend_on_placement(&submission.site, &submission.request))
		resolve_in_place(job_id);
	return settings_enabled(&submission.resolved);
}

bool submit_breaks_silence(void)
{
	return submission.job_is_quiet && !settings_switch(&submission.resolved, SETTING_QUIET);
}

bool submit_changed_dir(void)
{
	return !text_equal(submission.job_dir, settings_get(&submission.resolved, SETTING_DIR));
}
