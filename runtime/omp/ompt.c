/* LLVM's and Intel's runtimes report their constructs to a tool, which they find by the name ompt_start_tool. */
#include "runtime/omp/ompt.h"

#include "runtime/omp/addresses.h"
#include "runtime/omp/gomp_runtime.h"
#include "runtime/omp/ompt_abi.h"
#include "runtime/omp/task.h"
#include "runtime/omp/team.h"
#include "runtime/warn.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

/* A task's one word of data holds its id, the number of its line, and two flags. */
#define TASK_LINE_BITS 14
#define TASK_HAS_LINE (1ULL << 62)
#define TASK_HAS_RUN (1ULL << 63)

/* clang passes up to three arguments of a loop on the stack. */
#define LOOP_PUSHED_BYTES 32
#define RUNTIME_FRAMES_MAX 16

/* The data of a teams construct's regions, which are not recorded. */
#define LEAGUE ((void *)1)

bool ompt_is_ours;

/* LLVM begins each team of a league with a parallel region that is not the program's. */
static THREAD_LOCAL bool has_joined_league;

/* The data of a worker's last region. LLVM keeps a team, so that of the next will be there too. */
static THREAD_LOCAL const void *last_parallel;

static struct address_table task_lines;
static uintptr_t runtime_start, runtime_bytes;

INLINE bool is_programs(uintptr_t code)
{
	return code && code - runtime_start >= runtime_bytes && !is_strail(code);
}

/* Returns 0 if the program's frame is gone, after a tail call. */
__attribute__((noinline)) static uintptr_t search_return_address(struct caller caller)
{
	struct thread *thread = region_open(caller);
	if (!thread)
		return 0;
	int saved_errno = errno;
	bool is_complete;
	uintptr_t limit = thread->scope->frame_limit ? thread->scope->frame_limit : UINTPTR_MAX, found = 0;
	uint32_t count = unwind(NULL, limit, thread->frames, RUNTIME_FRAMES_MAX, &is_complete);
	for (uint32_t i = 0; i < count && !found; i++)
		found = is_programs(thread->frames[i].pc) ? thread->frames[i].pc + 1 : 0;
	errno = saved_errno;
	call_close(thread);
	return found;
}

/* LLVM gives an address of its own for a taskloop, and at random while other threads leave critical sections. */
INLINE struct caller program_caller(const void *return_address, struct caller callback)
{
	uintptr_t given = (uintptr_t)return_address;
	return (struct caller){likely(is_programs(given)) ? given : search_return_address(callback), callback.sp};
}

static void on_parallel_begin(union ompt_data *task, const void *frame, union ompt_data *parallel, unsigned requested,
                              int flags, const void *return_address)
{
	(void)task, (void)frame, (void)requested;
	parallel->pointer = flags & OMPT_PARALLEL_IS_LEAGUE || (has_joined_league && !return_address) ? LEAGUE : NULL;
	has_joined_league = false;
	if (parallel->pointer)
		return;
	struct caller caller = program_caller(return_address, CALLER);
	parallel->pointer = team_fork(caller, caller.return_address ? caller.return_address - 1 : 0);
	if (parallel->pointer)
		self->omp.led->tool_address = return_address;
}

static void on_implicit_task(enum ompt_endpoint endpoint, union ompt_data *parallel, union ompt_data *task,
                             unsigned size, unsigned rank, int flags)
{
	(void)task;
	/* The end of a worker's part comes just before the beginning of its next. */
	if (rank)
		team_prefetch();
	bool is_initial = flags & OMPT_TASK_IS_INITIAL;
	void *fork = endpoint == OMPT_BEGIN && parallel ? parallel->pointer : NULL;
	if (unlikely(fork == LEAGUE)) {
		has_joined_league = is_initial;
		team_leave_pool(CALLER);
	} else if (fork && rank) {
		last_parallel = parallel;
		team_follow(CALLER, fork, rank, size);
	} else if (!is_initial && !rank && endpoint == OMPT_BEGIN) {
		team_lead(size, 0);
	} else if (!is_initial && !rank) {
		team_join(CALLER);
	}
}

/* Before OpenMP 5.1 it is of the same kind as the others, and has the region's address or, on a worker, none. */
INLINE bool is_last_barrier(enum ompt_sync sync, const void *return_address)
{
	const struct thread *thread = self;
	if (sync > OMPT_BARRIER_IMPLICIT || !thread)
		return sync == OMPT_BARRIER_PARALLEL;
	return thread->omp.rank ? !return_address : thread->omp.led && return_address == thread->omp.led->tool_address;
}

static enum node_kind wait_kind(enum ompt_sync sync)
{
	switch (sync) {
	case OMPT_BARRIER:
	case OMPT_BARRIER_EXPLICIT:
		return NODE_OMP_BARRIER;
	case OMPT_TASKWAIT:
		return NODE_OMP_TASKWAIT;
	case OMPT_TASKGROUP:
		return NODE_OMP_TASKGROUP;
	default:
		return NODE_OMP_IMPLICIT_BARRIER;
	}
}

static void on_wait(enum ompt_sync sync, enum ompt_endpoint endpoint, union ompt_data *parallel, union ompt_data *task,
                    const void *return_address)
{
	(void)task;
	/* The end of the last barrier has no region, and reaches a worker only as the next one begins. */
	if (!parallel) {
		/* The primary has just written both. */
		__builtin_prefetch(last_parallel);
		team_prefetch();
		return;
	}
	if (parallel->pointer == LEAGUE || sync == OMPT_REDUCTION || sync == OMPT_BARRIER_TEAMS)
		return;
	if (endpoint == OMPT_END)
		wait_end(CALLER, wait_kind(sync));
	else if (is_last_barrier(sync, return_address))
		team_arrive(CALLER);
	else
		wait_begin(program_caller(return_address, CALLER), wait_kind(sync));
}

static void on_work(enum ompt_work work, enum ompt_endpoint endpoint, union ompt_data *parallel, union ompt_data *task,
                    uint64_t count, const void *return_address)
{
	(void)parallel, (void)task, (void)count;
	bool is_single = work == OMPT_SINGLE_EXECUTOR || work == OMPT_SINGLE_OTHER;
	bool is_loop = work == OMPT_LOOP || (work >= OMPT_LOOP_STATIC && work <= OMPT_LOOP_OTHER);
	if (!is_single && !is_loop && work != OMPT_SECTIONS)
		return;
	if (endpoint == OMPT_END)
		work_end(CALLER);
	else if (is_single)
		work_begin(program_caller(return_address, CALLER), NODE_OMP_SINGLE, 0);
	else
		work_begin(program_caller(return_address, CALLER), is_loop ? NODE_OMP_FOR : NODE_OMP_SECTIONS,
		           LOOP_PUSHED_BYTES);
}

static void on_mutex_acquire(enum ompt_mutex mutex, unsigned hint, unsigned implementation, uint64_t lock,
                             const void *return_address)
{
	(void)hint, (void)implementation, (void)lock;
	if (mutex == OMPT_CRITICAL || mutex == OMPT_ORDERED)
		wait_begin(program_caller(return_address, CALLER),
		           mutex == OMPT_CRITICAL ? NODE_OMP_CRITICAL : NODE_OMP_ORDERED);
}

static void on_mutex_acquired(enum ompt_mutex mutex, uint64_t lock, const void *return_address)
{
	(void)return_address;
	if (mutex == OMPT_CRITICAL)
		block_begin(CALLER, NODE_OMP_CRITICAL, lock);
	else if (mutex == OMPT_ORDERED)
		block_begin(CALLER, NODE_OMP_ORDERED, 0);
}

static void on_mutex_released(enum ompt_mutex mutex, uint64_t lock, const void *return_address)
{
	(void)return_address;
	if (mutex == OMPT_CRITICAL)
		block_end(CALLER, NODE_OMP_CRITICAL, lock);
	else if (mutex == OMPT_ORDERED)
		block_end(CALLER, NODE_OMP_ORDERED, 0);
}

static void on_task_create(union ompt_data *creator, const void *frame, union ompt_data *task, int flags,
                           int has_dependences, const void *return_address)
{
	(void)creator, (void)frame, (void)has_dependences;
	task->value = flags & OMPT_TASK_IS_EXPLICIT ? task_create(CALLER) : 0;
	uintptr_t found = task->value ? program_caller(return_address, CALLER).return_address : 0;
	const struct address_entry *line = found ? address_find(&task_lines, TASK_LINE_BITS, found - 1) : NULL;
	if (line)
		task->value |= TASK_HAS_LINE | (uint64_t)address_number(&task_lines, line) << TASK_ID_BITS;
}

static struct task start_task(union ompt_data *data)
{
	uint64_t value = data->value;
	uint32_t line = value >> TASK_ID_BITS & ((1U << TASK_LINE_BITS) - 1);
	data->value |= TASK_HAS_RUN;
	return (struct task){.id = value & ((1ULL << TASK_ID_BITS) - 1),
	                     .address = value & TASK_HAS_LINE ? address_at(&task_lines, line) : 0,
	                     .identity = (uintptr_t)data,
	                     .is_resumed = value & TASK_HAS_RUN};
}

/* An untied task runs in parts, and after each the thread switches back to what it ran before. */
static void on_task_schedule(union ompt_data *prior, enum ompt_task_status status, union ompt_data *next)
{
	if (status == OMPT_TASK_COMPLETE || status == OMPT_TASK_CANCEL || status == OMPT_TASK_DETACH)
		task_end(CALLER, (uintptr_t)prior, true);
	else if (status != OMPT_TASK_SWITCH && status != OMPT_TASK_YIELD)
		return;
	else if (!next || !next->value || (uintptr_t)next == task_running(1))
		task_end(CALLER, (uintptr_t)prior, false);
	else if ((uintptr_t)next != task_running(0))
		task_begin(CALLER, start_task(next));
}

/* A library's code lies between its start and its dynamic section. */
static void locate_runtime(const void *code)
{
	Dl_info info;
	const struct link_map *library;
	/* In a program that has the runtime linked in, the two cannot be told apart. */
	if (!dladdr1(code, &info, (void **)&library, RTLD_DL_LINKMAP) || !*library->l_name)
		return;
	runtime_start = (uintptr_t)info.dli_fbase;
	runtime_bytes = (uintptr_t)library->l_ld - runtime_start;
	process.openmp_runtime = module_find((uintptr_t)code);
}

static int initialize(ompt_lookup *lookup, int initial_device, union ompt_data *data)
{
	(void)initial_device, (void)data;
	int (*set_callback)(enum ompt_event, void *) = lookup("ompt_set_callback");
	if (!set_callback)
		return false;
	locate_runtime(set_callback);
	set_callback(OMPT_PARALLEL_BEGIN, on_parallel_begin);
	set_callback(OMPT_IMPLICIT_TASK, on_implicit_task);
	set_callback(OMPT_SYNC_REGION_WAIT, on_wait);
	set_callback(OMPT_WORK, on_work);
	set_callback(OMPT_MUTEX_ACQUIRE, on_mutex_acquire);
	set_callback(OMPT_MUTEX_ACQUIRED, on_mutex_acquired);
	set_callback(OMPT_MUTEX_RELEASED, on_mutex_released);
	set_callback(OMPT_TASK_CREATE, on_task_create);
	set_callback(OMPT_TASK_SCHEDULE, on_task_schedule);
	return ompt_is_ours = true;
}

static void finalize(union ompt_data *data)
{
	(void)data;
}

/* The runtime looks for these only if we decline: the user's libraries, then the race detector. */
static bool has_later_tool(void)
{
	const char *libraries = getenv("OMP_TOOL_LIBRARIES");
	return (libraries && *libraries) || dlsym(RTLD_DEFAULT, "__tsan_init");
}

static void note_other_tool(void)
{
	if (process.records_regions)
		warn_of_loss("%s has another OpenMP tool, and its runtime serves only one; OpenMP is not recorded. "
		             "Run without that tool to record it.",
		             launched.program);
}

static void *object_of(const void *code)
{
	Dl_info info;
	return code && dladdr(code, &info) ? info.dli_fbase : NULL;
}

static struct ompt_tool *start_tool(unsigned omp_version, const char *runtime_version);
EXPORT ompt_starter ompt_start_tool __attribute__((alias("start_tool")));

/* A runtime has a function of that name too, which only passes the question on. */
void ompt_notice_earlier_tool(void)
{
	void *first = process.records_regions ? dlsym(RTLD_DEFAULT, "ompt_start_tool") : NULL;
	if (!first || first == (void *)start_tool)
		return;
	void *runtime = object_of(dlsym(RTLD_DEFAULT, "__kmpc_fork_call"));
	dlerror();
	if (runtime && runtime != object_of(first))
		note_other_tool();
}

static struct ompt_tool *start_tool(unsigned omp_version, const char *runtime_version)
{
	static struct ompt_tool ours;
	process_load();
	ompt_starter *next = dlsym(RTLD_NEXT, "ompt_start_tool");
	struct ompt_tool *other = next ? next(omp_version, runtime_version) : NULL;
	bool gives_way = other || has_later_tool();
	dlerror();
	if (gives_way)
		note_other_tool();
	if (!process.records_regions || gives_way)
		return other;
	ours = (struct ompt_tool){initialize, finalize, {0}};
	return &ours;
}
