#include "runtime/omp/memory.h"

#include "runtime/sparse.h"

#include <errno.h>

void *memory_map_once(void *_Atomic *memory, size_t bytes)
{
	int saved_errno = errno;
	void *none = NULL;
	void *mapped = sparse_map(bytes);
	if (!atomic_compare_exchange_strong(memory, &none, mapped))
		sparse_unmap(mapped, bytes);
	errno = saved_errno;
	return *memory;
}
