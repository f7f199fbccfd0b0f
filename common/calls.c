#include "common/calls.h"

#define CALL_INFO(name, role, arity) {"MPI_" #name, ROLE_##role, arity},
const struct call_info call_infos[CALL_COUNT] = {MPI_CALLS(CALL_INFO)};
