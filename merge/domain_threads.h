/* The sealing half of the threads' domain. */
#pragma once

#include "merge/domain.h"

void *thread_groups_open(const struct run_outputs *outputs);
void thread_groups_add(void *state, const struct named_table *named, OTF2_DefWriter *local);
void thread_groups_close(void *state);
