#include "merge/domain.h"

const struct domain *const domains[DOMAIN_COUNT] = {&rma_domain, &threads_domain, &io_domain, &counters_domain,
                                                    &functions_domain};
