#include "runtime/sample/sampler.h"

#include "runtime/call.h"
#include "runtime/sample/counters.h"
#include "runtime/sample/side_stack.h"
#include "runtime/sample/ticker.h"
#include "runtime/stage.h"

#include <errno.h>
#include <time.h>

#define WATCH_RATE_HZ 10
/* Late enough that a fork which only goes on to exec leaves no file. */
#define FORK_WATCH_RATE_HZ 25

enum pace {
	PACE_STOPPED,
	PACE_WATCH,
	PACE_SAMPLE
};

static THREAD_LOCAL struct {
	enum pace pace;
	enum ticker_source preferred;
	bool held;
} ticks;

static atomic_bool installed;
static atomic_bool has_earned;
static _Atomic enum ticker_source noted_source;

static void earn_run_by_cpu_time(void)
{
	struct timespec used;
	if (!has_earned && !process.records_mpi && !clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) &&
	    used.tv_sec * 1000 + used.tv_nsec / 1000000 >= process.earning_cpu_ms) {
		has_earned = true;
		process_earn_run();
	}
}

static uint32_t walk(struct thread *thread, const void *ucontext, bool *complete)
{
	if (thread->scope > thread->scopes && unwind(ucontext, UINTPTR_MAX, thread->frames, 1, complete))
		region_unwind(thread, thread->frames[0].sp);
	return unwind(ucontext, thread->scope->frame_limit, thread->frames, STACK_MAX_FRAMES, complete);
}

static void count_sample(const struct thread *thread, uint32_t node)
{
	TALLY_SET(thread, &thread->nodes[node], samples, thread->nodes[node].samples + 1);
}

static void take_sample(struct thread *thread, const void *ucontext, uint64_t cpu_ns)
{
	bool complete;
	uint32_t count = walk(thread, ucontext, &complete);
	uint32_t node = tree_add_stack(thread, thread->frames, count, complete);
	count_sample(thread, node);
	HEADER_SET(thread, alive_ticks, now_ticks());
	/* A region's time is measured. */
	if (node == thread->context)
		return;
	tally_add(thread, &thread->nodes[node].sampled_ns, cpu_ns);
	if (call_traces(thread))
		log_sample(thread, node, thread->header->alive_ticks);
}

static void choose_source(void)
{
	enum ticker_source preferred = ticker_cheapest(process.sample_rate_hz);
	if (preferred == ticks.preferred)
		return;
	ticks.preferred = preferred;
	enum ticker_source source = ticker_start(process.sample_rate_hz, preferred);
	if (source > noted_source && atomic_exchange(&noted_source, source) != source)
		stage_text_fact(FACT_SAMPLER, source == TICKER_PERF ? "perf" : "timer");
}

/* A Fortran binding that has yet to call C: its call is not open, and `node` is still that of an earlier one. */
static bool is_before_call(const struct thread *thread)
{
	return thread->awaited_call && thread->caller.sp == thread->binding_caller.sp &&
	       thread->caller.return_address == thread->binding_caller.return_address;
}

static void record_tick(struct thread *thread, const void *ucontext, uint64_t cpu_ns, bool is_sample)
{
	HEADER_SET(thread, tick_ticks, now_ticks());
	if (process.samples)
		counters_tick(thread, ucontext);
	if (header_is_idle(thread->header))
		return;
	if (thread->caller.sp && !is_before_call(thread)) {
		/* A call's time is measured, so its samples need no stack. */
		if (is_sample && thread->node)
			count_sample(thread, thread->node);
		return;
	}
	call_now(thread);
	gate_check(thread);
	if (is_sample && thread->context != CONTEXT_PAUSED)
		take_sample(thread, ucontext, cpu_ns);
	else if (!process.samples && thread->context != CONTEXT_PAUSED)
		TALLY_SET(thread, thread->nodes, running_ms, thread->nodes->running_ms + cpu_ns / 1000000);
	log_commit(thread);
}

static void follow_tick(const void *ucontext, uint64_t cpu_ns)
{
	bool is_sample = ticks.pace == PACE_SAMPLE;
	if (is_sample)
		choose_source();
	earn_run_by_cpu_time();
	struct thread *thread = thread_enrol();
	if (!thread)
		return;
	uint64_t tally = tally_interrupt(thread);
	record_tick(thread, ucontext, cpu_ns, is_sample);
	tally_resume(thread, tally);
}

static void on_tick(const void *ucontext, uint64_t cpu_ns)
{
	if (!ticks.held)
		side_stack_run(ucontext, cpu_ns, follow_tick);
}

static void set_pace(enum pace pace)
{
	if (ticks.pace == pace)
		return;
	if (!atomic_exchange(&installed, true))
		ticker_install(on_tick);
	ticker_choose_afresh();
	ticks.pace = pace;
	ticks.preferred = TICKER_NONE;
	if (pace == PACE_WATCH)
		ticker_start(process.earning_cpu_ms || process.state != PROCESS_DORMANT ? WATCH_RATE_HZ
		                                                                        : FORK_WATCH_RATE_HZ,
		             TICKER_TIMER);
	else
		choose_source();
}

void sampler_watch_thread(void)
{
	set_pace(PACE_WATCH);
}

void sampler_sample_thread(void)
{
	if (self && process.samples)
		counters_start_thread(self);
	set_pace(process.samples ? PACE_SAMPLE : PACE_WATCH);
}

static void end_counters(bool ends_process)
{
	int saved_errno = errno;
	bool was_held = sampler_hold(true);
	if (process.samples)
		counters_end(self, ends_process);
	sampler_hold(was_held);
	errno = saved_errno;
}

void sampler_stop_thread(void)
{
	ticker_stop();
	ticks.pace = PACE_STOPPED;
	side_stack_free();
	end_counters(false);
}

void sampler_end_process(void)
{
	end_counters(true);
}

bool sampler_hold(bool held)
{
	bool was_held = ticks.held;
	keep_order();
	ticks.held = held;
	keep_order();
	return was_held;
}

void sampler_restart_in_child(void)
{
	ticker_forget();
	counters_forget();
	ticks.pace = PACE_STOPPED;
	has_earned = false;
	noted_source = TICKER_NONE;
	if (!launched.is_launcher)
		sampler_watch_thread();
}
