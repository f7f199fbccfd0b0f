#include "config/settings.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>
#include <glib/gstdio.h>
#include <unistd.h>

static struct settings settings;
static GString *reports;
static char *directory;

static void keep_report(const char *message)
{
	g_string_append_printf(reports, "%s\n", message);
}

static int enter_directory(void **state G_GNUC_UNUSED)
{
	g_autofree char *made = g_dir_make_tmp("settings-XXXXXX", NULL);
	directory = realpath(made, NULL);
	reports = g_string_new("");
	clearenv();
	setenv("HOME", "/home/ada", 1);
	setenv("XDG_CONFIG_HOME", directory, 1);
	return chdir(directory) || g_mkdir("strail", 0700);
}

static int leave_directory(void **state G_GNUC_UNUSED)
{
	settings_clear(&settings);
	g_string_free(reports, TRUE);
	const char *files[] = {"site.conf", "rules", "strail/rules", "strail/strail.conf", "strail", directory};
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		g_remove(files[i]);
	free(directory);
	return chdir("/");
}

static void write_file(const char *path, const char *text)
{
	assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void load_user_file(const char *text)
{
	write_file("strail/strail.conf", text);
	settings_load_user_file(&settings, keep_report);
}

static void load_site(const char *text, char *argument)
{
	write_file("site.conf", text);
	g_autofree char *config = g_strdup_printf("config=%s/site.conf", directory);
	settings_load_site(&settings, argument ? 2 : 1, (char *[]){config, argument}, keep_report);
}

static bool option(const char *name, const char *argument)
{
	return settings_parse_option(&settings, name, argument, keep_report);
}

/* In `expected`, @ stands for the test's directory. */
static void assert_text(const char *actual, const char *expected)
{
	g_autoptr(GString) text = g_string_new(expected);
	g_string_replace(text, "@", directory, 0);
	assert_non_null(actual);
	assert_string_equal(actual, text->str);
}

static void assert_setting(enum setting key, const char *expected)
{
	assert_text(settings_get(&settings, key), expected);
}

static void the_defaults_record_nothing(void **state G_GNUC_UNUSED)
{
	g_autofree char *encoded = settings_encode(&settings);
	assert_false(settings_enabled(&settings));
	assert_string_equal(encoded, "mode=off,sample_rate=199,max_size=17179869184,merge_timeout=120");
}

static void each_source_beats_those_before_it(void **state G_GNUC_UNUSED)
{
	load_site("sample_rate=1\ntag=site\n", NULL);
	assert_setting(SETTING_SAMPLE_RATE, "1");
	load_site("sample_rate=1\n", "sample_rate=2");
	assert_setting(SETTING_SAMPLE_RATE, "2");
	load_user_file("sample_rate=3\n");
	assert_setting(SETTING_SAMPLE_RATE, "3");
	setenv("STRAIL_SAMPLE_RATE", "4", 1);
	assert_true(settings_load_environment(&settings, keep_report));
	assert_setting(SETTING_SAMPLE_RATE, "4");
	assert_true(option("trace-set", "sample_rate=5"));
	assert_setting(SETTING_SAMPLE_RATE, "5");
	assert_setting(SETTING_TAG, "site");
	assert_string_equal(reports->str, "");
}

static void untidy_files_read_like_clean_ones(void **state G_GNUC_UNUSED)
{
	const char *files[] = {
	        "mode=full\ntag=a b",
	        "\xef\xbb\xbfmode = full\r\ntag = a b\r\n",
	        "mode = full\rtag = a b\r",
	        "[Strail]\n\tMODE\t=\tFull\t\n    Tag: a b\n",
	        "# a comment\n; another\n\nmode = \"full\" # why\ntag = 'a b' ; because\n",
	        "mode = full\t# why\ntag = a b ;because\n",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		settings_clear(&settings);
		load_user_file(files[i]);
		assert_string_equal(reports->str, "");
		assert_setting(SETTING_MODE, "full");
		assert_setting(SETTING_TAG, "a b");
	}
}

static void quotes_protect_comment_signs(void **state G_GNUC_UNUSED)
{
	load_user_file("tag = \" a ; b # c\"\ndir = /a#b;c\n");
	assert_setting(SETTING_TAG, " a ; b # c");
	assert_setting(SETTING_DIR, "/a#b;c");
}

static void long_lines_are_whole_and_count_as_one(void **state G_GNUC_UNUSED)
{
	g_autofree char *word = g_strnfill(3000, 'x');
	g_autofree char *file = g_strdup_printf("# %s\ntag = %s\nmode =%300s\nmod = mpi\n", word, word, "full");
	load_user_file(file);
	assert_setting(SETTING_TAG, word);
	assert_setting(SETTING_MODE, "full");
	assert_text(reports->str, "@/strail/strail.conf:4: unknown key 'mod'. The nearest valid key is 'mode'\n");
}

static void every_bad_line_is_reported_and_the_rest_is_kept(void **state G_GNUC_UNUSED)
{
	load_site("sampel_rate = 5\nmode full\nmax_size = lots\ntag = \"open\nmode = mpi\n[gpu]\nmode = full\n[x",
	          NULL);
	assert_setting(SETTING_MODE, "mpi");
	assert_text(reports->str,
	            "@/site.conf:1: unknown key 'sampel_rate'. The nearest valid key is 'sample_rate'\n"
	            "@/site.conf:2: 'mode full' is not of the form KEY = VALUE\n"
	            "@/site.conf:3: 'lots' is not a valid max_size. Use a value from 1K to 1024T, such as 16G\n"
	            "@/site.conf:4: the quotes of 'tag' do not enclose its value. Close or remove them\n"
	            "@/site.conf:7: 'mode' is in the unknown section [gpu]. Use [strail] or none\n"
	            "@/site.conf:8: '[x' is not of the form KEY = VALUE\n");
}

static void a_utf16_file_is_named_as_such(void **state G_GNUC_UNUSED)
{
	assert_true(g_file_set_contents("strail/strail.conf", "\xff\xfem\0o\0", 6, NULL));
	settings_load_user_file(&settings, keep_report);
	assert_text(reports->str,
	            "@/strail/strail.conf: not a plain text file; its settings are left out. Save it as UTF-8\n");
}

static void the_nearest_key_may_be_a_part_of_the_name(void **state G_GNUC_UNUSED)
{
	assert_false(option("trace-set", "rate=1,directory=/x,timeout=1"));
	assert_string_equal(reports->str,
	                    "--trace-set: unknown key 'rate'. The nearest valid key is 'sample_rate'\n"
	                    "--trace-set: unknown key 'directory'. The nearest valid key is 'dir'\n"
	                    "--trace-set: unknown key 'timeout'. The nearest valid key is 'merge_timeout'\n");
}

static void quantities_are_stored_in_base_units(void **state G_GNUC_UNUSED)
{
	assert_true(option("trace-set", "max-size=1.5 GiB,merge_timeout=3m,sample_rate=1kHz"));
	assert_int_equal(settings_number(&settings, SETTING_MAX_SIZE), 3ULL << 29);
	assert_int_equal(settings_number(&settings, SETTING_MERGE_TIMEOUT), 180);
	assert_int_equal(settings_number(&settings, SETTING_SAMPLE_RATE), 1000);
}

static void bad_values_change_nothing(void **state G_GNUC_UNUSED)
{
	const char *pairs[] = {"sample_rate=0", "sample_rate=-5",   "sample_rate=1e3", "sample_rate=1.000",
	                       "sample_rate=",  "max_size=G",       "max_size=4Q",     "max_size=99999999999999999999T",
	                       "mode=",         "mode=fulll",       "dir=/a/%q",       "dir=/a/%",
	                       "filter=none",   "filter=/",         "tag=a\nb",        "state_dir=/x",
	                       "tag",           "merge_timeout=25h"};
	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
		g_string_truncate(reports, 0);
		assert_false(option("trace-set", pairs[i]));
		assert_true(g_str_has_prefix(reports->str, "--trace-set: "));
	}
	g_autofree char *given = settings_encode_given(&settings);
	assert_string_equal(given, "");
}

static void profile_takes_only_the_modes_without_a_trace(void **state G_GNUC_UNUSED)
{
	assert_true(option("profile", "sample"));
	assert_false(option("profile", "full"));
	assert_setting(SETTING_MODE, "sample");
}

static void relative_paths_start_where_they_were_written(void **state G_GNUC_UNUSED)
{
	write_file("rules", "");
	write_file("strail/rules", "");
	load_user_file("filter = rules\ndir = out\nscratch = ~/tmp\n");
	assert_setting(SETTING_FILTER, "@/strail/rules");
	assert_setting(SETTING_DIR, "out");
	assert_setting(SETTING_SCRATCH, "/home/ada/tmp");
	assert_true(option("trace-filter", "rules") && option("trace-dir", "out/%j"));
	assert_setting(SETTING_FILTER, "@/rules");
	assert_setting(SETTING_DIR, "@/out/%j");
}

static void a_percent_sign_in_the_home_is_no_pattern(void **state G_GNUC_UNUSED)
{
	setenv("HOME", "/100%j", 1);
	assert_true(option("trace-dir", "~/%j"));
	g_autofree char *path =
	        settings_expand_path(settings_get(&settings, SETTING_DIR), &(struct path_facts){.job_id = "7"});
	assert_string_equal(path, "/100%j/7");
}

static void an_empty_value_takes_a_tag_back(void **state G_GNUC_UNUSED)
{
	assert_true(option("trace-tag", "first") && option("trace-tag", ""));
	assert_null(settings_get(&settings, SETTING_TAG));
}

static void only_a_bad_value_in_a_variable_refuses(void **state G_GNUC_UNUSED)
{
	setenv("STRAIL_ROOT", "/opt/strail", 1);
	setenv("STRAIL_MOED", "full", 1);
	setenv("STRAIL_DIR", "", 1);
	assert_true(settings_load_environment(&settings, keep_report));
	assert_string_equal(reports->str, "STRAIL_MOED: unknown key 'MOED'. The nearest valid key is 'mode'\n");
	setenv("STRAIL_MODE", "everything", 1);
	assert_false(settings_load_environment(&settings, keep_report));
}

static void a_step_takes_only_the_variables_that_changed(void **state G_GNUC_UNUSED)
{
	setenv("STRAIL_MODE", "mpi", 1);
	setenv("STRAIL_SAMPLE_RATE", "500", 1);
	g_autofree char *snapshot = settings_environment_snapshot();
	setenv("STRAIL_SAMPLE_RATE", "50", 1);
	assert_true(settings_load_changed_environment(&settings, snapshot, keep_report));
	g_autofree char *given = settings_encode_given(&settings);
	assert_string_equal(given, "sample_rate=50");
}

static void any_text_survives_encoding(void **state G_GNUC_UNUSED)
{
	assert_true(option("trace-tag", "a,b=c 100%41 \"é\""));
	g_autofree char *given = settings_encode_given(&settings);
	assert_string_equal(given, "tag=a%2Cb%3Dc%20100%2541%20%22%C3%A9%22");
	settings_clear(&settings);
	settings_decode(&settings, given, keep_report);
	assert_setting(SETTING_TAG, "a,b=c 100%41 \"é\"");
}

static void a_forwarded_text_cannot_set_site_keys_or_probe_files(void **state G_GNUC_UNUSED)
{
	settings_decode(&settings, "state_dir=/home/ada,filter=/no/such/file,x%0Ay=1", keep_report);
	assert_setting(SETTING_STATE_DIR, "/run/strail");
	assert_setting(SETTING_FILTER, "/no/such/file");
	assert_string_equal(reports->str,
	                    "the job's settings: only the site can set 'state_dir'. Ask an administrator\n"
	                    "the job's settings: unknown key 'x?y'. The nearest valid key is 'dir'\n");
}

static void assert_expansion(const char *pattern, struct path_facts facts, const char *expected)
{
	g_autofree char *path = settings_expand_path(pattern, &facts);
	assert_string_equal(path, expected);
}

static void patterns_stand_for_the_job(void **state G_GNUC_UNUSED)
{
	assert_expansion("/%u/%x/%A_%a/%j.%n%%", (struct path_facts){"12", "10", "2", "melt", "ada", "n1"},
	                 "/ada/melt/10_2/12.n1%");
	assert_expansion("%A_%a", (struct path_facts){.job_id = "12"}, "12_0");
}

static void a_job_name_cannot_leave_its_component(void **state G_GNUC_UNUSED)
{
	assert_expansion("/a/%x/b", (struct path_facts){.job_name = "../../etc"}, "/a/.._.._etc/b");
	assert_expansion("/a/%x/b", (struct path_facts){.job_name = ".."}, "/a/__/b");
	assert_expansion("/a/.%x/b", (struct path_facts){.job_name = "."}, "/a/._/b");
	assert_expansion("/a/%x/b", (struct path_facts){.job_name = ""}, "/a/_/b");
}

static void scratch_falls_back_in_order(void **state G_GNUC_UNUSED)
{
	assert_string_equal(settings_scratch(&settings, "/a", "/b"), "/a");
	assert_string_equal(settings_scratch(&settings, NULL, "/b"), "/b");
	assert_string_equal(settings_scratch(&settings, "", "relative"), "/var/tmp");
	assert_true(option("trace-set", "scratch=/c"));
	assert_string_equal(settings_scratch(&settings, "/a", "/b"), "/c");
}

static void no_break_spaces_are_spaces_unless_quoted(void **state G_GNUC_UNUSED)
{
	load_user_file("mode\u00a0=\u00a0sample\u00a0; pasted\ntag = 'a\u00a0b'");
	assert_setting(SETTING_MODE, "sample");
	assert_setting(SETTING_TAG, "a\u00a0b");
	assert_text(reports->str, "");
}

static void resolve(const char *site_file, const char *wishes, struct placement placement)
{
	struct settings request = {0};
	load_site(site_file, NULL);
	struct settings site = settings;
	settings = (struct settings){0};
	assert_true(!wishes || settings_parse_option(&request, "trace-set", wishes, keep_report));
	settings_resolve(&settings, &site, &request, placement, keep_report);
	settings_clear(&site);
	settings_clear(&request);
}

static void a_cap_also_bounds_defaults_and_only_a_wish_is_answered(void **state G_GNUC_UNUSED)
{
	resolve("cap = MAX-SIZE = 1G, duration:10m, sample_rate:500", "sample_rate=500,merge_timeout=1h",
	        (struct placement){0});
	assert_setting(SETTING_MAX_SIZE, "1073741824");
	assert_setting(SETTING_DURATION, "600");
	assert_setting(SETTING_SAMPLE_RATE, "500");
	assert_setting(SETTING_MERGE_TIMEOUT, "120");
	assert_text(reports->str, "site policy: merge_timeout is capped at 2m, which is used instead\n");
}

static void a_locked_mode_keeps_the_partitions_and_cannot_be_switched_off(void **state G_GNUC_UNUSED)
{
	resolve("lock=mode,tag,max_size\npartition_mode=gpu:mpi", "mode=off,tag=x,max_size=16G",
	        (struct placement){"gpu", NULL});
	assert_setting(SETTING_MODE, "mpi");
	assert_null(settings_get(&settings, SETTING_TAG));
	assert_text(reports->str, "site policy: mode is locked; your value is not used\n"
	                          "site policy: tag is locked; your value is not used\n");
}

static void a_bad_item_leaves_the_rest_of_its_list_in_force(void **state G_GNUC_UNUSED)
{
	load_site("lock = scrach, dir,\ncap = tag:1, max_size, sample_rate:5\naccount_mode = a:fast, "
	          "b:MPI\nenabled=maybe",
	          NULL);
	assert_setting(SETTING_LOCK, "dir");
	assert_setting(SETTING_CAP, "sample_rate:5");
	assert_setting(SETTING_ACCOUNT_MODE, "b:mpi");
	assert_text(reports->str, "@/site.conf:1: 'scrach' is not a key that users set. The nearest one is 'scratch'\n"
	                          "@/site.conf:2: tag cannot be capped. Use lock=tag\n"
	                          "@/site.conf:2: 'max_size' does not belong in cap. Use KEY:LIMIT,...\n"
	                          "@/site.conf:3: 'fast' is not a mode. Use summary, sample, mpi, full or off\n"
	                          "@/site.conf:4: 'maybe' is not a value of enabled. Use yes or no\n");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_directory, leave_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
	        TEST(the_defaults_record_nothing),
	        TEST(each_source_beats_those_before_it),
	        TEST(untidy_files_read_like_clean_ones),
	        TEST(quotes_protect_comment_signs),
	        TEST(long_lines_are_whole_and_count_as_one),
	        TEST(every_bad_line_is_reported_and_the_rest_is_kept),
	        TEST(a_utf16_file_is_named_as_such),
	        TEST(the_nearest_key_may_be_a_part_of_the_name),
	        TEST(quantities_are_stored_in_base_units),
	        TEST(bad_values_change_nothing),
	        TEST(profile_takes_only_the_modes_without_a_trace),
	        TEST(relative_paths_start_where_they_were_written),
	        TEST(a_percent_sign_in_the_home_is_no_pattern),
	        TEST(an_empty_value_takes_a_tag_back),
	        TEST(only_a_bad_value_in_a_variable_refuses),
	        TEST(a_step_takes_only_the_variables_that_changed),
	        TEST(any_text_survives_encoding),
	        TEST(a_forwarded_text_cannot_set_site_keys_or_probe_files),
	        TEST(patterns_stand_for_the_job),
	        TEST(a_job_name_cannot_leave_its_component),
	        TEST(scratch_falls_back_in_order),
	        TEST(no_break_spaces_are_spaces_unless_quoted),
	        TEST(a_cap_also_bounds_defaults_and_only_a_wish_is_answered),
	        TEST(a_locked_mode_keeps_the_partitions_and_cannot_be_switched_off),
	        TEST(a_bad_item_leaves_the_rest_of_its_list_in_force),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
