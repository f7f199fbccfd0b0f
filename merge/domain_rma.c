#include "merge/domain.h"

const struct domain rma_domain = {.first_kind = RECORD_FIRST_RMA};
