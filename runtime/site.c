#include "runtime/site.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/param.h>

struct stack {
	const struct frame *frames; /* the caller's first */
	uint32_t count;
	bool complete;
};

static bool is_caller(const struct frame *frame, struct caller caller)
{
	return frame->pc + 1 == caller.return_address && frame->sp >= caller.sp;
}

/* The frames from the caller up to the open region. The caller itself is there even if the walk missed it. */
static struct stack walk(struct thread *thread)
{
	struct stack stack = {.frames = thread->frames};
	uintptr_t limit =
	        MAX(thread->scope->frame_limit ? thread->scope->frame_limit : thread->scope->sp, thread->caller.sp);
	stack.count = unwind(NULL, limit, thread->frames, process.samples ? STACK_MAX_FRAMES : 32, &stack.complete);
	while (stack.count && !is_caller(stack.frames, thread->caller)) {
		stack.frames++;
		stack.count--;
	}
	if (stack.count && process.samples)
		return stack;
	if (stack.count)
		return (struct stack){stack.frames, 1, true};
	uintptr_t pc = thread->caller.return_address - 1;
	thread->frames[0] = (struct frame){.pc = pc, .sp = thread->caller.sp, .module = module_find(pc)};
	return (struct stack){thread->frames, 1, !process.samples || thread->context};
}

uint32_t site_without_caller(struct thread *thread, uint32_t parent, enum node_kind kind, uintptr_t key)
{
	if (parent == CONTEXT_PAUSED)
		return 0;
	if (kind == NODE_CALL || kind == NODE_NAMED)
		return tree_child(thread, parent, kind, key);
	int saved_errno = errno;
	struct frame code = {
	        .pc = key, .function = kind == NODE_FUNCTION ? key : 0, .module = key ? module_find(key) : NULL};
	uint32_t node = tree_add_code(thread, parent, kind, &code);
	errno = saved_errno;
	return node;
}

static uint32_t add_node(struct thread *thread, struct stack stack, enum node_kind kind, uintptr_t key)
{
	if (thread->context == CONTEXT_PAUSED)
		return 0;
	uint32_t caller = tree_add_stack(thread, stack.frames, stack.count, stack.complete);
	uint32_t node = site_without_caller(thread, caller, kind, key);
	return node || kind != NODE_CALL ? node : tree_child(thread, thread->context, kind, key);
}

uint32_t site_walk(struct thread *thread, const struct site *site)
{
	int saved_errno = errno;
	uint32_t node = add_node(thread, walk(thread), site->kind, site->key);
	errno = saved_errno;
	return node;
}

/* The frames with which libc starts a program or a thread never change: if the innermost is there, so are the rest. */
static uint32_t frames_to_check(const struct thread *thread, struct stack stack)
{
	const struct module *libc = module_find((uintptr_t)gnu_get_libc_version);
	bool reaches_start = libc && stack.complete && thread->scope->frame_limit == UINTPTR_MAX;
	while (reaches_start && stack.count > 1 && stack.frames[stack.count - 2].module == libc)
		stack.count--;
	return stack.count;
}

static void choose_checks(struct thread *thread, struct site *site, struct stack stack)
{
	struct check *checks = thread->checks + thread->checks_used;
	uint32_t count = 0, frames = frames_to_check(thread, stack);
	for (; count < SITE_CHECKS_MAX && count + 1 < frames; count++) {
		const uintptr_t *slot = stack.frames[count + 1].pc_slot;
		if ((uintptr_t)slot - site->sp > UINT32_MAX)
			break;
		checks[count] = (struct check){(uint32_t)((uintptr_t)slot - site->sp), (uint32_t)*slot};
	}
	site->deeper = count + 1 < frames;
	while (count % SITE_CHECKS_AT_ONCE)
		checks[count++] = checks[0];
	site->checks = checks;
	site->checks_end = checks + count;
	thread->checks_used += count;
}

static struct site *choose_way(struct thread *thread, struct site *ways)
{
	for (uint32_t way = 0; way < SITE_WAYS; way++)
		if (!ways[way].return_address)
			return &ways[way];
	return &ways[hash_spread(++thread->evictions) >> 32 & (SITE_WAYS - 1)];
}

static struct site *remember(struct thread *thread, enum node_kind kind, uintptr_t key, bool adds_node)
{
	int saved_errno = errno;
	if (sites_are_stale(thread) || thread->checks_used > CHECK_POOL - SITE_CHECKS_MAX) {
		thread->checks_used = 0;
		thread->modules_epoch = modules_epoch;
		memset(thread->sites, 0, sizeof(thread->sites));
	}
	uintptr_t sp = process.samples ? thread->caller.sp : 0;
	struct site_search search = site_search(thread, kind, key, thread->caller);
	struct site *site = search.site ? search.site : choose_way(thread, search.ways);
	struct stack stack = walk(thread);
	*site = (struct site){.return_address = thread->caller.return_address,
	                      .sp = sp,
	                      .key = key,
	                      .context = thread->context,
	                      .node = adds_node ? add_node(thread, stack, kind, key) : 0,
	                      .sp_offset = (uint32_t)(stack.frames->sp - thread->caller.sp),
	                      .kind = (uint8_t)kind};
	if (sp)
		choose_checks(thread, site, stack);
	errno = saved_errno;
	return site;
}

const struct site *site_learn(struct thread *thread, enum node_kind kind, uintptr_t key)
{
	return remember(thread, kind, key, true);
}

struct site *site_reserve(struct thread *thread, enum node_kind kind, uintptr_t key)
{
	return remember(thread, kind, key, false);
}

void site_forget(struct thread *thread, uintptr_t key)
{
	for (size_t i = 0; i < sizeof(thread->sites) / sizeof(*thread->sites); i++)
		if (thread->sites[i].key == key)
			thread->sites[i].return_address = 0;
}
