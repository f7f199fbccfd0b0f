#include "spank/profile_option.h"

#include "config/settings.h"
#include "spank/got.h"
#include "spank/say.h"

#include <getopt.h>
#include <slurm/spank.h>
#include <string.h>

static const struct option *find_option(const struct option *options, const char *name)
{
	for (; options && options->name; options++)
		if (strcmp(options->name, name) == 0)
			return options;
	return NULL;
}

static bool is_ours(const char *value, settings_report *report)
{
	struct settings parsed = {0};
	bool valid = settings_parse_option(&parsed, "profile", value, report);
	settings_clear(&parsed);
	return valid;
}

/* Slurm looks for its words anywhere in the value. */
static bool is_slurms(const char *value)
{
	static const char *const words[] = {"none", "all", "energy", "task", "lustre", "network"};
	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		if (strcasestr(value, words[i]))
			return true;
	return false;
}

/* Slurm is about to refuse the value, without a word of ours. It reads each command line more than once. */
static void hint(const char *value)
{
	static bool given;
	if (!given && !is_slurms(value))
		given = !is_ours(value, say_line);
}

/* Sees only what Slurm itself takes for its option, so #SBATCH lines count and the program's arguments do not. */
static int getopt_long_with_profile(int argc, char *const argv[], const char *letters, const struct option *options,
                                    int *index)
{
	int found = getopt_long(argc, argv, letters, options, index);
	const struct option *profile = find_option(options, "profile"), *trace = find_option(options, "trace");
	if (!profile || !trace || found != profile->val || !optarg)
		return found;
	if (is_ours(optarg, NULL))
		return trace->val;
	hint(optarg);
	return found;
}

void profile_option_claim(void)
{
	if (!got_redirect("getopt_long", getopt_long_with_profile))
		slurm_verbose("strail: this command cannot take --profile=sample. Use --trace=sample");
}
