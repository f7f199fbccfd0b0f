#include "runtime/process.h"

#include "common/launch.h"
#include "common/restore.h"
#include "runtime/apptainer.h"
#include "runtime/describe.h"
#include "runtime/io/descriptors.h"
#include "runtime/sample/sampler.h"
#include "runtime/stage.h"
#include "runtime/thread.h"
#include "runtime/window.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct process process;

/* Read at load time, as the program may clear its environment. */
static struct {
	char **argv;
	const char *settings;
	const char *experiment;
	const char *task;
	const char *launch;
	pid_t pid;
	pid_t family_pid;
	uint64_t family_ns;
} origin;

static atomic_bool earned;

static bool is_named(const char *program, const char *names)
{
	char word[32];
	/* Login shells begin with a dash, and Debian's launchers end in ".openmpi" or ".hydra". */
	program += *program == '-';
	size_t length = strcspn(program, ".");
	if (length + 3 > sizeof(word))
		return false;
	word[0] = word[length + 1] = ' ';
	word[length + 2] = '\0';
	memcpy(word + 1, program, length);
	return strstr(names, word);
}

static bool is_mpi_launcher(const char *program)
{
	return is_named(program, " mpirun mpiexec orterun prterun ");
}

static bool is_launcher(const char *program)
{
	return is_mpi_launcher(program) ||
	       is_named(program, " sh bash dash zsh ksh csh tcsh fish env time timeout nice nohup setsid stdbuf xargs "
	                         "numactl taskset hwloc-bind srun sbatch salloc orted prte prted hydra_pmi_proxy "
	                         "hydra_bstrap_proxy strail strail-node strail-job ");
}

/* `key` includes its equals sign. Returns the rest of the settings from the value on, or "". */
static const char *setting(const char *key)
{
	for (const char *at = origin.settings; (at = strstr(at, key)); at++)
		if (at == origin.settings || at[-1] == ',')
			return at + strlen(key);
	return "";
}

static bool mode_is(const char *mode)
{
	return !strncmp(setting("mode="), mode, strlen(mode));
}

static void read_settings(void)
{
	process.traces = mode_is("mpi") || mode_is("full");
	process.samples = mode_is("sample") || mode_is("full");
	process.records_regions = !mode_is("mpi");
	process.filter = setting("filter=");
	process.is_quiet = *setting("quiet=") == 'y';
	process.sample_rate_hz = (uint32_t)strtoul(setting("sample_rate="), NULL, 10);
	window_configure(setting("start="), setting("duration="), setting("ranks="));
	process.max_trace_bytes = strtoull(setting("max_size="), NULL, 10);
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

/* Returns -1 outside a task. */
static long task_id(void)
{
	const char *colon = origin.task ? strchr(origin.task, ':') : NULL;
	return colon ? strtol(colon + 1, NULL, 10) : -1;
}

static void describe_origin(void)
{
	stage_text_fact(FACT_SETTINGS, origin.settings);
	stage_text_fact(FACT_LAUNCH, origin.launch);
	stage_fact(FACT_FAMILY, "%d-%" PRIx64, origin.family_pid, origin.family_ns);
	stage_fact(FACT_TASK, "%ld", task_id());
	if (process.is_task)
		stage_text_fact(FACT_OWN_TASK, "1");
}

/* Logs that are collected on another node, or after a reboot, have only these to tell the length of a tick. */
static void note_clock(void)
{
	struct clock_pair now = clock_read_pair(process.cycle_counter);
	stage_fact(FACT_CLOCK, CLOCK_PAIR_FORMAT, now.ticks, now.steady_ns, now.real_ns);
}

static enum process_state open_logs(void)
{
	int error = stage_open(process.stage, origin.experiment);
	if (error) {
		warn_of_loss("cannot write to %s: %s; %s runs unrecorded. %s", process.stage, error_text(-error),
		             program_invocation_short_name, scratch_remedy(-error));
		return PROCESS_OFF;
	}
	process.cycle_counter = clock_counter_is_reliable();
	process.ticks_per_us = measure_ticks_per_us();
	descriptors_start();
	describe_origin();
	describe_process(origin.argv);
	note_clock();
	/* Below mpirun the task is only its daemon. */
	window_set_rank(origin.launch ? -1 : task_id());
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
	if (process.state != PROCESS_RECORDING || getpid() != origin.pid)
		return;
	sampler_end_process();
	note_clock();
	stage_fact(FACT_END_TICKS, "%" PRIu64, now_ticks());
	stage_fact(FACT_EXIT_STATUS, "%d", status & 0xff);
}

void process_note_exec(bool is_ending)
{
	if (process.state != PROCESS_RECORDING || getpid() != origin.pid)
		return;
	note_clock();
	stage_fact(FACT_END_TICKS, "%" PRIu64, is_ending ? now_ticks() : 0);
	stage_fact(FACT_EXEC, "%d", is_ending);
}

EXPORT void _exit(int status)
{
	note_exit(status, NULL);
	for (;;)
		syscall(SYS_exit_group, status);
}

static void become_child(void)
{
	if (process.state == PROCESS_OFF)
		return;
	process.state = PROCESS_DORMANT;
	process.is_task = false;
	process.records_mpi = false;
	earned = false;
	origin.pid = getpid();
	threads_forget();
	sampler_restart_in_child();
}

static void name_launch(void)
{
	char id[48];
	snprintf(id, sizeof(id), "%d-%" PRIx64, origin.pid, origin.family_ns);
	setenv(LAUNCH_ID, id, 1);
}

static bool is_own_task(void)
{
	long task_pid = origin.task ? strtol(origin.task, NULL, 10) : 0;
	/* With process ids of its own, a container's first process is an init that starts the program. */
	return task_pid == origin.pid || (process.is_in_image && task_pid == 1 && getppid() == 1);
}

static void hand_on_runtime(void)
{
	if (is_named(program_invocation_short_name, " apptainer singularity "))
		apptainer_restart(origin.argv, process.stage, origin.experiment, process.is_task);
	/* Where these take the runtime away, they mean it. */
	else if (!is_named(program_invocation_short_name, " strail srun sbatch salloc "))
		restore_remember(environ);
}

/* Runs in every command of a traced job, so it does as little as it can. */
__attribute__((constructor)) static void load(int argc, char **argv)
{
	(void)argc;
	apptainer_answer_probe();
	const char *step_stage = getenv(LAUNCH_STEP_STAGE);
	process.stage = step_stage ? step_stage : getenv(LAUNCH_SCRIPT_STAGE);
	origin.settings = getenv(LAUNCH_SETTINGS);
	origin.experiment = getenv(LAUNCH_EXPERIMENT);
	if (!process.stage || !origin.settings || !origin.experiment)
		return;
	int saved_errno = errno;
	warn_init(origin.experiment);
	origin.argv = argv;
	origin.task = getenv(LAUNCH_TASK);
	origin.launch = getenv(LAUNCH_ID);
	origin.pid = origin.family_pid = getpid();
	origin.family_ns = clock_monotonic_ns();
	read_settings();
	process.is_launcher = is_launcher(program_invocation_short_name);
	process.is_in_image = getenv(LAUNCH_IN_IMAGE);
	process.is_task = is_own_task();
	hand_on_runtime();
	process.state = PROCESS_DORMANT;
	thread_note_birth(THREAD_MAIN);
	if (is_mpi_launcher(program_invocation_short_name))
		name_launch();
	on_exit(note_exit, NULL);
	pthread_atfork(NULL, NULL, become_child);
	if (process.is_task && !process.is_launcher && start_recording())
		thread_enrol();
	else if (!process.is_launcher)
		sampler_watch_thread();
	errno = saved_errno;
}
