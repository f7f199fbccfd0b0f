#include "runtime/omp/memory.h"

#include <errno.h>
#include <sys/mman.h>

void *memory_map_once(void *_Atomic *memory, size_t bytes)
{
	int saved_errno = errno;
	void *none = NULL;
	void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (mapped != MAP_FAILED) {
		/* The tables are sparse. */
		madvise(mapped, bytes, MADV_NOHUGEPAGE);
		if (!atomic_compare_exchange_strong(memory, &none, mapped))
			munmap(mapped, bytes);
	}
	errno = saved_errno;
	return *memory;
}
