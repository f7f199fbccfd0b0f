/* One text as a site's file, an option and a job's request; what comes out has to survive the way to the nodes. */
#include "config/table.h"
#include "tests/fuzz/target.h"

#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

static void check_report(const char *message)
{
	g_assert_null(strchr(message, '\n'));
}

static void read_as_file(struct settings *settings, const uint8_t *data, size_t size)
{
	int fd = memfd_create("settings", 0);
	g_assert_true(write(fd, data, size) == (ssize_t)size);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	settings_read_file(settings, path, SOURCE_SITE, true, check_report);
	close(fd);
}

static void check_forwarding(const struct settings *settings)
{
	struct settings on_node = {0};
	g_autofree char *sent = settings_encode_given(settings);
	settings_decode(&on_node, sent, check_report);
	for (enum setting key = 0; key < SETTING_COUNT; key++)
		if (!setting_table[key].site_only && strlen(settings->values[key] ?: "") < PATH_MAX)
			g_assert_cmpstr(on_node.values[key], ==, settings->values[key]);
	settings_clear(&on_node);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct settings site = {0}, request = {0}, resolved = {0};
	g_autofree char *text = g_strndup((const char *)data, size);
	read_as_file(&site, data, size);
	settings_parse_option(&request, "trace-set", text, check_report);
	settings_decode(&request, text, check_report);
	settings_resolve(&resolved, &site, &request, (struct placement){"gpu", "physics"}, check_report);
	check_forwarding(&resolved);
	free(settings_expand_path(settings_get(&resolved, SETTING_DIR), &(struct path_facts){.job_name = text}));
	settings_clear(&site);
	settings_clear(&request);
	settings_clear(&resolved);
	return 0;
}
