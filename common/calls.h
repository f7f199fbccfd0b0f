/* The calls that the runtime intercepts. Logs hold their ids, so a change here needs a new LOG_FORMAT_VERSION. */
#pragma once

#include "common/io_calls.h"
#include "mpi_ids.h"

#include <stdint.h>

enum call_role {
	ROLE_FUNCTION,
	ROLE_CLOCK,
	ROLE_P2P,
	ROLE_BARRIER,
	ROLE_ONE2ALL,
	ROLE_ALL2ONE,
	ROLE_ALL2ALL,
	ROLE_OTHER,
	ROLE_RMA,
	ROLE_IO,
	ROLE_IO_METADATA,
};

#define MPI_CALL_ID(name, role) CALL_##name,
#define IO_CALL_ID(name, role) CALL_##name,
enum call_id {
	MPI_CALLS(MPI_CALL_ID) MPI_CALL_COUNT,
	CALL_LAST_OF_MPI = MPI_CALL_COUNT - 1,
	IO_CALLS(IO_CALL_ID) CALL_COUNT
};

/* Holds no pointer, which every process would have to relocate. */
struct call_info {
	char name[39];
	uint8_t role;
};

extern const struct call_info call_infos[CALL_COUNT];
