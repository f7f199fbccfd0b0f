/* What `strail run` sets up around its command, as the plugin does around a job. */
#pragma once

#include "config/settings.h"
#include "merge/merge.h"

typedef struct recording {
	char *runtime;
	char *experiment;
	char *stage_path;
	char *settings;
	gboolean joined; /* the experiment is that of the job around us, which will end it */
} Recording;

/* With `experiment` it adds to that one; with NULL it creates one. */
struct recording *recording_start(const struct settings *settings, const char *experiment, const char *program,
                                  GError **error);

/* For the child: this process's environment, set to record it as the command. With NULL, set to record nothing. */
char **recording_environment(const struct recording *recording);

/* The quick part that no later command could do: takes the logs from scratch and notes how the command ended. */
gboolean recording_stop(const struct recording *recording, const struct task_end *end, GError **error);

void recording_free(struct recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)
