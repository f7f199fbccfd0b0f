/* Only strail-job links Slurm, so the merge asks it. */
#include "merge/merge.h"

char *merge_part_path(const char *name)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *directory = g_path_get_dirname(self ? self : ".");
	g_autofree char *relative =
	        g_strconcat(g_str_has_suffix(directory, "/bin") ? "../lib/strail/" : "", name, NULL);
	return g_canonicalize_filename(relative, directory);
}

json_t *merge_ask_controller(const char *job_id)
{
	g_autofree char *program = merge_part_path("strail-job");
	const char *command[] = {program, "describe", job_id, NULL};
	g_autofree char *answer = NULL;
	g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_DEFAULT, NULL, NULL, &answer, NULL, NULL, NULL);
	return answer ? json_loads(answer, 0, NULL) : NULL;
}
