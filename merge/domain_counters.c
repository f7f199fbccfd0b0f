#include "merge/domain.h"

const struct domain counters_domain = {.first_kind = RECORD_FIRST_COUNTERS};
