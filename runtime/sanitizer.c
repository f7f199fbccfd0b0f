/* The launchers put the same option into ASAN_OPTIONS, but a job script may set that variable anew. */
#include "common/preload.h"
#include "runtime/compiler.h"

/* A program that defines this itself comes first, and has only the variable to rely on. */
EXPORT const char *__asan_default_options(void);
EXPORT const char *__asan_default_options(void)
{
	return ASAN_ANY_ORDER;
}
