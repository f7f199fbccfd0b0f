/* Wraps gcc's OpenMP ABI. Each shape of function has a pair of hooks, SHAPE_before() and SHAPE_after(). */
#include "runtime/omp/gomp_runtime.h"
#include "runtime/omp/ompt.h"
#include "runtime/omp/team.h"

typedef uintptr_t word;

struct gomp_call {
	const struct gomp_runtime *runtime;
	struct caller caller;
	enum node_kind kind;
	int arity;
	word first, second; /* the arguments; a hook may change them */
	struct fork *fork;
};

static uint32_t ask(const struct gomp_runtime *runtime, enum gomp_function question)
{
	return ((uint32_t(*)(void))runtime->functions[question])();
}

static void run_member(void *data)
{
	team_prefetch();
	const struct fork *fork = data;
	const struct gomp_runtime *runtime = fork->body.runtime, *outer_runtime = gomp_current_runtime;
	uint32_t rank = ask(runtime, ID_omp_get_thread_num), size = ask(runtime, ID_omp_get_num_threads);
	if (rank)
		team_follow(CALLER, fork, rank, size);
	else
		team_lead(size, CALLER.sp - 1);
	if (fork->body.kind != NODE_OMP_PARALLEL)
		work_begin_combined(CALLER, fork->body.kind);
	gomp_current_runtime = runtime;
	fork->body.function(fork->body.data);
	gomp_current_runtime = outer_runtime;
	if (size > 1)
		team_arrive(CALLER);
}

/* The body has the line of the directive, which the call often has not. */
INLINE void parallel_before(struct gomp_call *call)
{
	struct fork *fork = call->fork = team_fork(call->caller, call->first);
	if (!fork)
		return;
	SET_IF_CHANGED(fork->body.function, (void (*)(void *))call->first);
	SET_IF_CHANGED(fork->body.data, (void *)call->second);
	SET_IF_CHANGED(fork->body.runtime, call->runtime);
	SET_IF_CHANGED(fork->body.kind, call->kind);
	call->first = (word)run_member;
	call->second = (word)fork;
}

INLINE void parallel_after(struct gomp_call *call, word result)
{
	(void)result;
	team_join(call->caller);
}

INLINE void reductions_before(struct gomp_call *call)
{
	parallel_before(call);
	if (call->fork)
		call->fork->body.first_word = *(void **)call->fork->body.data;
}
#define reductions_after parallel_after

/* Before gcc 4.9, the primary called the body itself. */
#define parallel_start_before parallel_before
INLINE void parallel_start_after(struct gomp_call *call, word result)
{
	(void)result;
	if (!call->fork)
		return;
	team_lead(ask(call->runtime, ID_omp_get_num_threads), 0);
	if (call->kind != NODE_OMP_PARALLEL)
		work_begin_combined(call->caller, call->kind);
}

INLINE void parallel_end_before(struct gomp_call *call)
{
	if (ask(call->runtime, ID_omp_get_num_threads) > 1)
		team_arrive(call->caller);
}
#define parallel_end_after parallel_after

INLINE void nothing_after(struct gomp_call *call, word result)
{
	(void)call, (void)result;
}

/* Six arguments go in registers, and the stack moves in steps of two. */
INLINE void work_before(struct gomp_call *call)
{
	work_begin(call->caller, call->kind, call->arity > 6 ? (call->arity - 5) / 2 * 2 * sizeof(word) : 0);
}
#define work_after nothing_after

INLINE void work_nowait_before(struct gomp_call *call)
{
	work_end(call->caller);
}
#define work_nowait_after nothing_after

INLINE void wait_before(struct gomp_call *call)
{
	wait_begin(call->caller, call->kind);
}

INLINE void wait_after(struct gomp_call *call, word result)
{
	(void)result;
	wait_end(call->caller, call->kind);
}

INLINE void work_barrier_before(struct gomp_call *call)
{
	wait_begin_after_work(call->caller);
}
#define work_barrier_after wait_after

/* No call marks the end of the block, so only the choice of its thread is timed. */
#define single_before work_before
#define single_after wait_after

/* All threads but the chosen one wait here for its values; that one joins them in GOMP_single_copy_end(). */
#define single_copy_before work_before
INLINE void single_copy_after(struct gomp_call *call, word values)
{
	if (!values)
		return;
	wait_begin_after_work(call->caller);
	wait_end(call->caller, NODE_OMP_IMPLICIT_BARRIER);
}

/* Critical sections without a name share one lock in each runtime. */
INLINE uintptr_t block_lock(const struct gomp_call *call)
{
	return call->kind == NODE_OMP_ORDERED ? 0 : call->arity ? call->first : (uintptr_t)call->runtime;
}

#define block_before wait_before
INLINE void block_after(struct gomp_call *call, word result)
{
	(void)result;
	block_begin(call->caller, call->kind, block_lock(call));
}

INLINE void block_end_before(struct gomp_call *call)
{
	block_end(call->caller, call->kind, block_lock(call));
}
#define block_end_after nothing_after

INLINE void set_before(struct gomp_call *call)
{
	lock_call_begin(call->caller, call->kind, 0);
}

INLINE void set_after(struct gomp_call *call, word result)
{
	(void)result;
	lock_call_end(call->caller, call->kind, call->first);
}

#define test_before set_before
INLINE void test_after(struct gomp_call *call, word result)
{
	lock_call_end(call->caller, call->kind, (int)result ? call->first : 0);
}

INLINE void unset_before(struct gomp_call *call)
{
	lock_call_begin(call->caller, call->kind, call->first);
}

INLINE void unset_after(struct gomp_call *call, word result)
{
	(void)result;
	lock_call_end(call->caller, call->kind, 0);
}

/* The arguments after the first two. Any function may be given six, as these go in registers. */
#define REST_6(type) type a2, type a3, type a4, type a5
#define REST_0 REST_6
#define REST_1 REST_6
#define REST_3 REST_6
#define REST_4 REST_6
#define REST_5 REST_6
#define REST_7(type) REST_6(type), type a6
#define REST_8(type) REST_7(type), type a7
#define REST_9(type) REST_8(type), type a8
#define REST_10(type) REST_9(type), type a9

/* A parallel region may be a tail call from anywhere, but its body shows whose it is. */
INLINE uintptr_t origin(enum gomp_function id, word first, struct caller caller)
{
	return id < ID_GOMP_parallel_end ? first : caller.return_address;
}

/* What is not recorded here is passed on by a tail call, so that LLVM's runtime sees the program's return address. */
#define DEFINE_WRAPPER(symbol, name, arity, shape, construct, records)                                                 \
	EXPORT word symbol(word a0, word a1, REST_##arity(word));                                                      \
	EXPORT word symbol(word a0, word a1, REST_##arity(word))                                                       \
	{                                                                                                              \
		const struct gomp_runtime *runtime = gomp_runtime_of(origin(ID_##name, a0, CALLER));                   \
		__typeof__(symbol) *next = runtime->functions[ID_##name];                                              \
		if (!(records))                                                                                        \
			return next(a0, a1, REST_##arity());                                                           \
		struct gomp_call call = {runtime, known_caller(CALLER), NODE_OMP_##construct, arity, a0, a1, NULL};    \
		shape##_before(&call);                                                                                 \
		word result = next(call.first, call.second, REST_##arity());                                           \
		shape##_after(&call, result);                                                                          \
		return result;                                                                                         \
	}

#define WRAP_CONSTRUCT(name, arity, shape, construct)                                                                  \
	DEFINE_WRAPPER(name, name, arity, shape, construct, runtime->is_recorded)
GOMP_FUNCTIONS(WRAP_CONSTRUCT)

/* Under libgomp's and LLVM's versions, but not OMP_1.0: the nest locks of gcc 4.3 have another layout. */
#define WRAP_LOCK(name, arity, shape, construct)                                                                       \
	DEFINE_WRAPPER(strail_##name, name, arity, shape, construct, runtime->is_recorded || ompt_is_ours)             \
	__asm__(".symver strail_" #name ", " #name "@@OMP_3.0\n.symver strail_" #name ", " #name "@VERSION");
LOCK_FUNCTIONS(WRAP_LOCK)
