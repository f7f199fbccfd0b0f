#include "merge/modules.h"

#include "common/file_stamp.h"
#include "common/files.h"
#include "merge/lock.h"
#include "merge/symbols.h"

#include <glib/gstdio.h>

const char *modules_build_id(const struct module_fact *module)
{
	return g_str_has_prefix(module->id, FILE_STAMP_PREFIX) ? NULL : module->id;
}

static bool is_unchanged(const struct module_fact *module)
{
	char stamp[FILE_STAMP_BYTES];
	if (!module->id || !g_file_test(module->path, G_FILE_TEST_IS_REGULAR))
		return false;
	return modules_build_id(module) ? symbols_file_has_build_id(module->path, module->id)
	                                : !strcmp(file_stamp(module->path, stamp), module->id);
}

static char *copy_path(const char *directory, const struct module_fact *module)
{
	return g_strdup_printf("%s/%s" MODULE_SUFFIX, directory, module->id);
}

char *modules_find(const char *directory, const struct module_fact *module)
{
	g_autofree char *copy = copy_path(directory, module);
	if (is_unchanged(module))
		return g_strdup(module->path);
	GStatBuf status;
	return !g_stat(copy, &status) && status.st_size ? g_steal_pointer(&copy) : NULL;
}

void modules_keep(const char *raw_directory, const char *stage_path, const struct module_fact *module)
{
	g_autofree char *copy = copy_path(raw_directory, module);
	if (g_file_test(copy, G_FILE_TEST_EXISTS))
		return;
	g_autofree char *source = modules_find(stage_path, module);
	/* Only the first of all nodes copies. */
	g_autoptr(Lock) lock = source ? lock_take(copy) : NULL;
	if (lock && !g_file_test(copy, G_FILE_TEST_EXISTS) && files_copy(source, lock_workspace(lock)))
		g_rename(lock_workspace(lock), copy);
}
