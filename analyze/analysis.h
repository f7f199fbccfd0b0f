/* From a trace to analysis.sqlite: profile, wait states, their causes, and what efficiency is computed from. */
#pragma once

#include "analyze/crew.h"
#include "analyze/trace.h"
#include "common/wait_kinds.h"

#define ANALYSIS_FILE "analysis.sqlite"

/* What the analysis found on one location, for timelines. Each kind comes in the order of its times there. */
struct detail_message {
	int64_t send_ns, receive_ns; /* as the sending call begins, and as the receiving one ends */
	uint32_t peer;               /* a location */
	uint32_t comm, tag;
	uint64_t bytes;
	bool is_send; /* a matched message comes once on each side */
	uint64_t id;  /* the same on both sides, and no other message's */
};

struct detail_wait {
	int64_t begin_ns, end_ns;
	enum wait_kind kind; /* never WAIT_WRONG_ORDER or a completion */
	uint32_t cause;      /* a location */
};

/* A location's calls come from one worker, between begin() and end(). All locations are visited. */
struct analysis_visitor {
	void (*begin)(uint32_t location, unsigned worker, void *context);
	void (*message)(const struct detail_message *message, unsigned worker, void *context);
	void (*wait)(const struct detail_wait *wait, unsigned worker, void *context);
	void (*critical)(int64_t begin_ns, int64_t end_ns, unsigned worker, void *context);
	gboolean (*end)(uint32_t location, unsigned worker, void *context, GError **error);
	void *context;
};

/* All zero gives the defaults. */
struct analysis_options {
	bool keeps_clocks;      /* no repair */
	int64_t from_ns, to_ns; /* only this part of the trace counts; to_ns 0 for its end */
	uint64_t memory_bytes;  /* of each task's whole process, before tables go to disk */
	const char *scratch;    /* where they go; tasks must share it. By default $TMPDIR, or beside the result */
	const struct analysis_visitor *visitor;
};

/*
 * Publishes the result at `path`, by rename, from task 0; the result does not depend on the crew. A location's id there
 * is its index in the trace. Sets trace->jumps if it repairs clocks.
 */
gboolean analysis_run(struct trace *trace, const struct crew *crew, const struct analysis_options *options,
                      const char *path, GError **error);

/* Whether `path` holds this release's analysis of the archive as it is now. */
gboolean analysis_is_current(const char *path, const char *anchor_path);
