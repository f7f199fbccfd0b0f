/* The DWARF expressions that occur in unwind tables: PLT stubs, realigned frames, hand-written assembly. */
#pragma once

#include "runtime/unwind/cursor.h"

enum {
	OP_DEREF = 0x06,
	OP_BREG0 = 0x70
};

/* Evaluates the length-prefixed expression at `address`, with `cfa` as its first operand. */
bool expression_evaluate(uintptr_t address, const struct cursor *cursor, uintptr_t cfa, uintptr_t *result);
