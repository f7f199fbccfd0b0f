/* A look at the runs that are still going on. It changes nothing in their stages. */
#pragma once

#include "common/experiment.h"

/* Copies the tables of this node's pending stages into `directory`. */
gboolean peek_node(const char *experiment, const char *node, const char *directory, GError **error);

/* Returns, from those copies, an object for each run that has a live process: as in the manifest, with fewer keys. */
json_t *peek_runs(const char *experiment, const char *directory);
