/*
 * What the parts of the Perfetto writer share. Events of one time count in the order of the file. One complete event
 * ("X") anywhere would make Perfetto put ends before begins instead, and so break every slice that takes no time.
 */
#pragma once

#include "analyze/analysis.h"
#include "export/perfetto.h"

struct perfetto {
	FILE *out;
	const struct trace *trace;
	const struct excerpt *excerpt;
	int64_t from_ns, to_ns;
	char **regions, **sites; /* as JSON strings */
	struct perfetto_share {
		unsigned worker;
		uint64_t first, end;
	} * shares; /* for each location, its part of a worker's messages */
	struct perfetto_worker {
		_Alignas(64) GString *text; /* whole events that are not written yet */
		uint32_t location;
		FILE *spool; /* of struct detail_message, which wait there for their calls to be written */
		uint64_t spooled;
		GMappedFile *messages; /* the spool, once it is complete */
		bool has_waits;
	} workers[CREW_MOST_THREADS];
};

enum perfetto_track {
	TRACK_CALLS,
	TRACK_WAITS,
	TRACKS
};

/* Returns the text as a JSON string. */
char *perfetto_quote(const char *text);

/* Begins an event, whose further members the caller appends, each after a comma. */
void perfetto_open(const struct perfetto *perfetto, GString *text, char phase, uint32_t location,
                   enum perfetto_track track, int64_t time_ns);
void perfetto_close(const struct perfetto *perfetto, GString *text);

/* Writes and empties the text. An error is left in the stream. */
void perfetto_flush(const struct perfetto *perfetto, GString *text);

void perfetto_add_number(GString *text, const char *before, uint64_t number);

/* A location's counter tracks. They take all its readings, also those outside the excerpt. */
struct perfetto_counters *perfetto_counters_new(const struct perfetto *perfetto, uint32_t location, GString *text);
void perfetto_counters_add(struct perfetto_counters *counters, const struct event *event);
/* Writes the last values, unless the location has ended before the excerpt, and frees `counters`. */
void perfetto_counters_finish(struct perfetto_counters *counters, bool reaches_excerpt);

/* A location's calls, samples, messages and counters. */
gboolean perfetto_write_events(const struct perfetto *perfetto, uint32_t location, GString *text, GError **error);
