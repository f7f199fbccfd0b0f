/* One thread's records to OTF2 events. Their ids are the thread's node ids, which sealing maps to global ones. */
#pragma once

#include "merge/marks.h"
#include "merge/raw.h"

#include <otf2/otf2.h>

struct event_counts {
	uint64_t written;
	uint64_t lost; /* to damage; at most this many */
};

/* Reads the thread's blocks of events from `raw`. Whatever they hold, the events are in order and balanced. Appends to
 * `marks`. */
struct event_counts events_convert(struct raw *raw, const struct facts *facts, const struct table *table,
                                   uint32_t thread, OTF2_EvtWriter *writer, GArray *marks);
