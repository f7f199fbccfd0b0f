#include "merge/domain.h"

const struct domain io_domain = {.first_kind = RECORD_FIRST_IO};
