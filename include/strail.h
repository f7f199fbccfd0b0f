/*
 * Named regions and pauses for programs that strail may record. For C and C++; there is nothing to link, and without
 * strail every function here does nothing.
 */
#ifndef STRAIL_H
#define STRAIL_H

#include <stddef.h>

#define STRAIL_INLINE_ static __inline__ __attribute__((always_inline, no_instrument_function, unused))

#ifdef __cplusplus
extern "C" {
#endif

/* Not for direct use. Built programs and strail.f90 hold these numbers. */
enum strail_request_ {
	STRAIL_BEGIN_,
	STRAIL_END_,
	STRAIL_PAUSE_,
	STRAIL_RESUME_
};

extern void strail_hook_request(int request, const char *name, size_t length)
        __attribute__((weak, visibility("default")));

STRAIL_INLINE_ void strail_send_(int request, const char *name)
{
	void (*hook)(int, const char *, size_t);
#if defined(__x86_64__) && !defined(__PIC__)
	/* In position-dependent code the linker would settle on a null address for good. */
	__asm__(".weak strail_hook_request\n\t"
	        "{movq strail_hook_request@GOTPCREL(%%rip), %0|mov %0, [rip + strail_hook_request@GOTPCREL]}"
	        : "=r"(hook));
#else
	hook = strail_hook_request;
#endif
	if (hook && name)
		hook(request, name, __builtin_strlen(name));
}

/* Begins a region on the calling thread. The name is copied. */
STRAIL_INLINE_ void strail_region_begin(const char *name)
{
	strail_send_(STRAIL_BEGIN_, name);
}

/* Ends the calling thread's innermost region of this name. */
STRAIL_INLINE_ void strail_region_end(const char *name)
{
	strail_send_(STRAIL_END_, name);
}

/* Stops recording in all threads of the process. Pauses do not nest. */
STRAIL_INLINE_ void strail_pause(void)
{
	strail_send_(STRAIL_PAUSE_, "");
}

STRAIL_INLINE_ void strail_resume(void)
{
	strail_send_(STRAIL_RESUME_, "");
}

#ifdef __cplusplus
}

/* A region that lasts as long as this object. The name has to as well. */
class strail_region
{
	const char *name_;
	strail_region(const strail_region &);
	void operator=(const strail_region &);

      public:
	__attribute__((always_inline, no_instrument_function)) explicit strail_region(const char *name) : name_(name)
	{
		strail_region_begin(name_);
	}

	__attribute__((always_inline, no_instrument_function)) ~strail_region()
	{
		strail_region_end(name_);
	}
};
#endif

#endif
