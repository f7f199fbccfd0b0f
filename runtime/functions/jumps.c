/* Leaves regions as a longjmp or an exception does. Where these hooks are missed, the next event has to. */
#include "runtime/functions/hooks.h"
#include "runtime/region.h"

static void unwind_to(uintptr_t sp, struct caller caller)
{
	struct thread *thread = self ? region_open(caller) : NULL;
	if (!thread)
		return;
	region_unwind(thread, sp);
	call_close(thread);
}

EXPORT void strail_hook_catch(uintptr_t sp)
{
	unwind_to(sp, CALLER);
}

/* Returns 0 where it is not known. glibc keeps it in the seventh word, disguised by the thread's pointer guard. */
static uintptr_t saved_sp(const uintptr_t *buffer)
{
#if defined(__x86_64__) && defined(__GLIBC__)
	uintptr_t guard;
	__asm__("mov %%fs:0x30, %0" : "=r"(guard));
	return (buffer[6] >> 17 | buffer[6] << 47) ^ guard;
#else
	(void)buffer;
	return 0;
#endif
}

EXPORT void strail_hook_longjmp(const void *buffer)
{
	unwind_to(saved_sp(buffer), CALLER);
}
