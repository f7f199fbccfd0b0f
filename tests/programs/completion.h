/* Completes a set of requests with any form of Wait or Test. */
#pragma once

#include "ledger.h"

#include <stdbool.h>

enum form {
	WAIT,
	WAITALL,
	WAITANY,
	WAITSOME,
	TEST,
	TESTALL,
	TESTANY,
	TESTSOME,
	FORM_COUNT
};

struct pending {
	int count;
	MPI_Request *requests;
	/* For a receive, where its length in bytes can be read once it is complete. NULL for the others. */
	const int **lengths;
	bool ignore_statuses;
};

static inline int all_indices(int count, int *indices)
{
	for (int i = 0; i < count; i++)
		indices[i] = i;
	return count;
}

/* Makes one call. Returns the number of requests that it completed, and lists them in `indices`. */
static inline int complete_some(const struct pending *pending, enum form form, int done, int *indices, MPI_Status *room)
{
	MPI_Status *status = pending->ignore_statuses ? MPI_STATUS_IGNORE : room;
	MPI_Status *statuses = pending->ignore_statuses ? MPI_STATUSES_IGNORE : room;
	MPI_Request *requests = pending->requests;
	int count = pending->count;
	int result = 1;

	indices[0] = done;
	switch (form) {
	case WAIT:
		CALL(MPI_Wait, &requests[done], status);
		return 1;
	case WAITALL:
		CALL(MPI_Waitall, count, requests, statuses);
		return all_indices(count, indices);
	case WAITANY:
		CALL(MPI_Waitany, count, requests, indices, status);
		return 1;
	case WAITSOME:
		CALL(MPI_Waitsome, count, requests, &result, indices, statuses);
		return result;
	case TEST:
		CALL(MPI_Test, &requests[done], &result, status);
		return result;
	case TESTALL:
		CALL(MPI_Testall, count, requests, &result, statuses);
		return result ? all_indices(count, indices) : 0;
	case TESTANY:
		CALL(MPI_Testany, count, requests, indices, &result, status);
		return result;
	default:
		CALL(MPI_Testsome, count, requests, &result, indices, statuses);
		return result;
	}
}

static inline void complete_all(const struct pending *pending, enum form form)
{
	int *indices = calloc(pending->count + 1, sizeof(*indices));
	MPI_Status *statuses = calloc(pending->count + 1, sizeof(*statuses));

	for (int done = 0; done < pending->count;) {
		int completed = complete_some(pending, form, done, indices, statuses);

		REQUIRE(completed >= 0);
		for (int i = 0; i < completed; i++) {
			if (pending->lengths[indices[i]])
				book_receive(*pending->lengths[indices[i]]);
		}
		done += completed;
	}
	free(statuses);
	free(indices);
}
