#include "merge/modules.h"

#include "common/file_stamp.h"
#include "common/files.h"
#include "merge/lock.h"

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

/* Returns NULL if the directory has none. */
static char *find_copy(const char *directory, const struct module_fact *module)
{
	g_autofree char *copy = copy_path(directory, module);
	GStatBuf status;
	return !g_stat(copy, &status) && status.st_size ? g_steal_pointer(&copy) : NULL;
}

struct symbols *modules_open(const char *raw_directory, const struct module_fact *module)
{
	if (is_unchanged(module)) {
		struct symbols *symbols = symbols_open(module->path, module->path);
		/* The user may rebuild it at any moment. */
		if (is_unchanged(module))
			return symbols;
		symbols_close(symbols);
	}
	g_autofree char *copy = find_copy(raw_directory, module);
	return copy ? symbols_open(copy, module->path) : NULL;
}

/* mpirun returns before its step is collected, so the script may replace the file during the copy. */
static bool copy_original(const struct module_fact *module, const char *to)
{
	if (is_unchanged(module) && files_copy(module->path, to) && is_unchanged(module))
		return true;
	g_unlink(to);
	return false;
}

void modules_keep(const char *raw_directory, const char *stage_path, const struct module_fact *module)
{
	g_autofree char *copy = copy_path(raw_directory, module);
	if (g_file_test(copy, G_FILE_TEST_EXISTS))
		return;
	/* The second choice, as a kill may have cut it short. */
	g_autofree char *staged = find_copy(stage_path, module);
	/* Only the first of all nodes copies. */
	g_autoptr(Lock) lock = staged || is_unchanged(module) ? lock_take(copy) : NULL;
	if (!lock || g_file_test(copy, G_FILE_TEST_EXISTS))
		return;
	const char *draft = lock_workspace(lock);
	if (copy_original(module, draft) || (staged && files_copy(staged, draft)))
		g_rename(draft, copy);
}
