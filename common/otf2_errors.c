#include "common/otf2_errors.h"

#include "common/error.h"

#include <pthread.h>
#include <stdbool.h>

static __thread OTF2_ErrorCode first_error;

static OTF2_ErrorCode note_error(void *context, const char *file, uint64_t line, const char *function,
                                 OTF2_ErrorCode code, const char *format, va_list arguments)
{
	(void)context, (void)file, (void)line, (void)function, (void)format, (void)arguments;
	/* A refused second chunk is how a buffer is made to flush. */
	if (!first_error && code > OTF2_SUCCESS && code != OTF2_ERROR_MEM_FAULT)
		first_error = code;
	return code;
}

static void register_handler(void)
{
	OTF2_Error_RegisterCallback(note_error, NULL);
}

void otf2_errors_reset(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, register_handler);
	first_error = OTF2_SUCCESS;
}

OTF2_ErrorCode otf2_errors_first(void)
{
	return first_error;
}

gboolean otf2_errors_fail_reading(GError **error, const char *object)
{
	bool is_errno = first_error >= OTF2_ERROR_E2BIG && first_error <= OTF2_ERROR_EXDEV;
	return fail(error, is_errno ? "cannot read %s: %s" : "%s is damaged: %s", object,
	            OTF2_Error_GetDescription(first_error));
}
