#include "runtime/omp/construct.h"

#include "runtime/omp/addresses.h"

#define LOCK_BITS 20

static struct address_table locks;

static uintptr_t line_address(struct caller caller)
{
	return caller.return_address - 1;
}

/* The scope's `address` is that of its line, and `caller_sp` the stack of the function that holds it. */
static struct scope *enter(struct thread *thread, enum node_kind kind, uintptr_t address, uintptr_t *caller_sp)
{
	struct caller caller = thread->caller;
	region_unwind(thread, caller.sp);
	const struct site *site = caller.return_address ? site_find(thread, kind, address, caller) : NULL;
	*caller_sp = caller.sp + (site ? site->sp_offset : 0);
	struct scope *scope =
	        construct_push(thread, kind, site ? site->node : construct_node_within(thread, kind), 0, now_ticks());
	if (scope)
		scope->address = address;
	return scope;
}

static void leave(struct thread *thread, const struct scope *scope)
{
	if (scope)
		region_leave(thread, scope);
}

static bool is_work(enum node_kind kind)
{
	return kind == NODE_OMP_FOR || kind == NODE_OMP_SECTIONS || kind == NODE_OMP_SINGLE;
}

/*
 * Runtimes report no end of work that was cancelled, nor of gcc's single. It is over when a barrier or more work
 * begins. Returns the address of its line, or 0.
 */
static uintptr_t leave_work(struct thread *thread)
{
	for (const struct scope *scope = thread->scope; scope > thread->scopes && scope->kind != NODE_OMP_PARALLEL;
	     scope--)
		if (is_work(scope->kind)) {
			uintptr_t address = scope->address;
			region_leave(thread, scope);
			return address;
		}
	return 0;
}

void work_begin(struct caller caller, enum node_kind kind, size_t pushed_bytes)
{
	struct thread *thread = region_open(caller);
	if (!thread)
		return;
	leave_work(thread);
	uintptr_t caller_sp;
	struct scope *scope = enter(thread, kind, line_address(caller), &caller_sp);
	if (scope)
		scope->frame_limit = caller_sp + pushed_bytes;
	call_close(thread);
}

void work_begin_combined(struct caller caller, enum node_kind kind)
{
	struct thread *thread = region_open(caller);
	if (!thread)
		return;
	construct_push(thread, kind, construct_node_within(thread, kind), thread->scope->frame_limit, now_ticks());
	call_close(thread);
}

void work_end(struct caller caller)
{
	struct thread *thread = region_open(caller);
	if (!thread)
		return;
	leave_work(thread);
	call_close(thread);
}

static void enter_wait(struct thread *thread, enum node_kind kind, uintptr_t address)
{
	uintptr_t caller_sp;
	struct scope *scope = enter(thread, kind, address, &caller_sp);
	/* For the block that follows. */
	if (scope)
		scope->address = caller_sp;
}

void wait_begin(struct caller caller, enum node_kind kind)
{
	struct thread *thread = region_open(caller);
	if (!thread)
		return;
	if (kind == NODE_OMP_BARRIER || kind == NODE_OMP_IMPLICIT_BARRIER)
		leave_work(thread);
	enter_wait(thread, kind, line_address(caller));
	call_close(thread);
}

void wait_begin_after_work(struct caller caller)
{
	struct thread *thread = region_open(caller);
	if (!thread)
		return;
	uintptr_t address = leave_work(thread);
	enter_wait(thread, NODE_OMP_IMPLICIT_BARRIER, address ? address : line_address(caller));
	call_close(thread);
}

void wait_end(struct caller caller, enum node_kind kind)
{
	struct thread *thread = region_open(caller);
	if (!thread)
		return;
	leave(thread, construct_find(thread, kind));
	call_close(thread);
}

static struct address_entry *find_lock(uintptr_t lock)
{
	return lock && process.traces ? address_find(&locks, LOCK_BITS, lock) : NULL;
}

/* The program's lock guards its entry too. */
static void log_acquire(struct thread *thread, struct address_entry *entry, uint64_t ticks)
{
	construct_log_at(thread, RECORD_ACQUIRE, record_pair(++entry->acquisitions, address_number(&locks, entry)),
	                 ticks);
}

void block_begin(struct caller caller, enum node_kind wait_kind, uintptr_t lock)
{
	struct thread *thread = region_open(caller);
	if (!thread)
		return;
	if (thread->scope->kind == wait_kind) {
		uint64_t ticks = now_ticks();
		struct address_entry *entry = find_lock(lock);
		if (entry)
			log_acquire(thread, entry, ticks);
		enum node_kind kind = wait_kind == NODE_OMP_CRITICAL ? NODE_OMP_CRITICAL_BLOCK : NODE_OMP_ORDERED_BLOCK;
		construct_push(thread, kind, construct_node_within(thread, kind), thread->scope->address, ticks);
	}
	call_close(thread);
}

void block_end(struct caller caller, enum node_kind wait_kind, uintptr_t lock)
{
	struct thread *thread = region_open(caller);
	if (!thread)
		return;
	const struct scope *wait = construct_find(thread, wait_kind);
	if (wait) {
		uint64_t ticks = region_leave(thread, wait + 1);
		const struct address_entry *entry = find_lock(lock);
		if (entry)
			construct_log(thread, RECORD_RELEASE, address_number(&locks, entry));
		region_pop(thread, ticks);
	}
	call_close(thread);
}

void lock_call_begin(struct caller caller, enum node_kind kind, uintptr_t released)
{
	struct thread *thread = region_open(caller);
	if (!thread)
		return;
	if (caller.return_address)
		enter_wait(thread, kind, 0);
	else
		construct_push(thread, kind, site_without_caller(thread, thread->context, kind, 0), 0, now_ticks());
	struct address_entry *entry = find_lock(released);
	if (entry && entry->depth && !--entry->depth)
		construct_log(thread, RECORD_RELEASE, address_number(&locks, entry));
	call_close(thread);
}

void lock_call_end(struct caller caller, enum node_kind kind, uintptr_t acquired)
{
	struct thread *thread = region_open(caller);
	if (!thread)
		return;
	uint64_t ticks = now_ticks();
	struct address_entry *entry = find_lock(acquired);
	if (entry && !entry->depth++)
		log_acquire(thread, entry, ticks);
	if (thread->scope->kind == kind)
		region_pop(thread, ticks);
	call_close(thread);
}
