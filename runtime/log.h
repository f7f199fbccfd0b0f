/* A thread's event buffer. Async-signal-safe. Callers check `tracing` first. */
#pragma once

#include "runtime/thread.h"

/* Empties the buffer into scratch or, if that fails, ends the thread's trace. */
void log_flush(struct thread *thread);

void log_close_fold(struct thread *thread);

void log_long_call(struct thread *thread, uint32_t node, uint64_t enter_ticks, uint64_t leave_ticks);

void log_sample(struct thread *thread, uint32_t node, uint64_t ticks);

/* Returns room for a record. It becomes part of the log at the next commit. */
INLINE uint64_t *log_append(struct thread *thread, uint32_t words)
{
	if (unlikely(thread->cursor > thread->last_start))
		log_flush(thread);
	uint64_t *record = thread->cursor;
	thread->cursor = record + words;
	return record;
}

INLINE void log_commit(struct thread *thread)
{
	/* Publish last, so that a kill cannot expose half a record. */
	keep_order();
	if (thread->tracing)
		thread->header->committed_words = thread->header->flushed_words + (thread->cursor - thread->buffer);
}

INLINE void log_word(struct thread *thread, enum record_kind kind, uint64_t value)
{
	*log_append(thread, 1) = record_head(kind, value);
}

INLINE void log_call(struct thread *thread, uint32_t node, uint64_t enter_ticks, uint64_t leave_ticks)
{
	if (unlikely(thread->header->fold.sites))
		log_close_fold(thread);
	uint64_t gap = enter_ticks - thread->logged_ticks;
	uint64_t duration = leave_ticks - enter_ticks;
	if (unlikely((gap | duration) >> RECORD_TIME_BITS)) {
		log_long_call(thread, node, enter_ticks, leave_ticks);
		return;
	}
	log_word(thread, RECORD_CALL, node | (gap | duration << RECORD_TIME_BITS) << NODE_BITS);
	thread->logged_ticks = leave_ticks;
}

void log_start_fold_site(struct thread *thread, uint32_t node, uint64_t enter_ticks, uint64_t leave_ticks);

INLINE bool log_fold_is_near(const struct thread *thread, uint64_t enter_ticks)
{
	return enter_ticks - thread->header->fold.end_ticks < process.ticks_per_us;
}

/* A poll that found nothing. */
INLINE void log_poll(struct thread *thread, uint32_t node, uint64_t enter_ticks, uint64_t leave_ticks)
{
	struct fold *fold = &thread->header->fold;
	if (likely(log_fold_is_near(thread, enter_ticks)))
		for (struct fold_site *site = fold->site; site < fold->site + fold->sites; site++)
			if (site->node == node) {
				site->count++;
				site->ticks += leave_ticks - enter_ticks;
				fold->end_ticks = leave_ticks;
				return;
			}
	log_start_fold_site(thread, node, enter_ticks, leave_ticks);
}
