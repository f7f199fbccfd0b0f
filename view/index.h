/* What the builders of the index and its queries share. */
#pragma once

#include "view/index_file.h"
#include "view/index_functions.h"
#include "view/query.h"

struct view_index {
	struct trace *trace;
	struct view_functions functions;
	char *fingerprint, *timeline_path, *overlay_path, *bands_path, *analysis_path;
	bool digests_all; /* also where that does not pay; tests set it */

	GMutex lock; /* for the rest */
	struct index_file *timeline, *overlay, *bands;
	struct index_status status;
};

/* Each writes and publishes its file. The overlay's also stores the analysis, and may set the trace's jumps. */
gboolean index_write_timeline(const struct view_index *index, const struct crew *crew, GError **error);
gboolean index_write_overlay(struct view_index *index, const struct crew *crew, GError **error);

/* Likewise, from the two others, for a crew of one task. */
gboolean index_write_bands(const struct view_index *index, struct index_file *timeline, struct index_file *overlay,
                           const struct crew *crew, GError **error);
