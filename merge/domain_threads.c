#include "merge/domain.h"

const struct domain threads_domain = {.first_kind = RECORD_FIRST_THREADS};
