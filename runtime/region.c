#include "runtime/region.h"

void region_leave_unwound(struct thread *thread, uintptr_t sp)
{
	uint64_t ticks = now_ticks();
	while (thread->scope->sp < sp)
		region_pop(thread, ticks);
}

struct scope *region_enter_forked(struct thread *thread, uint64_t fork_key, enum node_kind kind, uintptr_t address,
                                  uintptr_t sp)
{
	uint32_t parent = thread->context;
	if (!parent && (uint32_t)fork_key)
		parent = tree_child(thread, 0, NODE_FORK, fork_key);
	return region_push(thread, (struct scope){.node = site_without_caller(thread, parent, kind, address),
	                                          .kind = kind,
	                                          .address = address,
	                                          .sp = sp,
	                                          .frame_limit = sp});
}
