#include "runtime/log.h"

#include "runtime/stage.h"

#include <errno.h>

static _Atomic uint64_t trace_bytes;
static atomic_bool warned;

static void explain_end(int error)
{
	if (atomic_exchange(&warned, true))
		return;
	const char *cause = error ? error_text(-error) : "it reached max_size";
	warn("the trace of %s in %s ends here: %s; the profile goes on. %s", program_invocation_short_name,
	     process.stage, cause, error ? "Set scratch= to a larger file system." : "Raise max_size= to get more.");
	stage_fact(FACT_LOSS, "the trace ends early: %s", cause);
}

/* What the buffer holds stays part of the log, so the rest of the call in progress is written elsewhere. */
static void end_trace(struct thread *thread, int error)
{
	thread->tracing = false;
	thread->header->trace_end_ticks = thread->logged_ticks;
	thread->buffer = thread->last_start = thread->discarded;
	explain_end(error);
}

void log_flush(struct thread *thread)
{
	struct thread_header *header = thread->header;
	if (thread->tracing) {
		/* Whole, aligned buffers cost the kernel half as much. */
		while (thread->cursor < thread->buffer + header->buffer_words)
			*thread->cursor++ = RECORD_PADDING;
		log_commit(thread);
		size_t bytes = (thread->cursor - thread->buffer) * sizeof(uint64_t);
		bool is_full = atomic_fetch_add(&trace_bytes, bytes) + bytes > process.max_trace_bytes;
		int error = is_full ? 0
		                    : stage_write_events(thread->index, thread->buffer, bytes,
		                                         header->flushed_words * sizeof(uint64_t));
		if (is_full || error)
			end_trace(thread, error);
		else
			header->flushed_words = header->committed_words;
		keep_order();
	}
	thread->cursor = thread->buffer;
}

void log_long_call(struct thread *thread, uint32_t node, uint64_t enter_ticks, uint64_t leave_ticks)
{
	uint64_t *record = log_append(thread, 3);
	record[0] = record_head(RECORD_LONG_CALL, node);
	record[1] = log_advance(thread, enter_ticks);
	record[2] = log_advance(thread, leave_ticks);
}

void log_close_fold(struct thread *thread)
{
	struct fold *fold = &thread->header->fold;
	uint64_t sites = fold->sites;
	fold->sites = 0;
	keep_order();
	for (const struct fold_site *site = fold->site; site < fold->site + sites; site++) {
		uint64_t begin_ticks = site == fold->site ? fold->begin_ticks : thread->logged_ticks;
		if (site->count == 1) {
			log_call(thread, (uint32_t)site->node, begin_ticks, begin_ticks + site->ticks);
			continue;
		}
		uint64_t *record = log_append(thread, 4);
		record[0] = record_head(RECORD_POLLS, site->node);
		record[1] = log_advance(thread, begin_ticks);
		record[2] = log_advance(thread, begin_ticks + site->ticks);
		record[3] = site->count;
	}
}

void log_start_fold_site(struct thread *thread, uint32_t node, uint64_t enter_ticks, uint64_t leave_ticks)
{
	struct fold *fold = &thread->header->fold;
	if (fold->sites == FOLD_SITES || !log_fold_is_near(thread, enter_ticks))
		log_close_fold(thread);
	if (!fold->sites)
		fold->begin_ticks = enter_ticks;
	fold->end_ticks = leave_ticks;
	fold->site[fold->sites] = (struct fold_site){node, 1, leave_ticks - enter_ticks};
	keep_order();
	fold->sites++;
}

void log_sample(struct thread *thread, uint32_t node, uint64_t ticks)
{
	log_close_fold(thread);
	uint64_t *record = log_append(thread, 2);
	record[0] = record_head(RECORD_SAMPLE, node);
	record[1] = log_advance(thread, ticks);
}
