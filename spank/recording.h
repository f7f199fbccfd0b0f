/* Turns recording on for what a step or salloc is about to start. */
#pragma once

#include "common/launch.h"
#include "config/settings.h"

#include <slurm/spank.h>

/*
 * With the user's effective ids. Announces a new stage for `step`, a number or STAGE_SCRIPT, and puts the runtime into
 * the job's environment. *stage points to `step` and to the facts' node. Returns false after saying why not.
 */
bool recording_start(spank_t spank, const char *experiment, const struct settings *settings,
                     const struct path_facts *facts, const char *step, struct stage *stage);
