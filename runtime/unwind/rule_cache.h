/* Rules by code address, shared by all threads. Nobody waits: a slot that is being written counts as a miss. */
#pragma once

#include "runtime/unwind/cfi.h"

/* `epoch` is modules_epoch as it was before the rule was looked for. */
bool rule_cache_get(uintptr_t pc, uint32_t epoch, struct rule *rule);
void rule_cache_put(uintptr_t pc, uint32_t epoch, const struct rule *rule);
