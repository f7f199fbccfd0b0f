/* OpenMP's constructs as kinds of region: id, name as Score-P spells it, OTF2 role. */
#pragma once

#define CONSTRUCTS(X)                                                                                                  \
	X(PARALLEL, "!$omp parallel", PARALLEL)                                                                        \
	X(IMPLICIT_BARRIER, "!$omp implicit barrier", IMPLICIT_BARRIER)                                                \
	X(BARRIER, "!$omp barrier", BARRIER)                                                                           \
	X(FOR, "!$omp for", LOOP)                                                                                      \
	X(SECTIONS, "!$omp sections", SECTIONS)                                                                        \
	X(SINGLE, "!$omp single", SINGLE)                                                                              \
	X(CRITICAL, "!$omp critical", CRITICAL)                                                                        \
	X(CRITICAL_BLOCK, "!$omp critical sblock", CRITICAL_SBLOCK)                                                    \
	X(ORDERED, "!$omp ordered", ORDERED)                                                                           \
	X(ORDERED_BLOCK, "!$omp ordered sblock", ORDERED_SBLOCK)                                                       \
	X(TASK, "!$omp task", TASK)                                                                                    \
	X(TASKWAIT, "!$omp taskwait", TASK_WAIT)                                                                       \
	X(TASKGROUP, "!$omp taskgroup", TASK_WAIT)                                                                     \
	X(SET_LOCK, "omp_set_lock", WRAPPER)                                                                           \
	X(TEST_LOCK, "omp_test_lock", WRAPPER)                                                                         \
	X(UNSET_LOCK, "omp_unset_lock", WRAPPER)                                                                       \
	X(SET_NEST_LOCK, "omp_set_nest_lock", WRAPPER)                                                                 \
	X(TEST_NEST_LOCK, "omp_test_nest_lock", WRAPPER)                                                               \
	X(UNSET_NEST_LOCK, "omp_unset_nest_lock", WRAPPER)
