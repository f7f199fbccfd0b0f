/* These are system calls, as MPI libraries put hooks that take locks into the functions. */
#include "runtime/sparse.h"

#include "runtime/compiler.h"

#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

extern HIDDEN char __bss_start[], _end[];

static void refuse_huge_pages(uintptr_t start, size_t bytes)
{
	syscall(SYS_madvise, start, bytes, (long)MADV_NOHUGEPAGE);
}

void *sparse_map(size_t bytes)
{
	long address = syscall(SYS_mmap, NULL, bytes, (long)(PROT_READ | PROT_WRITE),
	                       (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE), -1L, 0L);
	if (address == -1)
		return NULL;
	refuse_huge_pages(address, bytes);
	return (void *)address;
}

void sparse_unmap(void *memory, size_t bytes)
{
	if (memory)
		syscall(SYS_munmap, memory, bytes);
}

void sparse_mark_statics(void)
{
	uintptr_t start = (uintptr_t)__bss_start & -(uintptr_t)getpagesize();
	refuse_huge_pages(start, (uintptr_t)_end - start);
}
