#include "runtime/site.h"

#include <errno.h>
#include <string.h>

struct stack {
	const struct frame *frames; /* the caller's first */
	uint32_t count;
	bool complete;
};

static struct stack walk(struct thread *thread)
{
	struct stack stack = {.frames = thread->frames};
	stack.count = unwind(NULL, process.samples ? UINTPTR_MAX : thread->caller.sp, thread->frames, STACK_MAX_FRAMES,
	                     &stack.complete);
	while (stack.count && stack.frames->sp < thread->caller.sp) {
		stack.frames++;
		stack.count--;
	}
	if (stack.count)
		return stack;
	uintptr_t pc = thread->caller.return_address - 1;
	thread->frames[0] = (struct frame){.pc = pc, .sp = thread->caller.sp, .module = module_find(pc)};
	return (struct stack){thread->frames, 1, false};
}

static uint32_t add_call(struct thread *thread, struct stack stack, uint32_t call)
{
	uint32_t caller = tree_add_stack(thread, stack.frames, stack.count, stack.complete || !process.samples);
	uint32_t node = tree_child(thread, caller, NODE_CALL, call);
	return node ? node : tree_child(thread, 0, NODE_CALL, call);
}

uint32_t site_walk(struct thread *thread, uint32_t call)
{
	int saved_errno = errno;
	uint32_t node = add_call(thread, walk(thread), call);
	errno = saved_errno;
	return node;
}

static void choose_checks(struct site *site, struct stack stack)
{
	/* Spare checks repeat one word that cannot change: the site's own return address. */
	int32_t offset = -(int32_t)sizeof(uintptr_t);
	for (uint32_t i = 0; i < SITE_CHECKS; i++) {
		intptr_t distance =
		        i + 1 < stack.count ? (intptr_t)stack.frames[i + 1].pc_slot - (intptr_t)site->sp : -1;
		if (distance >= 0 && distance <= INT32_MAX)
			offset = (int32_t)distance;
		site->slot_offset[i] = offset;
	}
	site->deeper = stack.count > SITE_CHECKS + 1;
	site->checksum = site_checksum(site);
}

static struct site *choose_way(struct thread *thread, struct site *ways)
{
	for (uint32_t way = 0; way < SITE_WAYS; way++)
		if (!ways[way].return_address)
			return &ways[way];
	return &ways[hash_spread(++thread->evictions) >> 32 & (SITE_WAYS - 1)];
}

const struct site *site_learn(struct thread *thread, uint32_t call)
{
	int saved_errno = errno;
	if (thread->modules_epoch != modules_epoch) {
		thread->modules_epoch = modules_epoch;
		memset(thread->sites, 0, sizeof(thread->sites));
	}
	uintptr_t sp = process.samples ? thread->caller.sp : 0;
	struct site *site = choose_way(thread, site_ways(thread, thread->caller.return_address, sp));
	struct stack stack = walk(thread);
	*site = (struct site){.return_address = thread->caller.return_address,
	                      .sp = sp,
	                      .node = add_call(thread, stack, call),
	                      .call = (uint16_t)call};
	if (sp)
		choose_checks(site, stack);
	errno = saved_errno;
	return site;
}
