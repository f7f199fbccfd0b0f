/* OpenMP's constructs as kinds of region: id, name as Score-P spells it, OTF2 role. */
#pragma once

#define CONSTRUCTS(X)                                                                                                  \
	X(PARALLEL, "!$omp parallel", PARALLEL)                                                                        \
	X(IMPLICIT_BARRIER, "!$omp implicit barrier", IMPLICIT_BARRIER)
