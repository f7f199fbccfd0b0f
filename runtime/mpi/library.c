#include "runtime/mpi/library.h"

#include "runtime/unwind/modules.h"

#include <dlfcn.h>
#include <stddef.h>

static void *local_scope;

static void *foreign_symbol(void *scope, const char *name)
{
	void *symbol = dlsym(scope, name);
	return symbol && module_find((uintptr_t)symbol) != module_find((uintptr_t)foreign_symbol) ? symbol : NULL;
}

/* A handle searches its library and that library's dependencies, so any user of MPI will do. */
static void find_local_scope(void)
{
	for (uint32_t index = modules_refresh(); index-- && !local_scope;) {
		void *scope = dlopen(module_at(index)->path, RTLD_LAZY | RTLD_NOLOAD);
		if (scope && foreign_symbol(scope, "MPI_Init"))
			local_scope = scope;
		else if (scope)
			dlclose(scope);
	}
}

static void *find(void *global_scope, const char *name)
{
	void *symbol = dlsym(global_scope, name);
	if (!symbol && !local_scope && !dlsym(RTLD_NEXT, "MPI_Init"))
		find_local_scope();
	if (!symbol && local_scope)
		symbol = foreign_symbol(local_scope, name);
	/* Our failed look-ups are not the program's. */
	if (!symbol)
		dlerror();
	return symbol;
}

void *mpi_find_next(const char *name)
{
	return find(RTLD_NEXT, name);
}

void *mpi_find_variable(const char *name)
{
	return find(RTLD_DEFAULT, name);
}
