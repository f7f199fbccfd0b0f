/* Assembles a run's communicators from what each member logged of itself. */
#pragma once

#include "merge/definitions.h"
#include "merge/runs.h"

struct comms {
	GPtrArray *in_order; /* a parent before its children; the index is the global id */
	GHashTable *by_key;
};

void comms_init(struct comms *comms, const struct run *run);

/* A process's local ids are below this. */
uint32_t comms_local_limit(const struct facts *facts);

/* Returns the global id of a process's communicator with this key, or OTF2_UNDEFINED_COMM. */
OTF2_CommRef comms_find(const struct comms *comms, uint64_t key);

/* Returns the map from a process's local ids to the global ones, as uint32_t. */
GArray *comms_map(const struct comms *comms, const struct facts *facts);

/* The ranks' locations must be defined by now. */
void comms_define(const struct comms *comms, const struct run *run, struct definitions *definitions);

void comms_clear(struct comms *comms);
