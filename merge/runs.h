/* Sorts collected processes into runs. */
#pragma once

#include "merge/facts.h"

struct process {
	char *name; /* of its raw file */
	struct facts facts;
	uint32_t rank;
	bool parent_finished; /* it is a fork, whose parent may have ended it on purpose */
};

struct run {
	GPtrArray *processes; /* by rank */
	bool is_mpi;
	uint32_t ranks; /* the world's size; more than the processes if some are missing */
	double start_time;
	double duration_s;
	double mpi_share;
};

/* Returns the runs by start time. Adds the names of files that cannot be read to `damaged`, if it is not NULL. */
GPtrArray *runs_gather(const char *raw_directory, const GPtrArray *names, GPtrArray *damaged);

static inline const struct process *run_process(const struct run *run, guint index)
{
	return run->processes->pdata[index];
}

static inline const struct facts *run_facts(const struct run *run)
{
	return &run_process(run, 0)->facts;
}

/* Whether it ended as a program should, whatever its exit status. */
bool process_finished(const struct process *process);
