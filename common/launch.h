/* What a launcher (the plugin or `strail run`) hands to the runtime. Needs libc alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define LAUNCH_RUNTIME "libstrail.so"
#define LAUNCH_PRELOAD "LD_PRELOAD"
/* Of the variables below. */
#define LAUNCH_PREFIX "_STRAIL_"

/* Absolute path of the job's experiment. */
#define LAUNCH_EXPERIMENT "_STRAIL_EXPERIMENT"
/* The resolved settings: key=value joined by commas, values percent-encoded, sizes in bytes and times in seconds. */
#define LAUNCH_SETTINGS "_STRAIL_SETTINGS"
/*
 * The stage of a script (batch step, salloc, `strail run`) and that of a step, which wins. They have two names because
 * MPICH's mpiexec copies the script's variables over those of the step that holds its ranks.
 */
#define LAUNCH_SCRIPT_STAGE "_STRAIL_STAGE"
#define LAUNCH_STEP_STAGE "_STRAIL_STEP_STAGE"
/* "<pid>:<global task id>" of a step's own task, or of the command of `strail run`. */
#define LAUNCH_TASK "_STRAIL_TASK"

/* "<pid>-<time>" of an mpirun or mpiexec, set by the runtime in it: their own names for a world repeat, or are missing.
 */
#define LAUNCH_ID "_STRAIL_LAUNCH"

/* Set inside a container's image, whose files the merge cannot see. */
#define LAUNCH_IN_IMAGE "_STRAIL_IN_IMAGE"

/* Returns NULL if the runtime can be preloaded from that path; else the cause and remedy, for the caller to free. */
char *launch_check_runtime(const char *runtime);

/* Finds the runtime, of any installation, in a value of LD_PRELOAD, which may be NULL. Async-signal-safe. */
const char *launch_find_runtime(const char *list, size_t *length);

/*
 * Writes the entries of `list` without any runtime, and then the one in `with`, if there is one: a sanitizer's library
 * has to come first. Both may be NULL. `out` needs launch_preload_size() bytes. Async-signal-safe.
 */
void launch_edit_preload(char *out, const char *list, const char *with);
size_t launch_preload_size(const char *list, const char *with);

/* The same for the caller to free, or NULL. */
char *launch_new_preload(const char *list, const char *with);

/* The step name of every script's stage. */
#define STAGE_SCRIPT "script"

/*
 * A stage is the scratch directory of one step on one node. The launcher picks a name that nobody can guess; the first
 * process that records creates it, and collecting removes it.
 */
struct stage {
	const char *path;
	const char *node;
	const char *step;   /* the step's number, or STAGE_SCRIPT */
	const char *launch; /* the LAUNCH_ID that the step was started with, or NULL */
};

/* Whatever the umask: raw/ holds copies of programs, and markers that tell the merge what to remove. */
#define RAW_MODE 0700

#define STAGE_MARKER_SUFFIX ".pending"

/* Symbolic links in raw/ whose text is a line of the runtime: one that has been printed, and one that tells a loss. */
#define LAUNCH_SAID_SUFFIX ".said"
#define LAUNCH_LOSS_SUFFIX ".loss"

/* Returns "<scratch>/strail-<job>.<step>.<node>.<random>" for the caller to free, or NULL. Touches no file. */
char *stage_new_path(const char *scratch, const char *job_id, const char *step, const char *node);

/* Returns the path of the stage's marker in the experiment for the caller to free, or NULL. */
char *stage_marker_path(const char *experiment, const char *stage_path);

/*
 * As the job's user, before any task starts. Leaves a marker (node, step, launch and path, a line each) that stays
 * until the stage is collected, so that sealing knows what is still to come. Returns 0 or -errno.
 */
int stage_announce(const char *experiment, const struct stage *stage);

/*
 * The paths of two more things that a stage's processes may create; both async-signal-safe, and false if too long. The
 * spill directory, in the experiment, takes what is large where scratch is memory. The counter, in scratch, has the
 * bytes that all the job's stages on the node have traced, and stays until the job's end.
 */
bool stage_spill_path(char *path, size_t size, const char *experiment, const char *stage_path);
bool stage_counter_path(char *path, size_t size, const char *experiment, const char *stage_path);

/* Whether the stage and its marker are both gone from an experiment that is still there. Async-signal-safe. */
bool stage_was_collected(const char *experiment, const char *stage_path);

/* The link that says that a stage has been created, so that its removal is noticed. Async-signal-safe; false if too
 * long. */
bool stage_used_path(char *path, size_t size, const char *experiment, const char *stage_path);

/* Enters a step's loss on a node in the experiment, as far as that can still be written to. */
void stage_note_loss(const char *experiment, const struct stage *stage, const char *what_happened);

/* In raw/, a file for each node that has work left at the job's end. It spares them a listing of all nodes' files. */
#define NODE_LISTS "nodes"

/* Adds a line with the name of a file that the node is about to make in raw/. If that fails, the list becomes
 * unreadable for good. */
void stage_list_for_node(const char *raw_directory, const char *node, const char *name);
