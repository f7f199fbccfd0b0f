#include "common/calls.h"

#define MPI_CALL_INFO(name, role, arity) {"MPI_" #name, ROLE_##role, arity},
#define IO_CALL_INFO(name, role) {#name, ROLE_##role, 0},
const struct call_info call_infos[CALL_COUNT] = {MPI_CALLS(MPI_CALL_INFO) IO_CALLS(IO_CALL_INFO)};
