#include "merge/domain.h"

const struct domain functions_domain = {0};
