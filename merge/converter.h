/* The state of one thread's conversion to OTF2 events. */
#pragma once

#include "merge/facts.h"
#include "merge/table.h"

#include <otf2/otf2.h>

#define NO_CALL UINT32_MAX

struct converter {
	OTF2_EvtWriter *writer;
	OTF2_AttributeList *attributes;
	const struct facts *facts;
	const struct table *table;
	uint32_t thread;
	struct contexts *contexts; /* NULL in a trace of plain Enter and Leave events */
	uint32_t comm_limit;
	uint64_t end_ticks;

	bool is_off;
	struct marks *marks;
	uint32_t comm;
	uint32_t call;    /* the one that has been entered, or NO_CALL */
	GArray *regions;  /* the open ones' nodes */
	uint64_t written; /* the time of the last event */
	uint64_t ticks;   /* the end of the last record */

	GQueue *readings;       /* of counters: in the log already, but later than `written` */
	uint64_t reading_ticks; /* of the first of them, or UINT64_MAX */
};

/* These return false for a damaged record. `gap` is the time since the last one's end. */
bool converter_advance(struct converter *to, uint64_t gap);
bool converter_enter_region(struct converter *to, uint32_t node, uint64_t gap);
bool converter_leave_region(struct converter *to, uint64_t gap);

/* Writes those up to `ticks`. */
void converter_write_readings(struct converter *to);

static inline void converter_leave(const struct converter *to, uint32_t node)
{
	if (to->contexts)
		OTF2_EvtWriter_CallingContextLeave(to->writer, NULL, to->ticks, node);
	else
		OTF2_EvtWriter_Leave(to->writer, NULL, to->ticks, node);
}

/* The time for an event that starts something in the last call: as it is entered. */
static inline uint64_t at_enter(const struct converter *to)
{
	return to->written;
}

/* The time for an event that ends something in the last call: as it is left. */
static inline uint64_t at_leave(struct converter *to)
{
	if (G_UNLIKELY(to->reading_ticks <= to->ticks))
		converter_write_readings(to);
	return to->written = to->ticks;
}

/* The time for an event outside calls: that of the last record with a time. */
static inline uint64_t after_call(struct converter *to)
{
	at_leave(to);
	if (to->call != NO_CALL)
		converter_leave(to, to->call);
	to->call = NO_CALL;
	return to->written;
}
