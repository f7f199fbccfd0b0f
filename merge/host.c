#include "merge/host.h"

#include <glib.h>
#include <stdio.h>

/* Returns what follows `prefix` and a colon on the first line that has them. Reads no further: cpuinfo is slow. */
static char *read_value(const char *path, const char *prefix)
{
	char line[256];
	char *value = NULL;
	FILE *file = fopen(path, "re");
	while (file && !value && fgets(line, sizeof(line), file))
		if (g_str_has_prefix(line, prefix))
			value = g_strstrip(g_strdup(line + strlen(prefix) + strspn(line + strlen(prefix), " \t:")));
	if (file)
		fclose(file);
	return value ? value : g_strdup("");
}

const char *host_cpu_model(void)
{
	static char *model;
	if (g_once_init_enter(&model))
		g_once_init_leave(&model, read_value("/proc/cpuinfo", "model name"));
	return model;
}

const char *host_boot_id(void)
{
	static char *id;
	if (g_once_init_enter(&id))
		g_once_init_leave(&id, read_value("/proc/sys/kernel/random/boot_id", ""));
	return id;
}

bool host_process_runs(long pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%ld/status", pid);
	g_autofree char *state = read_value(path, "State");
	g_autofree char *threads = read_value(path, "Threads");
	/* A main thread that has left the others to it is a zombie too. */
	return *state && ((*state != 'Z' && *state != 'X') || g_ascii_strtoll(threads, NULL, 10) > 1);
}
