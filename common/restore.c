#include "common/restore.h"

#include "common/launch.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRELOAD_ENTRY LAUNCH_PRELOAD "="
#define KEPT_MAX 16
/* The copy is on the caller's stack, which may be small. A larger environment goes on as it is. */
#define COPY_MAX_BYTES 16384

static struct {
	const char *preload; /* NULL if there is nothing to restore */
	char *entries[KEPT_MAX];
	size_t count;
	struct stat root;
} kept;

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* The last entry counts, as it does for the loader. */
static const char *value_of(char *const environment[], const char *prefix)
{
	const char *value = NULL;
	for (; environment && *environment; environment++)
		if (starts_with(*environment, prefix))
			value = *environment + strlen(prefix);
	return value;
}

void restore_remember(char *const environment[])
{
	if (!value_of(environment, LAUNCH_EXPERIMENT "=") || stat("/", &kept.root))
		return;
	kept.preload = value_of(environment, PRELOAD_ENTRY);
	for (kept.count = 0; *environment && kept.count < KEPT_MAX; environment++)
		if (starts_with(*environment, LAUNCH_PREFIX))
			kept.entries[kept.count++] = *environment;
}

/* Under another root, the runtime or the libc that it needs may be missing, and the loader would complain. */
static bool can_load_runtime(void)
{
	size_t length;
	const char *runtime = launch_find_runtime(kept.preload, &length);
	struct stat root;
	if (!runtime || stat("/", &root) || root.st_dev != kept.root.st_dev || root.st_ino != kept.root.st_ino)
		return false;
	char path[length + 1];
	*(char *)mempcpy(path, runtime, length) = '\0';
	return !access(path, R_OK);
}

static void fill_copy(char **copy, char *const environment[], char *preload_entry)
{
	bool has_variables = value_of(environment, LAUNCH_EXPERIMENT "=");
	for (; environment && *environment; environment++)
		if (!starts_with(*environment, PRELOAD_ENTRY) &&
		    (has_variables || !starts_with(*environment, LAUNCH_PREFIX)))
			*copy++ = *environment;
	for (size_t i = 0; !has_variables && i < kept.count; i++)
		*copy++ = kept.entries[i];
	*copy++ = preload_entry;
	*copy = NULL;
}

int restore_around(char *const environment[], int (*start)(char *const environment[], const void *context),
                   const void *context)
{
	if (!kept.preload)
		return start(environment, context);
	size_t length, slots = KEPT_MAX + 2;
	const char *preload = value_of(environment, PRELOAD_ENTRY);
	for (char *const *entry = environment; entry && *entry; entry++)
		slots++;
	size_t entry_bytes = strlen(PRELOAD_ENTRY) + launch_preload_size(preload, kept.preload);
	bool is_whole = launch_find_runtime(preload, &length) && value_of(environment, LAUNCH_EXPERIMENT "=");
	if (is_whole || slots * sizeof(char *) + entry_bytes > COPY_MAX_BYTES || !can_load_runtime())
		return start(environment, context);
	char *copy[slots], entry[entry_bytes];
	launch_edit_preload(stpcpy(entry, PRELOAD_ENTRY), preload, kept.preload);
	fill_copy(copy, environment, entry);
	return start(copy, context);
}
