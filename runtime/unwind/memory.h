/* Reads memory of this process that may be unmapped, or be unmapped meanwhile. Async-signal-safe; keeps errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the byte at `address` can be read just now. */
bool memory_is_readable(uintptr_t address);

/* Copies all `size` bytes, or returns false. Costs a system call or two. */
bool memory_copy(void *to, uintptr_t from, size_t size);

/* A part of the calling thread's own stack, which stays mapped as long as the thread lives. */
struct stack_range {
	uintptr_t low;
	size_t size;
};

/* Returns what is known of the thread's stack, having tried to extend that down to `sp`. */
struct stack_range memory_own_stack(uintptr_t sp);

/* Reads a word: directly inside `stack`, else by memory_copy(). */
static inline __attribute__((no_sanitize("address"))) bool memory_read_word(struct stack_range stack, uintptr_t address,
                                                                            uintptr_t *word)
{
	if (!address || address % sizeof(*word))
		return false;
	if (__builtin_expect(address - stack.low >= stack.size, 0))
		return memory_copy(word, address, sizeof(*word));
	*word = *(const uintptr_t *)address;
	return true;
}
