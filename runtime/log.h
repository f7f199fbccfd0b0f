/* A thread's event buffer. Async-signal-safe. Callers check `tracing` first. */
#pragma once

#include "common/log_sums.h"
#include "runtime/tally.h"

/* A thread that logs more than this is given the rest of its buffer's pages at once. */
#define LOG_FIRST_WORDS 2048

/* Extends the buffer, or empties it into scratch or, if that fails, ends the thread's trace. */
void log_make_room(struct thread *thread);

void log_close_fold(struct thread *thread);

void log_long_call(struct thread *thread, uint32_t node, uint64_t enter_ticks, uint64_t leave_ticks);

void log_sample(struct thread *thread, uint32_t node, uint64_t ticks);

/* Returns room for a record. It becomes part of the log at the next commit. */
INLINE uint64_t *log_append(struct thread *thread, uint32_t words)
{
	if (unlikely(thread->cursor > thread->last_start))
		log_make_room(thread);
	uint64_t *record = thread->cursor;
	thread->cursor = record + words;
	return record;
}

INLINE void log_commit(struct thread *thread)
{
	/* Publish last, so that a kill cannot expose half a record. */
	keep_order();
	const uint64_t *word = thread->summed, *end = thread->cursor;
	if (word >= end || unlikely(!thread->tracing))
		return;
	struct thread_header *header = tally_header(thread);
	header->committed_words = header->flushed_words + (end - thread->buffer);
	keep_order();
	header->buffer_sum = words_sum(header->buffer_sum, word, end);
	thread->summed = end;
}

/* Lets the words in the buffer from `first` on be changed. They have no checksum until the next commit. */
INLINE void log_reopen(struct thread *thread, const uint64_t *first)
{
	if (unlikely(first >= thread->summed))
		return;
	tally_header(thread)->buffer_sum -= words_sum(0, first, thread->summed);
	thread->summed = first;
	keep_order();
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

/* Moves the log's time on, and returns by how much. Counters of two CPUs may differ a little, but it never goes back.
 */
INLINE uint64_t log_advance(struct thread *thread, uint64_t ticks)
{
	uint64_t gap = ticks > thread->logged_ticks ? ticks - thread->logged_ticks : 0;
	thread->logged_ticks += gap;
	return gap;
}

INLINE uint64_t log_gap(struct thread *thread, uint64_t ticks)
{
	if (unlikely(thread->header->fold.sites))
		log_close_fold(thread);
	return log_advance(thread, ticks);
}

/* Gives the time to the records that follow, outside any call. */
INLINE void log_now(struct thread *thread, uint64_t ticks)
{
	log_word(thread, RECORD_NOW, log_gap(thread, ticks));
}

INLINE void log_enter(struct thread *thread, uint32_t node, uint64_t ticks)
{
	uint64_t gap = log_gap(thread, ticks);
	if (unlikely(gap >> 2 * RECORD_TIME_BITS)) {
		log_word(thread, RECORD_NOW, gap);
		gap = 0;
	}
	log_word(thread, RECORD_ENTER, node | gap << NODE_BITS);
	thread->after_enter = gap >> RECORD_TIME_BITS ? NULL : thread->cursor;
}

/* The last record is a RECORD_ENTER, and has room for this duration. */
INLINE bool log_can_join_enter(const struct thread *thread, uint64_t duration)
{
	return thread->after_enter == thread->cursor && likely(!(duration >> RECORD_TIME_BITS));
}

/* The record may be committed, so `alive_ticks` must be at its end already: after a kill, a later time is damage. */
INLINE void log_join_enter(struct thread *thread, enum record_kind kind, uint64_t duration)
{
	log_reopen(thread, thread->cursor - 1);
	volatile uint64_t *enter = thread->cursor - 1;
	*enter = record_head(kind, *enter >> RECORD_KIND_BITS | duration << (NODE_BITS + RECORD_TIME_BITS));
	thread->after_enter = NULL;
}

/* Writing the trace costs more than timing, so a region with nothing in it takes one word. One store changes it. */
INLINE void log_leave(struct thread *thread, uint64_t ticks)
{
	uint64_t gap = log_gap(thread, ticks);
	if (log_can_join_enter(thread, gap))
		log_join_enter(thread, RECORD_CALL, gap);
	else
		log_word(thread, RECORD_LEAVE, gap);
}

void log_start_fold_site(struct thread *thread, uint32_t node, uint64_t enter_ticks, uint64_t leave_ticks);

INLINE bool log_fold_is_near(const struct thread *thread, uint64_t enter_ticks)
{
	return enter_ticks - thread->header->fold.end_ticks < process.ticks_per_us;
}

/* A poll that found nothing. */
INLINE void log_poll(struct thread *thread, uint32_t node, uint64_t enter_ticks, uint64_t leave_ticks)
{
	const struct fold *fold = &thread->header->fold;
	if (likely(log_fold_is_near(thread, enter_ticks)))
		for (const struct fold_site *site = fold->site; site < fold->site + fold->sites; site++)
			if (site->node == node) {
				tally_add(thread, &site->count, 1);
				tally_add(thread, &site->ticks, leave_ticks - enter_ticks);
				TALLY_SET(thread, fold, end_ticks, leave_ticks);
				return;
			}
	log_start_fold_site(thread, node, enter_ticks, leave_ticks);
}
