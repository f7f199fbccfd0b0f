/* Assembles a run's communicators from what each member logged of itself. */
#pragma once

#include "merge/definitions.h"
#include "merge/runs.h"
#include "merge/teams.h"

struct comms {
	GPtrArray *in_order; /* a parent before its children; the index is the global id */
	GHashTable *by_key;
	GPtrArray *rank_groups; /* GBytes of world ranks; they follow the group of all locations */
	GHashTable *rank_group_ids;
	GHashTable *process_teams; /* by facts; their ids follow those of MPI */
};

void comms_init(struct comms *comms, const struct run *run);

/* A process's local ids for MPI are below this; those of its teams follow. */
uint32_t comms_local_limit(const struct facts *facts);

/* Returns the global id of a process's communicator with this key, or OTF2_UNDEFINED_COMM. */
OTF2_CommRef comms_find(const struct comms *comms, uint64_t key);

/* Returns the map from a process's local ids to the global ones, as uint32_t. */
GArray *comms_map(const struct comms *comms, const struct facts *facts);

/* A process's groups of threads, and the global id of the first. The threads' domain defines them. */
const struct teams *comms_teams(const struct comms *comms, const struct facts *facts);
OTF2_CommRef comms_first_team(const struct comms *comms, const struct facts *facts);

/* Returns the id that the group of these world ranks, as uint64_t, will have. Before comms_define(). */
OTF2_GroupRef comms_rank_group(struct comms *comms, const GArray *members);

/* The ranks' locations must be defined by now, and no group. */
void comms_define(struct comms *comms, const struct run *run, struct definitions *definitions);

void comms_clear(struct comms *comms);
