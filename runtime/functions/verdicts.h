/* What the job's filter says. */
#pragma once

#include "common/filter.h"
#include "runtime/unwind/modules.h"

/*
 * For the function at an ELF address. The first question about a module on a node has strail-node read its symbols, and
 * waits for that. Async-signal-safe.
 */
enum filter_verdict verdicts_find(const struct module *module, uint64_t address);

/* For a named region. */
enum filter_verdict verdicts_for_name(const char *name);
