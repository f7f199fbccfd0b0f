/* The linker routes two calls through this file, which changes the binary between strail's check and its use. */
#include "merge/modules.h"

#include "common/file_stamp.h"
#include "common/log_format.h"
#include "tests/unit/directory.h"

#include <setjmp.h>

#include <cmocka.h>

#define BINARY "app"
#define RAN "the version that ran"

gboolean real_copy(const char *from, const char *to) __asm__("__real_files_copy");
gboolean late_copy(const char *from, const char *to) __asm__("__wrap_files_copy");
struct symbols *real_open(const char *file, const char *original_path) __asm__("__real_symbols_open");
struct symbols *late_open(const char *file, const char *original_path) __asm__("__wrap_symbols_open");

static enum change {
	NONE,
	REMOVAL,
	REBUILD,
	CHANGES
} change;

static char id[FILE_STAMP_BYTES], kept[64], staged[64], opened[64];
static const struct module_fact module = {.id = id, .path = BINARY};

static void read_text(const char *path, char text[64])
{
	g_autofree char *contents = NULL;
	g_strlcpy(text, g_file_get_contents(path, &contents, NULL, NULL) ? contents : "", 64);
}

static void change_binary(void)
{
	if (change == REMOVAL)
		unlink(BINARY);
	else if (change == REBUILD)
		assert_true(g_file_set_contents(BINARY, "a later version", -1, NULL));
}

gboolean late_copy(const char *from, const char *to)
{
	change_binary();
	return real_copy(from, to);
}

struct symbols *late_open(const char *file, const char *original_path)
{
	change_binary();
	read_text(file, opened);
	return real_open(file, original_path);
}

static void build_binary(void)
{
	assert_true(files_remove_tree("raw") && files_remove_tree("stage"));
	assert_false(mkdir("raw", 0700) || mkdir("stage", 0700));
	assert_true(g_file_set_contents(BINARY, RAN, -1, NULL));
	file_stamp(BINARY, id);
	g_snprintf(kept, sizeof(kept), "raw/%s" MODULE_SUFFIX, id);
	g_snprintf(staged, sizeof(staged), "stage/%s" MODULE_SUFFIX, id);
}

static void only_the_version_that_ran_is_kept(void **state G_GNUC_UNUSED)
{
	for (change = NONE; change < CHANGES; change++) {
		for (int is_staged = 0; is_staged <= 1; is_staged++) {
			char text[64];
			build_binary();
			assert_true(!is_staged || real_copy(BINARY, staged));
			modules_keep("raw", "stage", &module);
			read_text(kept, text);
			assert_string_equal(text, is_staged || change == NONE ? RAN : "");
		}
	}
}

static void only_the_version_that_ran_gives_names(void **state G_GNUC_UNUSED)
{
	for (change = NONE; change < CHANGES; change++) {
		for (int is_kept = 0; is_kept <= 1; is_kept++) {
			build_binary();
			assert_true(!is_kept || real_copy(BINARY, kept));
			struct symbols *symbols = modules_open("raw", &module);
			assert_string_equal(symbols ? opened : "none", is_kept || change == NONE ? RAN : "none");
			g_clear_pointer(&symbols, symbols_close);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(only_the_version_that_ran_is_kept),
	        cmocka_unit_test(only_the_version_that_ran_gives_names),
	};
	return cmocka_run_group_tests(tests, enter_directory, remove_directory);
}
