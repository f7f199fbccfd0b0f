/* The search ends at libc, so it only meets libraries that were loaded at the start and are never unloaded. */
#include "runtime/io/next.h"

#include "runtime/library_symbol.h"

#include <errno.h>
#include <stddef.h>

static long missing_function(void)
{
	errno = ENOSYS;
	return -1;
}

/* Returns the first library after ours that has the function, or NULL. */
static const struct link_map *next_library(const char *name)
{
	const struct link_map *library = _r_debug.r_map;
	while (library && library->l_ld != _DYNAMIC)
		library = library->l_next;
	while (library && (library = library->l_next) && !library_symbol(library, name))
		if (library_symbol(library, "gnu_get_libc_version"))
			return NULL;
	return library;
}

void *next_function(const char *name)
{
	const struct link_map *library = next_library(name);
	return library ? library_symbol(library, name) : (void *)missing_function;
}

bool next_is_programs_own(const char *name)
{
	const struct link_map *library = next_library(name);
	return library && !library_symbol(library, "gnu_get_libc_version") &&
	       !library_symbol(library, "__sanitizer_set_report_path");
}
