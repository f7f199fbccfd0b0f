/* What the parts of the I/O domain share. */
#pragma once

#include "common/log_io.h"
#include "merge/domain.h"

struct handle_fact {
	bool is_known; /* a full disk or a kill can lose a fact */
	uint32_t file;
	struct handle_origin origin;
};

/* Returns a process's handles by number, FILE_NUMBER_LIMIT of them, for the caller to g_free(). */
struct handle_fact *io_read_handles(const struct facts *facts);

OTF2_IoAccessMode io_access_mode(int flags);
OTF2_IoStatusFlag io_status_flags(int flags);

bool io_write_event(struct converter *to, void **state, enum record_kind kind, uint64_t handle, const uint64_t *record);
void io_end_events(struct converter *to, void **state);
