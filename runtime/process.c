#include "runtime/process.h"

#include "common/launch.h"
#include "common/restore.h"
#include "runtime/apptainer.h"
#include "runtime/bypass.h"
#include "runtime/describe.h"
#include "runtime/io/descriptors.h"
#include "runtime/omp/ompt.h"
#include "runtime/quota.h"
#include "runtime/sample/sampler.h"
#include "runtime/sparse.h"
#include "runtime/stage.h"
#include "runtime/thread.h"
#include "runtime/window.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EARNING_CPU_MS 1000
/* A task is recorded from its start. With less than this, it only launched whatever else was recorded. */
#define TASK_EARNING_CPU_MS 200

struct process process;

static atomic_bool earned;

static bool mode_is(const char *mode)
{
	return !strncmp(origin_setting("mode="), mode, strlen(mode));
}

static void read_settings(void)
{
	process.traces = mode_is("mpi") || mode_is("full");
	process.samples = mode_is("sample") || mode_is("full");
	process.records_regions = !mode_is("mpi");
	process.filter = origin_setting("filter=");
	process.is_quiet = *origin_setting("quiet=") == 'y';
	process.sample_rate_hz = (uint32_t)strtoul(origin_setting("sample_rate="), NULL, 10);
	window_configure(origin_setting("start="), origin_setting("duration="), origin_setting("ranks="));
	process.max_trace_bytes = strtoull(origin_setting("max_size="), NULL, 10);
}

/* Good to a few percent, which is enough for thresholds. */
static uint64_t measure_ticks_per_us(void)
{
	struct clock_pair first = clock_read_pair(process.cycle_counter);
	for (uint64_t until_ns = clock_monotonic_ns() + 20000; clock_monotonic_ns() < until_ns;)
		continue;
	struct clock_pair last = clock_read_pair(process.cycle_counter);
	return (last.ticks - first.ticks) * 1000 / (last.steady_ns - first.steady_ns);
}

static void become_child(void);

static enum process_state open_logs(void)
{
	/* A daemon can outlive its step, and nobody would collect its logs. */
	if (stage_was_collected(launched.experiment, launched.stage))
		return PROCESS_OFF;
	int error = stage_open(launched.stage, launched.experiment);
	if (error) {
		warn_of_loss("cannot write to %s: %s; %s runs unrecorded. %s", launched.stage, error_text(-error),
		             launched.program, scratch_remedy(-error));
		return PROCESS_OFF;
	}
	quota_start();
	/* A shell's forks are spared this. A launcher has no ticks, so it is in no signal handler here. */
	if (launched.is_launcher)
		pthread_atfork(NULL, NULL, become_child);
	process.cycle_counter = clock_counter_is_reliable();
	process.ticks_per_us = measure_ticks_per_us();
	descriptors_start();
	describe_process();
	describe_clock();
	/* Below mpirun the task is only its daemon. */
	window_set_rank(launched.launch ? launched.launch_rank : launched.task);
	return PROCESS_RECORDING;
}

static bool start_recording(void)
{
	/* A tick must not find this thread half-way. */
	bool was_held = sampler_hold(true);
	enum process_state expected = PROCESS_DORMANT;
	if (atomic_compare_exchange_strong(&process.state, &expected, PROCESS_STARTING))
		process.state = open_logs();
	while (process.state == PROCESS_STARTING)
		sched_yield();
	sampler_hold(was_held);
	return process.state == PROCESS_RECORDING;
}

bool process_earn_run(void)
{
	if (!start_recording())
		return false;
	if (!atomic_exchange(&earned, true))
		stage_text_fact(FACT_EARNED, "1");
	return true;
}

/* Only adds the status and the exact end: the logs are whole without it. */
static void note_exit(int status, void *unused)
{
	(void)unused;
	if (process.state != PROCESS_RECORDING || getpid() != launched.pid)
		return;
	sampler_end_process();
	describe_clock();
	stage_fact(FACT_END_TICKS, "%" PRIu64, now_ticks());
	stage_fact(FACT_EXIT_STATUS, "%d", status & 0xff);
}

void process_note_exec(bool is_ending)
{
	if (process.state != PROCESS_RECORDING || getpid() != launched.pid)
		return;
	describe_clock();
	stage_fact(FACT_END_TICKS, "%" PRIu64, is_ending ? now_ticks() : 0);
	stage_fact(FACT_EXEC, "%d", is_ending);
}

EXPORT void _exit(int status)
{
	note_exit(status, NULL);
	for (;;)
		syscall(SYS_exit_group, status);
}

EXPORT void _Exit(int status)
{
	_exit(status);
}

EXPORT void quick_exit(int status)
{
	note_exit(status, NULL);
	((__typeof__(quick_exit) *)dlsym(RTLD_NEXT, "quick_exit"))(status);
	__builtin_unreachable();
}

static void become_child(void)
{
	/* A fork of a recorded program works for it; any other process has to show first that it is worth a run. */
	if (process.state == PROCESS_RECORDING)
		process.earning_cpu_ms = 0;
	if (process.state == PROCESS_OFF)
		return;
	process.state = PROCESS_DORMANT;
	launched.is_task = false;
	process.records_mpi = false;
	earned = false;
	launched.pid = getpid();
	threads_forget();
	sampler_restart_in_child();
}

/* Runs in every command of a traced job, so it does as little as it can. */
void process_load(void)
{
	static atomic_bool is_loaded;
	if (is_loaded || atomic_exchange(&is_loaded, true))
		return;
	int saved_errno = errno;
	sparse_mark_statics();
	if (origin_read()) {
		warn_init(launched.experiment);
		read_settings();
		process.earning_cpu_ms = launched.is_task ? TASK_EARNING_CPU_MS : EARNING_CPU_MS;
		process.state = PROCESS_DORMANT;
		thread_note_birth(THREAD_MAIN);
		on_exit(note_exit, NULL);
		if (!launched.is_launcher) {
			pthread_atfork(NULL, NULL, become_child);
			sampler_watch_thread();
		}
	}
	errno = saved_errno;
}

static void hand_on_runtime(char **argv)
{
	if (origin_is_named(" apptainer singularity "))
		apptainer_restart(argv, launched.stage, launched.experiment, launched.is_task);
	/* Where these take the runtime away, they mean it. */
	else if (!origin_is_named(" strail srun sbatch salloc "))
		restore_remember(environ);
}

__attribute__((constructor)) static void construct(int argc, char **argv)
{
	(void)argc;
	apptainer_answer_probe();
	process_load();
	if (process.state == PROCESS_OFF)
		return;
	int saved_errno = errno;
	bool was_held = sampler_hold(true);
	origin_keep_arguments(argv);
	if (process.state == PROCESS_RECORDING)
		origin_describe_arguments();
	sampler_hold(was_held);
	hand_on_runtime(argv);
	if (!launched.is_launcher) {
		bypass_wrong_exports();
		ompt_notice_earlier_tool();
	}
	if (launched.is_task && !launched.is_launcher && start_recording())
		thread_enrol();
	errno = saved_errno;
}
