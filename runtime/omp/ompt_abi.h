/* The few parts of OMPT that strail uses. The OpenMP standard fixes these values, so no omp-tools.h is needed. */
#pragma once

#include <stdint.h>

enum ompt_event {
	OMPT_PARALLEL_BEGIN = 3,
	OMPT_TASK_CREATE = 5,
	OMPT_TASK_SCHEDULE = 6,
	OMPT_IMPLICIT_TASK = 7,
	OMPT_SYNC_REGION_WAIT = 16,
	OMPT_MUTEX_RELEASED = 17,
	OMPT_WORK = 20,
	OMPT_MUTEX_ACQUIRE = 26,
	OMPT_MUTEX_ACQUIRED = 27,
};

enum ompt_endpoint {
	OMPT_BEGIN = 1,
	OMPT_END = 2,
};

enum ompt_sync {
	OMPT_BARRIER = 1,
	OMPT_BARRIER_IMPLICIT = 2,
	OMPT_BARRIER_EXPLICIT = 3,
	OMPT_TASKWAIT = 5,
	OMPT_TASKGROUP = 6,
	OMPT_REDUCTION = 7,
	OMPT_BARRIER_PARALLEL = 9,
	OMPT_BARRIER_TEAMS = 10,
};

enum ompt_work {
	OMPT_LOOP = 1,
	OMPT_SECTIONS = 2,
	OMPT_SINGLE_EXECUTOR = 3,
	OMPT_SINGLE_OTHER = 4,
	OMPT_LOOP_STATIC = 10,
	OMPT_LOOP_OTHER = 13,
};

enum ompt_mutex {
	OMPT_CRITICAL = 5,
	OMPT_ORDERED = 7,
};

enum ompt_task_status {
	OMPT_TASK_COMPLETE = 1,
	OMPT_TASK_YIELD = 2,
	OMPT_TASK_CANCEL = 3,
	OMPT_TASK_DETACH = 4,
	OMPT_TASK_SWITCH = 7,
};

#define OMPT_TASK_IS_INITIAL 0x1
#define OMPT_TASK_IS_EXPLICIT 0x4
#define OMPT_PARALLEL_IS_LEAGUE 0x40000000

union ompt_data {
	uint64_t value;
	void *pointer;
};

typedef void *ompt_lookup(const char *name);

struct ompt_tool {
	int (*initialize)(ompt_lookup *lookup, int initial_device, union ompt_data *data);
	void (*finalize)(union ompt_data *data);
	union ompt_data data;
};

typedef struct ompt_tool *ompt_starter(unsigned omp_version, const char *runtime_version);
