/*
 * The functions of gcc's OpenMP ABI that are wrapped: name, number of parameters, shape (see gomp.c), construct.
 * All parameters are integers or pointers. Those that take a body come first, up to GOMP_parallel_end.
 */
#pragma once

#define GOMP_FUNCTIONS(X)                                                                                              \
	X(GOMP_parallel, 4, parallel, PARALLEL)                                                                        \
	X(GOMP_parallel_reductions, 4, reductions, PARALLEL)                                                           \
	X(GOMP_parallel_sections, 5, parallel, SECTIONS)                                                               \
	X(GOMP_parallel_loop_static, 8, parallel, FOR)                                                                 \
	X(GOMP_parallel_loop_dynamic, 8, parallel, FOR)                                                                \
	X(GOMP_parallel_loop_guided, 8, parallel, FOR)                                                                 \
	X(GOMP_parallel_loop_runtime, 7, parallel, FOR)                                                                \
	X(GOMP_parallel_loop_nonmonotonic_dynamic, 8, parallel, FOR)                                                   \
	X(GOMP_parallel_loop_nonmonotonic_guided, 8, parallel, FOR)                                                    \
	X(GOMP_parallel_loop_nonmonotonic_runtime, 7, parallel, FOR)                                                   \
	X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, 7, parallel, FOR)                                             \
	X(GOMP_parallel_start, 3, parallel_start, PARALLEL)                                                            \
	X(GOMP_parallel_sections_start, 4, parallel_start, SECTIONS)                                                   \
	X(GOMP_parallel_loop_static_start, 7, parallel_start, FOR)                                                     \
	X(GOMP_parallel_loop_dynamic_start, 7, parallel_start, FOR)                                                    \
	X(GOMP_parallel_loop_guided_start, 7, parallel_start, FOR)                                                     \
	X(GOMP_parallel_loop_runtime_start, 6, parallel_start, FOR)                                                    \
	X(GOMP_parallel_end, 0, parallel_end, PARALLEL)                                                                \
	GOMP_LOOPS(X, GOMP_loop, 6, 5, 9)                                                                              \
	GOMP_LOOPS(X, GOMP_loop_ull, 7, 6, 10)                                                                         \
	X(GOMP_loop_end, 0, work_barrier, IMPLICIT_BARRIER)                                                            \
	X(GOMP_loop_end_cancel, 0, work_barrier, IMPLICIT_BARRIER)                                                     \
	X(GOMP_loop_end_nowait, 0, work_nowait, FOR)                                                                   \
	X(GOMP_sections_start, 1, work, SECTIONS)                                                                      \
	X(GOMP_sections2_start, 3, work, SECTIONS)                                                                     \
	X(GOMP_sections_end, 0, work_barrier, IMPLICIT_BARRIER)                                                        \
	X(GOMP_sections_end_cancel, 0, work_barrier, IMPLICIT_BARRIER)                                                 \
	X(GOMP_sections_end_nowait, 0, work_nowait, SECTIONS)                                                          \
	X(GOMP_single_start, 0, single, SINGLE)                                                                        \
	X(GOMP_single_copy_start, 0, single_copy, SINGLE)                                                              \
	X(GOMP_single_copy_end, 1, work_barrier, IMPLICIT_BARRIER)                                                     \
	X(GOMP_barrier, 0, wait, BARRIER)                                                                              \
	X(GOMP_barrier_cancel, 0, wait, BARRIER)                                                                       \
	X(GOMP_taskwait, 0, wait, TASKWAIT)                                                                            \
	X(GOMP_taskwait_depend, 1, wait, TASKWAIT)                                                                     \
	X(GOMP_taskgroup_end, 0, wait, TASKGROUP)                                                                      \
	X(GOMP_critical_start, 0, block, CRITICAL)                                                                     \
	X(GOMP_critical_end, 0, block_end, CRITICAL)                                                                   \
	X(GOMP_critical_name_start, 1, block, CRITICAL)                                                                \
	X(GOMP_critical_name_end, 1, block_end, CRITICAL)                                                              \
	X(GOMP_ordered_start, 0, block, ORDERED)                                                                       \
	X(GOMP_ordered_end, 0, block_end, ORDERED)

/* The numbers of parameters with a chunk size, without one, and in the general form. */
#define GOMP_LOOPS(X, loop, chunked, plain, general)                                                                   \
	X(loop##_start, general, work, FOR)                                                                            \
	X(loop##_static_start, chunked, work, FOR)                                                                     \
	X(loop##_dynamic_start, chunked, work, FOR)                                                                    \
	X(loop##_guided_start, chunked, work, FOR)                                                                     \
	X(loop##_runtime_start, plain, work, FOR)                                                                      \
	X(loop##_nonmonotonic_dynamic_start, chunked, work, FOR)                                                       \
	X(loop##_nonmonotonic_guided_start, chunked, work, FOR)                                                        \
	X(loop##_nonmonotonic_runtime_start, plain, work, FOR)                                                         \
	X(loop##_maybe_nonmonotonic_runtime_start, plain, work, FOR)                                                   \
	X(loop##_ordered_start, general, work, FOR)                                                                    \
	X(loop##_ordered_static_start, chunked, work, FOR)                                                             \
	X(loop##_ordered_dynamic_start, chunked, work, FOR)                                                            \
	X(loop##_ordered_guided_start, chunked, work, FOR)                                                             \
	X(loop##_ordered_runtime_start, plain, work, FOR)                                                              \
	X(loop##_doacross_start, 8, work, FOR)                                                                         \
	X(loop##_doacross_static_start, 5, work, FOR)                                                                  \
	X(loop##_doacross_dynamic_start, 5, work, FOR)                                                                 \
	X(loop##_doacross_guided_start, 5, work, FOR)                                                                  \
	X(loop##_doacross_runtime_start, 4, work, FOR)

/* These are wrapped under every runtime, since OMPT does not say when a test has failed. Fortran's end in "_". */
#define LOCK_FUNCTIONS(X) LOCK_FUNCTIONS_WITH(X, ) LOCK_FUNCTIONS_WITH(X, _)
#define LOCK_FUNCTIONS_WITH(X, suffix)                                                                                 \
	X(omp_set_lock##suffix, 1, set, SET_LOCK)                                                                      \
	X(omp_test_lock##suffix, 1, test, TEST_LOCK)                                                                   \
	X(omp_unset_lock##suffix, 1, unset, UNSET_LOCK)                                                                \
	X(omp_set_nest_lock##suffix, 1, set, SET_NEST_LOCK)                                                            \
	X(omp_test_nest_lock##suffix, 1, test, TEST_NEST_LOCK)                                                         \
	X(omp_unset_nest_lock##suffix, 1, unset, UNSET_NEST_LOCK)

/* Wrapped in gomp_task.c, or only called. */
#define OTHER_FUNCTIONS(X)                                                                                             \
	X(GOMP_task) X(GOMP_taskloop) X(GOMP_taskloop_ull) X(omp_get_thread_num) X(omp_get_num_threads)

#define ALL_GOMP_FUNCTIONS(X) GOMP_FUNCTIONS(X) LOCK_FUNCTIONS(X) OTHER_FUNCTIONS(X)

#define GOMP_FUNCTION_ID(name, ...) ID_##name,
enum gomp_function {
	ALL_GOMP_FUNCTIONS(GOMP_FUNCTION_ID) GOMP_FUNCTION_COUNT
};
