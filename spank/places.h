/*
 * Where a step's stage goes. job_container/tmpfs and its like give tasks a /tmp that no later hook sees, and that Slurm
 * may empty before a cancelled step is collected. Only a task can tell, so slurmstepd lists places, and tasks choose.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#define PLACE_COUNT 3

struct places {
	struct place {
		char *directory;
		char *stage_path;
		char *anchor; /* as much of the directory as exists */
		struct stat anchor_status;
	} all[PLACE_COUNT];
	volatile unsigned *chosen; /* shared with the tasks until they exec */
};

/* With the user's effective ids, before the tasks are forked. All the stage's paths end in the same name. */
bool places_list(struct places *places, const char *stage_path, const char *experiment);

/* As the user, in the task's view of the file system. Returns whether the stage has moved from the first place. */
bool places_choose(const struct places *places, bool speaks);

const char *places_stage_path(const struct places *places);
