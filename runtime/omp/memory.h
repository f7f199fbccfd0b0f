#pragma once

#include "runtime/compiler.h"

/* Points `*memory` at zeroed pages, unless another thread is first. Returns them, or NULL if memory is short. */
COLD void *memory_map_once(void *_Atomic *memory, size_t bytes);

INLINE void *memory_on_demand(void *_Atomic *memory, size_t bytes)
{
	void *mapped = *memory;
	return likely(mapped) ? mapped : memory_map_once(memory, bytes);
}
