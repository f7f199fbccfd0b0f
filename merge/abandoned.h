/* What jobs left in scratch because nothing collected it, as after a node's crash. */
#pragma once

#include <stdint.h>

/*
 * Removes the calling user's stages of `node`, and counters, from the directory that holds `stage_path`: those that
 * have not changed for `age_s` and whose job has no process here. Follows no link below that directory.
 */
void abandoned_remove(const char *stage_path, const char *node, int64_t age_s);
