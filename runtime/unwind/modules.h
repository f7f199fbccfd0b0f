/* The executables and libraries of this process. Everything here is async-signal-safe and never waits for a lock. */
#pragma once

#include <stdint.h>

#define MODULES_MAX 4096

/* An entry keeps its index, path and build id for ever; a library that is unloaded and loaded again keeps them too. */
struct module {
	uintptr_t bias; /* run-time address minus ELF virtual address */
	uint32_t index; /* dense, from 0 */
	const char *path;
	char build_id[41]; /* lower-case hex, empty if it has none */
};

/* Returns the module whose code holds `pc`, looking for newly loaded ones if it must, or NULL. */
const struct module *module_find(uintptr_t pc);

/* Looks for newly loaded modules and returns how many are known. */
uint32_t modules_refresh(void);

const struct module *module_at(uint32_t index);

/* Changes whenever a module is unloaded: whatever is cached by address is stale then. */
extern _Atomic uint32_t modules_epoch;
