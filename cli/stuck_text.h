#pragma once

#include "common/experiment.h"

/* Prints a run's deadlock, and where its ranks were or are: like ranks on one line, at most `limit` such lines. */
void stuck_print(const json_t *run, size_t limit);
