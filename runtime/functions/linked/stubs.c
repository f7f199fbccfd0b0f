/*
 * Linked into every instrumented program and library. A stub passes on to its hook if the runtime is preloaded, and
 * else returns. All are weak and hidden, so that calls to them are direct and several copies do no harm.
 */
#include "runtime/functions/hooks.h"

#define STUB __attribute__((weak, visibility("hidden")))
#define HOOK(name) extern __typeof__(name)(name) __attribute__((weak, visibility("default")))

#ifdef __x86_64__
#define TEXT(value) #value
#define DEFINE_STUB(stub, hook, mark)                                                                                  \
	__asm__(".pushsection .text\n"                                                                                 \
	        ".weak " #stub ", " #hook "\n"                                                                         \
	        ".hidden " #stub "\n"                                                                                  \
	        ".type " #stub ", @function\n"                                                                         \
	        ".balign 32\n"                                                                                         \
	        ".quad " TEXT(mark) "\n" #stub ":\n"                                                                   \
	                            ".cfi_startproc\n"                                                                 \
	                            "cmpq $0, " #hook "@GOTPCREL(%rip)\n"                                              \
	                            "jne 1f\n"                                                                         \
	                            "ret\n"                                                                            \
	                            "1: jmp *" #hook "@GOTPCREL(%rip)\n"                                               \
	                            ".cfi_endproc\n"                                                                   \
	                            ".size " #stub ", . - " #stub "\n"                                                 \
	                            ".popsection")

DEFINE_STUB(__fentry__, strail_hook_entry, STUB_MARK);
DEFINE_STUB(__return__, strail_hook_return, STUB_MARK);
#else
#define DEFINE_STUB(stub, hook, mark)                                                                                  \
	HOOK(hook);                                                                                                    \
	STUB void stub(void *function, void *return_address);                                                          \
	STUB void stub(void *function, void *return_address)                                                           \
	{                                                                                                              \
		if (hook)                                                                                              \
			hook(function, return_address);                                                                \
	}                                                                                                              \
	struct needs_semicolon
#endif

DEFINE_STUB(__cyg_profile_func_enter, strail_hook_enter, STUB_MARK);
DEFINE_STUB(__cyg_profile_func_exit, strail_hook_exit, STUB_MARK);

/* Compilers call no hook in the functions that an exception or a longjmp leaves. The linker's --wrap leads here. */
HOOK(strail_hook_catch);
HOOK(strail_hook_longjmp);

void *__real___cxa_begin_catch(void *exception) __attribute__((weak));
STUB void *__wrap___cxa_begin_catch(void *exception);

STUB void *__wrap___cxa_begin_catch(void *exception)
{
	if (strail_hook_catch)
		strail_hook_catch((uintptr_t)__builtin_dwarf_cfa());
	return __real___cxa_begin_catch(exception);
}

#define WRAP_JUMP(name)                                                                                                \
	void __real_##name(void *buffer, int value);                                                                   \
	STUB void __wrap_##name(void *buffer, int value);                                                              \
	STUB void __wrap_##name(void *buffer, int value)                                                               \
	{                                                                                                              \
		if (strail_hook_longjmp)                                                                               \
			strail_hook_longjmp(buffer);                                                                   \
		__real_##name(buffer, value);                                                                          \
	}

WRAP_JUMP(longjmp)
WRAP_JUMP(_longjmp)
WRAP_JUMP(siglongjmp)
WRAP_JUMP(__longjmp_chk)
