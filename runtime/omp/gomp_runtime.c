#include "runtime/omp/gomp_runtime.h"

#include "runtime/warn.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Every runtime has it, and so do the serial stand-ins. */
#define MARK "omp_set_lock"

enum {
	NOT_SEARCHED,
	NO_RUNTIME,
	FIRST_RUNTIME
};

const struct gomp_runtime *_Atomic gomp_runtimes[1U << RUNTIME_INDEX_BITS];
_Atomic uint64_t gomp_runtime_cache[1U << RUNTIME_CACHE_BITS];
THREAD_LOCAL const struct gomp_runtime *gomp_current_runtime;

/* Spares workers the loader's lock, which their primary holds if the region is in a library's constructor. */
static _Atomic uint8_t index_of_module[MODULES_MAX];

/* Only code that asks whether a function exists, and finds our export, can get here. */
static uintptr_t missing(void)
{
	static atomic_bool warned;
	if (!atomic_exchange(&warned, true))
		warn("%s calls an OpenMP function that none of its libraries has; the call does nothing.",
		     launched.program);
	return 0;
}

/* `scope` may be RTLD_NEXT. */
static void bind_functions(struct gomp_runtime *runtime, void *scope)
{
#define FUNCTION_NAME(name, ...) #name "\0"
	const char *name = ALL_GOMP_FUNCTIONS(FUNCTION_NAME);
	for (int id = 0; id < GOMP_FUNCTION_COUNT; id++, name += strlen(name) + 1) {
		void *function = dlsym(scope, name);
		runtime->functions[id] = function ? function : (void *)missing;
	}
	runtime->is_recorded = process.records_regions && dlsym(scope, "GOMP_barrier");
}

static struct link_map *library_of(const void *code)
{
	Dl_info info;
	struct link_map *library;
	return code && dladdr1(code, &info, (void **)&library, RTLD_DL_LINKMAP) ? library : NULL;
}

static void *open_loaded(const struct link_map *library)
{
	return library && *library->l_name ? dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* The runtime stays loaded, as its functions are remembered. */
static struct gomp_runtime *new_runtime(const void *mark, bool is_global)
{
	void *handle = open_loaded(library_of(mark));
	struct gomp_runtime *runtime = handle ? malloc(sizeof(*runtime)) : NULL;
	if (!runtime)
		return NULL;
	bind_functions(runtime, is_global ? RTLD_NEXT : handle);
	runtime->is_recorded &= !dlsym(handle, "__kmpc_fork_call");
	return runtime;
}

static uint8_t runtime_index(const void *mark, bool is_global)
{
	for (unsigned index = FIRST_RUNTIME; mark && index < 1U << RUNTIME_INDEX_BITS; index++) {
		const struct gomp_runtime *none = NULL;
		struct gomp_runtime *added = gomp_runtimes[index] ? NULL : new_runtime(mark, is_global);
		if (added && !atomic_compare_exchange_strong(&gomp_runtimes[index], &none, added))
			free(added);
		if (gomp_runtimes[index] && gomp_runtimes[index]->functions[ID_omp_set_lock] == mark)
			return (uint8_t)index;
	}
	return NO_RUNTIME;
}

/* Returns the mark of the runtime among a library's dependencies, or NULL. */
static void *own_mark(const struct link_map *library)
{
	void *handle = open_loaded(library);
	if (!handle)
		return NULL;
	void *mark = dlsym(handle, MARK);
	dlclose(handle);
	return is_strail((uintptr_t)mark) ? NULL : mark;
}

static bool was_loaded_before(const struct link_map *library, const struct link_map *other)
{
	while (other && other != library)
		other = other->l_prev;
	return other;
}

/* The loader prefers the global scope, as it was when the library was loaded. */
static uint8_t search_libraries(uintptr_t code)
{
	const struct link_map *library = library_of((void *)code);
	void *global = dlsym(RTLD_NEXT, MARK), *own = own_mark(library);
	const struct link_map *global_library = library_of(global);
	bool is_bound_to_own = own && own != global &&
	                       (!global || (was_loaded_before(library, global_library) &&
	                                    was_loaded_before(library_of(own), global_library)));
	return is_bound_to_own ? runtime_index(own, false) : runtime_index(global, true);
}

/* For code that relies on the runtime of whatever loaded it, or that only called the real caller. */
static const struct gomp_runtime *any_runtime(void)
{
	static struct gomp_runtime none;
	if (gomp_current_runtime)
		return gomp_current_runtime;
	const struct link_map *library = library_of((void *)any_runtime);
	for (; library && !gomp_runtimes[FIRST_RUNTIME]; library = library->l_next)
		runtime_index(own_mark(library), false);
	if (gomp_runtimes[FIRST_RUNTIME])
		return gomp_runtimes[FIRST_RUNTIME];
	bind_functions(&none, RTLD_NEXT);
	return &none;
}

const struct gomp_runtime *gomp_runtime_search(uintptr_t code)
{
	if (is_strail(code) && gomp_current_runtime)
		return gomp_current_runtime;
	int saved_errno = errno;
	uint64_t tag = gomp_runtime_tag(code);
	const struct module *module = module_find(code);
	uint8_t index = module ? index_of_module[module->index] : NOT_SEARCHED;
	bool uses_loader = index == NOT_SEARCHED || !gomp_runtimes[FIRST_RUNTIME];
	if (index == NOT_SEARCHED)
		index = search_libraries(code);
	if (module)
		index_of_module[module->index] = index;
	if (index != NO_RUNTIME)
		*gomp_runtime_slot(code) = tag + index;
	const struct gomp_runtime *runtime = index == NO_RUNTIME ? any_runtime() : gomp_runtimes[index];
	/* Our failed look-ups are not the program's. */
	if (uses_loader)
		dlerror();
	errno = saved_errno;
	return runtime;
}
