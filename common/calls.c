#include "common/calls.h"

#define MPI_CALL_INFO(name, role) {"MPI_" #name, ROLE_##role},
#define IO_CALL_INFO(name, role) {#name, ROLE_##role},
const struct call_info call_infos[CALL_COUNT] = {MPI_CALLS(MPI_CALL_INFO) IO_CALLS(IO_CALL_INFO)};
