/* The state of a walk at one frame. */
#pragma once

#include "runtime/unwind/arch.h"
#include "runtime/unwind/memory.h"

struct cursor {
	struct registers registers;
	uintptr_t context; /* the ucontext with all other registers, if a signal interrupted this frame; else 0 */
	uintptr_t pc_slot;
	struct stack_range stack;
};

static inline bool cursor_read_saved(const struct cursor *cursor, unsigned reg, uintptr_t *value)
{
	return memory_read_word(cursor->stack, cursor->context + arch_context_offset(reg), value);
}

/* False if the register's value in this frame is not known. */
static inline bool cursor_register(const struct cursor *cursor, uint64_t reg, uintptr_t *value)
{
	if (reg == ARCH_SP)
		*value = cursor->registers.sp;
	else if (reg == ARCH_FP)
		*value = cursor->registers.fp;
	else if (reg == ARCH_BASE)
		*value = cursor->registers.base;
	else if (reg == ARCH_PC)
		*value = cursor->registers.pc;
	else
		return cursor->context && reg < ARCH_REGISTERS && cursor_read_saved(cursor, reg, value);
	return true;
}
