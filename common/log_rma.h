/* Records and facts of one-sided communication. A record's value is the window's local id. */
#pragma once

#include "common/log_format.h"

#define FACT_MPI_WINDOW "mpi_window" /* repeats: local id, key, key of its communicator */
#define FACT_MPI_GROUP "mpi_group"   /* repeats: local id, then the members' world ranks */

#define EVERY_TARGET UINT32_MAX

enum rma_record_kind {
	RECORD_WINDOW_CREATE = RECORD_FIRST_RMA, /* whether it allocates */
	RECORD_WINDOW_FREE,
	RECORD_FENCE,
	RECORD_RMA,        /* target and enum rma_operation; bytes sent; bytes received */
	RECORD_LOCK,       /* target and whether it is shared */
	RECORD_UNLOCK,     /* target */
	RECORD_FLUSH,      /* target */
	RECORD_GROUP_SYNC, /* the group's local id and enum group_sync */
};

enum rma_operation {
	RMA_PUT,
	RMA_GET,
	RMA_ACCUMULATE,
	RMA_GET_ACCUMULATE,
	RMA_COMPARE_AND_SWAP
};

enum group_sync {
	SYNC_POST,
	SYNC_START,
	SYNC_COMPLETE,
	SYNC_WAIT
};
