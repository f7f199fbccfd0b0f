#include "common/files.h"

#include "common/error.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *files_list(const char *directory, const char *suffix)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
	for (const char *name; entries && (name = g_dir_read_name(entries));)
		if (g_str_has_suffix(name, suffix))
			g_ptr_array_add(names, g_strdup(name));
	g_ptr_array_sort(names, compare_names);
	return names;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path) && errno != ENOENT;
}

gboolean files_remove_tree(const char *path)
{
	return !nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) || errno == ENOENT;
}

gboolean files_sync(const char *path, GError **error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	/* Some file systems cannot sync a directory, and need not. */
	gboolean synced = (fd >= 0 && (!fsync(fd) || errno == EINVAL)) || fail_errno(error, "cannot write %s", path);
	if (fd >= 0)
		close(fd);
	return synced;
}

gboolean files_publish(const char *from, const char *to, GError **error)
{
	return files_sync(from, error) && (!rename(from, to) || fail_errno(error, "cannot create %s", to));
}

char *files_temporary(const char *directory)
{
	g_autofree char *unique = g_uuid_string_random();
	return g_strdup_printf("%s/%s.tmp", directory, unique);
}

gboolean files_copy(const char *from, const char *to)
{
	int target = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (target < 0)
		return FALSE;
	int source = open(from, O_RDONLY | O_CLOEXEC);
	ssize_t copied;
	while ((copied = sendfile(target, source, NULL, G_MAXINT)) > 0)
		continue;
	close(source);
	if (!close(target) && !copied)
		return TRUE;
	unlink(to);
	return FALSE;
}

static void list_tree(const char *path, GPtrArray *paths)
{
	g_autoptr(GPtrArray) names = files_list(path, "");
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *child = g_build_filename(path, names->pdata[i], NULL);
		list_tree(child, paths);
	}
	/* Start all the writing first, so that the waits overlap. */
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	close(fd);
	g_ptr_array_add(paths, g_strdup(path));
}

gboolean files_sync_tree(const char *directory, GError **error)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	list_tree(directory, paths);
	for (guint i = 0; i < paths->len; i++)
		if (!files_sync(paths->pdata[i], error))
			return FALSE;
	return TRUE;
}
