#include "common/error.h"

#include <errno.h>

static GError *error_new(const char *format, va_list arguments) G_GNUC_PRINTF(1, 0);
static GError *error_new(const char *format, va_list arguments)
{
	return g_error_new_valist(g_quark_from_static_string("strail"), 0, format, arguments);
}

gboolean fail(GError **error, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_propagate_error(error, error_new(format, arguments));
	va_end(arguments);
	return FALSE;
}

gboolean fail_errno(GError **error, const char *format, ...)
{
	const char *cause = g_strerror(errno);
	va_list arguments;
	va_start(arguments, format);
	g_autoptr(GError) object = error_new(format, arguments);
	va_end(arguments);
	return fail(error, "%s: %s", object->message, cause);
}
