/*
 * What is recorded beside calls, regions and samples comes in domains. Each has a range of record kinds and facts of
 * its own, and adds its events, definitions, profile tables and manifest keys here. Any hook may be NULL.
 */
#pragma once

#include "merge/comms.h"
#include "merge/converter.h"
#include "merge/run_record.h"

#include <sqlite3.h>

/* The run that is being sealed. */
struct run_outputs {
	const struct run *run;
	struct names *names;
	struct run_record *record;
	sqlite3 *profile;                /* inside a transaction */
	struct definitions *definitions; /* NULL in the profile modes, like comms */
	struct comms *comms;
};

/* Runs a statement on the profile and resets it. A failure becomes a loss of the run. */
void domain_insert(const struct run_outputs *outputs, sqlite3_stmt *statement);

struct domain {
	enum record_kind first_kind;
	uint8_t record_words[DOMAIN_RECORD_KINDS]; /* by kind, from the first; 0 for those not in use */

	/* Converting, on any thread. `*state` is the domain's own for one thread of the program, and NULL at first. */
	bool (*write_event)(struct converter *to, void **state, enum record_kind kind, uint64_t value,
	                    const uint64_t *record); /* returns false for a damaged record */
	void (*begin_events)(struct converter *to, void **state);
	/* As the trace goes off or ends: before each region that is still open is left, and at last with node 0. */
	void (*cut_events)(struct converter *to, void **state, uint32_t node);
	void (*end_events)(struct converter *to, void **state);

	/* Sealing. `local` takes the thread's mapping tables, and is NULL in the profile modes. */
	void *(*open)(const struct run_outputs *outputs);
	void (*add_thread)(void *state, const struct named_table *named, OTF2_DefWriter *local);
	void (*close)(void *state); /* all locations and communicators are defined by now */
};

enum {
	DOMAIN_COUNT = 5
};
extern const struct domain *const domains[DOMAIN_COUNT];

extern const struct domain rma_domain, threads_domain, io_domain, counters_domain, functions_domain;
