/* Divides a thread's time among its nodes: calls and regions are measured, and samples split what those leave. */
#pragma once

#include "merge/facts.h"
#include "merge/table.h"

struct times {
	double paused_s;
	double unsampled_s; /* before the thread was found worth recording */
	double idle_s;      /* an OpenMP worker between teams */
	double uncovered_s; /* outside all calls and regions, and without samples */
	double own_s[];     /* by node, exclusive */
};

/* For the caller to g_free(). */
struct times *times_divide(const struct table *table, const struct facts *facts);
