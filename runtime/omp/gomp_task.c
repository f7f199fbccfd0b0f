/* libgomp's tasks. The runtime keeps a function and a copy of some data for each, so both are swapped for ours. */
#include "runtime/omp/gomp_runtime.h"
#include "runtime/omp/task.h"

#include <string.h>
#include <sys/param.h>

#define TASK_FLAG_NOGROUP (1U << 11)
#define TASK_FLAG_REDUCTION (1U << 12)
#define TASK_FLAG_DETACH (1U << 13)

typedef void task_function(void *data);
typedef void copy_function(void *to, void *from);

/* Comes before the program's data. */
struct envelope {
	/* libgomp uses the first words of the data: for a detached task's event; for a loop's bounds and reductions. */
	uintptr_t first_words[3];
	task_function *function;
	copy_function *copy;
	void *original; /* valid until it has been copied */
	const struct gomp_runtime *runtime;
	uint64_t id; /* 0 for the tasks of a loop, which libgomp creates unseen */
	uint32_t data_offset;
	uint32_t words_set; /* by libgomp */
};

struct task_data {
	void *data;
	copy_function *copy;
	long bytes;
	long alignment;
};

static void *contents(struct envelope *envelope)
{
	return (char *)envelope + envelope->data_offset;
}

static void run_task(void *data)
{
	struct envelope *envelope = data;
	const struct gomp_runtime *outer_runtime = gomp_current_runtime;
	memcpy(contents(envelope), envelope->first_words, envelope->words_set * sizeof(uintptr_t));
	task_begin(CALLER, (struct task){.id = envelope->id ? envelope->id : task_create(CALLER),
	                                 .address = (uintptr_t)envelope->function,
	                                 .identity = (uintptr_t)envelope});
	gomp_current_runtime = envelope->runtime;
	envelope->function(contents(envelope));
	gomp_current_runtime = outer_runtime;
	task_end(CALLER, (uintptr_t)envelope, true);
}

/* The program's function reads a detached task's event from the original, and puts it where it likes. */
static void copy_task(void *to, void *from)
{
	struct envelope *envelope = memcpy(to, from, sizeof(*envelope));
	if (envelope->words_set == 1) {
		*(uintptr_t *)envelope->original = envelope->first_words[0];
		envelope->words_set = 0;
	}
	envelope->copy(contents(envelope), envelope->original);
}

static size_t envelope_alignment(struct task_data task)
{
	return MAX((size_t)task.alignment, _Alignof(struct envelope));
}

static size_t data_offset(struct task_data task)
{
	return roundup(sizeof(struct envelope), envelope_alignment(task));
}

/* A task with a copy function may be far larger than its original, which stays where it is. */
static size_t stack_bytes(struct task_data task)
{
	return envelope_alignment(task) + data_offset(task) + (task.copy ? 0 : task.bytes);
}

/* Returns what libgomp gets instead. A copy function stays absent, as it would keep a task from being cancelled. */
static struct task_data wrap(struct task_data task, struct envelope envelope, char *stack)
{
	struct envelope *wrapped = (struct envelope *)roundup((uintptr_t)stack, envelope_alignment(task));
	*wrapped = envelope;
	wrapped->copy = task.copy;
	wrapped->original = task.data;
	wrapped->data_offset = (uint32_t)data_offset(task);
	if (!task.copy && task.bytes)
		memcpy(contents(wrapped), task.data, task.bytes);
	return (struct task_data){wrapped, task.copy ? copy_task : NULL, wrapped->data_offset + task.bytes,
	                          (long)envelope_alignment(task)};
}

#define TASK_PARAMETERS task_function *function, void *data, copy_function *copy, long bytes, long alignment

/* Older compilers pass fewer arguments; the flags tell which are there. */
typedef void gomp_task(TASK_PARAMETERS, bool is_deferrable, unsigned flags, void **depend, int priority, void *detach);
typedef void gomp_taskloop(TASK_PARAMETERS, unsigned flags, unsigned long tasks, int priority, long start, long end,
                           long step);
EXPORT gomp_task GOMP_task;
EXPORT gomp_taskloop GOMP_taskloop, GOMP_taskloop_ull;

void GOMP_task(TASK_PARAMETERS, bool is_deferrable, unsigned flags, void **depend, int priority, void *detach)
{
	const struct gomp_runtime *runtime = gomp_runtime_of((uintptr_t)function);
	gomp_task *next = runtime->functions[ID_GOMP_task];
	struct task_data task = {data, copy, bytes, alignment};
	struct envelope envelope = {.function = function,
	                            .runtime = runtime,
	                            .id = runtime->is_recorded ? task_create(CALLER) : 0,
	                            .words_set = (flags & TASK_FLAG_DETACH) && data};
	char stack[envelope.id ? stack_bytes(task) : 1];
	if (envelope.id) {
		task = wrap(task, envelope, stack);
		function = run_task;
	}
	next(function, task.data, task.copy, task.bytes, task.alignment, is_deferrable, flags, depend, priority,
	     detach);
}

struct loop {
	unsigned flags;
	unsigned long tasks;
	int priority;
	long start, end, step;
};

static void run_loop(enum gomp_function id, task_function *function, struct task_data task, struct loop loop,
                     struct caller caller)
{
	const struct gomp_runtime *runtime = gomp_runtime_of((uintptr_t)function);
	gomp_taskloop *next = runtime->functions[id];
	bool waits = runtime->is_recorded && !(loop.flags & TASK_FLAG_NOGROUP);
	char stack[runtime->is_recorded ? stack_bytes(task) : 1];
	if (runtime->is_recorded) {
		struct envelope envelope = {.function = function, .runtime = runtime, .words_set = 2};
		if (loop.flags & TASK_FLAG_REDUCTION)
			envelope.first_words[2] = ((uintptr_t *)task.data)[2];
		task = wrap(task, envelope, stack);
		function = run_task;
	}
	if (waits)
		wait_begin(caller, NODE_OMP_TASKGROUP);
	next(function, task.data, task.copy, task.bytes, task.alignment, loop.flags, loop.tasks, loop.priority,
	     loop.start, loop.end, loop.step);
	if (waits)
		wait_end(caller, NODE_OMP_TASKGROUP);
}

void GOMP_taskloop(TASK_PARAMETERS, unsigned flags, unsigned long tasks, int priority, long start, long end, long step)
{
	run_loop(ID_GOMP_taskloop, function, (struct task_data){data, copy, bytes, alignment},
	         (struct loop){flags, tasks, priority, start, end, step}, known_caller(CALLER));
}

void GOMP_taskloop_ull(TASK_PARAMETERS, unsigned flags, unsigned long tasks, int priority, long start, long end,
                       long step)
{
	run_loop(ID_GOMP_taskloop_ull, function, (struct task_data){data, copy, bytes, alignment},
	         (struct loop){flags, tasks, priority, start, end, step}, known_caller(CALLER));
}
