/* The file operations that GLib lacks. */
#pragma once

#include <glib.h>
#include <sys/stat.h>

/* Returns the sorted names in `directory` that end in `suffix`; none if it cannot be read. */
GPtrArray *files_list(const char *directory, const char *suffix);

/* Removes a file or a tree, following no symbolic link. A missing one is no error. */
gboolean files_remove_tree(const char *path);

/* Makes a file, or a directory's entries, durable. */
gboolean files_sync(const char *path, GError **error);

/* Makes `from` durable and renames it. */
gboolean files_publish(const char *from, const char *to, GError **error);

/* Returns a name in `directory` that nobody else uses, and that ends in ".tmp". */
char *files_temporary(const char *directory);

/* Copies to a new file, and leaves none on failure. Fails if `to` exists. */
gboolean files_copy(const char *from, const char *to);

/* files_sync() for a directory and all that is in it. */
gboolean files_sync_tree(const char *directory, GError **error);
