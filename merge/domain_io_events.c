/* File I/O as OTF2's I/O events. */
#include "common/calls.h"
#include "merge/domain_io.h"

#include <fcntl.h>

struct operations {
	struct handle_fact *handles;
	uint64_t last_id;
};

struct flag {
	int posix;
	uint32_t otf2;
};

struct handle_fact *io_read_handles(const struct facts *facts)
{
	struct handle_fact *handles = g_new0(struct handle_fact, FILE_NUMBER_LIMIT);
	const GPtrArray *texts = facts_all(facts, FACT_FILE_HANDLE);
	for (guint i = 0; i < texts->len; i++) {
		uint64_t n[7];
		if (facts_read_numbers(texts->pdata[i], n, G_N_ELEMENTS(n)) && n[0] < FILE_NUMBER_LIMIT &&
		    n[1] < FILE_NUMBER_LIMIT && n[2] < IO_PARADIGMS)
			handles[n[0]] = (struct handle_fact){true, n[1], {n[2], n[3], (int)n[4], n[5], n[6]}};
	}
	return handles;
}

static uint32_t translate(int flags, const struct flag *table)
{
	uint32_t translated = 0;
	for (; table->posix; table++)
		translated |= (flags & table->posix) == table->posix ? table->otf2 : 0;
	return translated;
}

OTF2_IoAccessMode io_access_mode(int flags)
{
	if ((flags & O_ACCMODE) == O_RDONLY)
		return OTF2_IO_ACCESS_MODE_READ_ONLY;
	return (flags & O_ACCMODE) == O_WRONLY ? OTF2_IO_ACCESS_MODE_WRITE_ONLY : OTF2_IO_ACCESS_MODE_READ_WRITE;
}

OTF2_IoStatusFlag io_status_flags(int flags)
{
	static const struct flag table[] = {
	        {O_CLOEXEC, OTF2_IO_STATUS_FLAG_CLOSE_ON_EXEC},  {O_APPEND, OTF2_IO_STATUS_FLAG_APPEND},
	        {O_NONBLOCK, OTF2_IO_STATUS_FLAG_NON_BLOCKING},  {O_SYNC, OTF2_IO_STATUS_FLAG_SYNC},
	        {O_DSYNC, OTF2_IO_STATUS_FLAG_DATA_SYNC},        {O_DIRECT, OTF2_IO_STATUS_FLAG_AVOID_CACHING},
	        {O_NOATIME, OTF2_IO_STATUS_FLAG_NO_ACCESS_TIME}, {0}};
	return translate(flags, table);
}

static OTF2_IoCreationFlag creation_flags(int flags)
{
	static const struct flag table[] = {{O_CREAT, OTF2_IO_CREATION_FLAG_CREATE},
	                                    {O_TRUNC, OTF2_IO_CREATION_FLAG_TRUNCATE},
	                                    {O_EXCL, OTF2_IO_CREATION_FLAG_EXCLUSIVE},
	                                    {O_NOFOLLOW, OTF2_IO_CREATION_FLAG_NO_FOLLOW},
	                                    {O_PATH, OTF2_IO_CREATION_FLAG_PATH},
	                                    {O_TMPFILE, OTF2_IO_CREATION_FLAG_TEMPORARY_FILE},
	                                    {0}};
	return translate(flags, table);
}

static bool is_collective(const struct converter *to, const struct handle_fact *handle)
{
	if (!handle->origin.comm_key || !to->call)
		return false;
	const char *name = call_infos[to->table->nodes[to->call].key].name;
	return strstr(name, "_all") || strstr(name, "_ordered") || !strcmp(name, "MPI_File_sync");
}

static bool write_operation(struct converter *to, struct operations *operations, uint32_t handle,
                            OTF2_IoOperationMode mode, const uint64_t *record)
{
	uint64_t id = ++operations->last_id;
	OTF2_IoOperationFlag flags = is_collective(to, &operations->handles[handle]) ? OTF2_IO_OPERATION_FLAG_COLLECTIVE
	                                                                             : OTF2_IO_OPERATION_FLAG_NONE;
	OTF2_EvtWriter_IoOperationBegin(to->writer, NULL, at_enter(to), handle, mode, flags, record[1], id);
	return !OTF2_EvtWriter_IoOperationComplete(to->writer, NULL, at_leave(to), handle, record[2], id);
}

static bool write_open(struct converter *to, uint32_t handle, int flags)
{
	return !OTF2_EvtWriter_IoCreateHandle(to->writer, NULL, at_leave(to), handle, io_access_mode(flags),
	                                      creation_flags(flags), io_status_flags(flags));
}

static bool write_duplicate(struct converter *to, const struct operations *operations, uint32_t handle,
                            uint32_t original, int flags)
{
	if (original >= FILE_NUMBER_LIMIT || !operations->handles[original].is_known)
		return write_open(to, handle, flags | O_RDWR);
	return !OTF2_EvtWriter_IoDuplicateHandle(to->writer, NULL, at_leave(to), original, handle,
	                                         io_status_flags(flags));
}

static struct operations *operations_of(const struct converter *to, void **state)
{
	if (!*state) {
		struct operations first = {io_read_handles(to->facts), (uint64_t)to->thread << 40};
		*state = g_memdup2(&first, sizeof(first));
	}
	return *state;
}

/* A handle ends as its close begins, and begins as its open ends, so that two threads never have it at once. */
bool io_write_event(struct converter *to, void **state, enum record_kind kind, uint64_t handle, const uint64_t *record)
{
	if (to->call == NO_CALL || handle >= FILE_NUMBER_LIMIT)
		return false;
	struct operations *operations = operations_of(to, state);
	if (!operations->handles[handle].is_known)
		return true;
	switch ((enum io_record_kind)kind) {
	case RECORD_FILE_OPEN:
		return write_open(to, handle, (int)record[1]);
	case RECORD_FILE_DUPLICATE:
		return write_duplicate(to, operations, handle, record[1] >> 32, (int)record[1]);
	case RECORD_FILE_CLOSE:
		return !OTF2_EvtWriter_IoDestroyHandle(to->writer, NULL, at_enter(to), handle);
	case RECORD_FILE_READ:
		return write_operation(to, operations, handle, OTF2_IO_OPERATION_MODE_READ, record);
	case RECORD_FILE_WRITE:
		return write_operation(to, operations, handle, OTF2_IO_OPERATION_MODE_WRITE, record);
	case RECORD_FILE_SYNC:
		return write_operation(to, operations, handle, OTF2_IO_OPERATION_MODE_FLUSH, record);
	}
	return false;
}

void io_end_events(struct converter *to, void **state)
{
	(void)to;
	struct operations *operations = *state;
	if (operations)
		g_free(operations->handles);
	g_free(operations);
}
