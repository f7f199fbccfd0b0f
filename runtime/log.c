#include "runtime/log.h"

#include "runtime/quota.h"
#include "runtime/stage.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define POLLS_WORDS 4

/* Older headers lack it. Kernels before 5.14 refuse it, and the pages come one by one. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

static atomic_bool is_explained;

static void explain_end(int error, enum quota_answer quota)
{
	if (atomic_exchange(&is_explained, true))
		return;
	const char *limit =
	        quota == QUOTA_NO_MEMORY ? "it was held in the job's memory, which has a limit" : "it reached max_size";
	stage_text_fact(FACT_TRACE_END, error ? error_text(-error) : limit);
	if (error)
		warn("cannot write the trace of %s to %s: %s; the profile goes on. %s", program_invocation_short_name,
		     launched.stage, error_text(-error), scratch_remedy(-error));
	else if (quota == QUOTA_NO_MEMORY)
		warn("the job's memory limit has no room for more of its trace; the profile goes on. Set --trace-dir "
		     "to a directory on a disk.");
	else if (quota == QUOTA_JUST_SPENT)
		warn("the job's trace on this node has reached max_size; the profile goes on. Raise max_size=, or "
		     "trace less with start=, duration= or ranks=.");
}

/* What the buffer holds stays part of the log, so the rest of the call in progress is written elsewhere. */
static void end_trace(struct thread *thread)
{
	thread->tracing = false;
	HEADER_SET(thread, trace_end_ticks, thread->logged_ticks);
	thread->buffer = thread->last_start = thread->discarded;
}

static void write_buffer(struct thread *thread)
{
	struct thread_header *header = tally_header(thread);
	/* Whole, aligned buffers cost the kernel half as much. */
	uint64_t *last = thread->buffer + header->buffer_words - 1;
	while (thread->cursor < last)
		*thread->cursor++ = RECORD_PADDING;
	/* The cursor is past it already if a signal handler has jumped out of an earlier try. */
	*last = record_checksum(thread->buffer, header->buffer_words - 1);
	thread->cursor = last + 1;
	log_commit(thread);
	size_t bytes = header->buffer_words * sizeof(uint64_t);
	enum quota_answer quota = quota_take(bytes);
	int error = quota == QUOTA_GRANTED ? stage_write_events(thread->index, thread->buffer, bytes,
	                                                        header->flushed_words * sizeof(uint64_t))
	                                   : 0;
	if (quota == QUOTA_GRANTED && !error) {
		header->buffer_sum = 0;
		keep_order();
		HEADER_SET(thread, flushed_words, header->committed_words);
		keep_order();
		return;
	}
	end_trace(thread);
	explain_end(error, quota);
}

/* Between a program's own work, each page's fault finds the kernel's caches cold and costs twenty times as much. */
static void open_whole_buffer(struct thread *thread)
{
	int saved_errno = errno;
	uint64_t *end = thread->buffer + thread->header->buffer_words;
	uintptr_t page = (uintptr_t)thread->cursor & -getauxval(AT_PAGESZ);
	madvise((void *)page, (uintptr_t)end - page, MADV_POPULATE_WRITE);
	thread->last_start = end - RECORD_MAX_WORDS - 1;
	errno = saved_errno;
}

void log_make_room(struct thread *thread)
{
	if (thread->last_start == thread->buffer + LOG_FIRST_WORDS) {
		open_whole_buffer(thread);
		return;
	}
	if (thread->tracing)
		write_buffer(thread);
	thread->summed = thread->cursor = thread->buffer;
	thread->after_enter = NULL;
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
	const struct fold *fold = &thread->header->fold;
	uint64_t sites = fold->sites;
	/* No write to scratch may come between forgetting the polls and committing them, as a kill would lose them. */
	if (thread->cursor + sites * POLLS_WORDS > thread->last_start)
		log_make_room(thread);
	TALLY_SET(thread, fold, sites, 0);
	keep_order();
	for (const struct fold_site *site = fold->site; site < fold->site + sites; site++) {
		uint64_t begin_ticks = site == fold->site ? fold->begin_ticks : thread->logged_ticks;
		if (site->count == 1) {
			log_call(thread, (uint32_t)site->node, begin_ticks, begin_ticks + site->ticks);
			continue;
		}
		uint64_t *record = log_append(thread, POLLS_WORDS);
		record[0] = record_head(RECORD_POLLS, site->node);
		record[1] = log_advance(thread, begin_ticks);
		record[2] = log_advance(thread, begin_ticks + site->ticks);
		record[3] = site->count;
	}
	log_commit(thread);
}

void log_start_fold_site(struct thread *thread, uint32_t node, uint64_t enter_ticks, uint64_t leave_ticks)
{
	const struct fold *fold = &thread->header->fold;
	if (fold->sites == FOLD_SITES || (fold->sites && !log_fold_is_near(thread, enter_ticks)))
		log_close_fold(thread);
	if (!fold->sites)
		TALLY_SET(thread, fold, begin_ticks, enter_ticks);
	TALLY_SET(thread, fold, end_ticks, leave_ticks);
	const struct fold_site *site = &fold->site[fold->sites];
	TALLY_SET(thread, site, node, node);
	TALLY_SET(thread, site, count, 1);
	TALLY_SET(thread, site, ticks, leave_ticks - enter_ticks);
	keep_order();
	tally_add(thread, &fold->sites, 1);
}

void log_sample(struct thread *thread, uint32_t node, uint64_t ticks)
{
	uint64_t gap = log_gap(thread, ticks);
	uint64_t *record = log_append(thread, 2);
	record[0] = record_head(RECORD_SAMPLE, node);
	record[1] = gap;
}
