/* One-sided communication as OTF2's RMA events. */
#include "common/log_rma.h"
#include "merge/domain.h"

#define SYNC_ALL (OTF2_RMA_SYNC_LEVEL_PROCESS | OTF2_RMA_SYNC_LEVEL_MEMORY)

struct operation {
	uint64_t id;
	uint32_t target;
};

/* An operation completes at its window's next synchronisation, so the log need not say when. */
struct operations {
	GHashTable *by_window;
	uint64_t last_id;
};

static uint64_t start_operation(const struct converter *to, void **state, uint32_t window, uint32_t target)
{
	struct operations *operations = *state;
	if (!operations) {
		*state = operations = g_new(struct operations, 1);
		*operations =
		        (struct operations){g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
		                            (uint64_t)to->thread << 40};
	}
	GArray *open = g_hash_table_lookup(operations->by_window, GUINT_TO_POINTER(window));
	if (!open) {
		open = g_array_new(FALSE, FALSE, sizeof(struct operation));
		g_hash_table_insert(operations->by_window, GUINT_TO_POINTER(window), open);
	}
	struct operation operation = {++operations->last_id, target};
	g_array_append_val(open, operation);
	return operation.id;
}

static void complete_operations(struct converter *to, const struct operations *operations, uint32_t window,
                                uint32_t target)
{
	GArray *open = operations ? g_hash_table_lookup(operations->by_window, GUINT_TO_POINTER(window)) : NULL;
	guint kept = 0;
	for (guint i = 0; open && i < open->len; i++) {
		struct operation operation = g_array_index(open, struct operation, i);
		if (target == EVERY_TARGET || target == operation.target)
			OTF2_EvtWriter_RmaOpCompleteNonBlocking(to->writer, NULL, at_leave(to), window, operation.id);
		else
			g_array_index(open, struct operation, kept++) = operation;
	}
	if (open)
		g_array_set_size(open, kept);
}

static bool write_operation(struct converter *to, void **state, uint32_t window, const uint64_t *record)
{
	static const OTF2_RmaAtomicType atomics[] = {
	        [RMA_ACCUMULATE] = OTF2_RMA_ATOMIC_TYPE_ACCUMULATE,
	        [RMA_GET_ACCUMULATE] = OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE,
	        [RMA_COMPARE_AND_SWAP] = OTF2_RMA_ATOMIC_TYPE_COMPARE_AND_SWAP,
	};
	uint32_t target = (uint32_t)record[1], operation = record[1] >> 32;
	if (operation > RMA_COMPARE_AND_SWAP)
		return false;
	uint64_t id = start_operation(to, state, window, target);
	if (operation == RMA_PUT)
		return !OTF2_EvtWriter_RmaPut(to->writer, NULL, at_enter(to), window, target, record[2], id);
	if (operation == RMA_GET)
		return !OTF2_EvtWriter_RmaGet(to->writer, NULL, at_enter(to), window, target, record[3], id);
	return !OTF2_EvtWriter_RmaAtomic(to->writer, NULL, at_enter(to), window, target, atomics[operation], record[2],
	                                 record[3], id);
}

static bool write_collective(struct converter *to, void **state, enum rma_record_kind kind, uint32_t window,
                             OTF2_CollectiveOp operation)
{
	OTF2_EvtWriter_RmaCollectiveBegin(to->writer, NULL, at_enter(to));
	complete_operations(to, *state, window, EVERY_TARGET);
	if (kind == RECORD_WINDOW_CREATE)
		OTF2_EvtWriter_RmaWinCreate(to->writer, NULL, at_leave(to), window);
	else if (kind == RECORD_WINDOW_FREE)
		OTF2_EvtWriter_RmaWinDestroy(to->writer, NULL, at_leave(to), window);
	return !OTF2_EvtWriter_RmaCollectiveEnd(to->writer, NULL, at_leave(to), operation,
	                                        kind == RECORD_FENCE ? SYNC_ALL : OTF2_RMA_SYNC_LEVEL_PROCESS, window,
	                                        OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
}

static bool write_event(struct converter *to, void **state, enum record_kind kind, uint64_t window,
                        const uint64_t *record)
{
	uint32_t low = (uint32_t)record[1], high = record[1] >> 32;
	if (to->call == NO_CALL || window >= facts_all(to->facts, FACT_MPI_WINDOW)->len)
		return false;
	switch ((enum rma_record_kind)kind) {
	case RECORD_WINDOW_CREATE:
		return write_collective(to, state, RECORD_WINDOW_CREATE, window,
		                        low ? OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE
		                            : OTF2_COLLECTIVE_OP_CREATE_HANDLE);
	case RECORD_WINDOW_FREE:
		return write_collective(to, state, RECORD_WINDOW_FREE, window, OTF2_COLLECTIVE_OP_DESTROY_HANDLE);
	case RECORD_FENCE:
		return write_collective(to, state, RECORD_FENCE, window, OTF2_COLLECTIVE_OP_BARRIER);
	case RECORD_RMA:
		return write_operation(to, state, window, record);
	case RECORD_LOCK:
		return !OTF2_EvtWriter_RmaRequestLock(to->writer, NULL, at_enter(to), window, low, 0,
		                                      high ? OTF2_LOCK_SHARED : OTF2_LOCK_EXCLUSIVE);
	case RECORD_UNLOCK:
		complete_operations(to, *state, window, low);
		return !OTF2_EvtWriter_RmaReleaseLock(to->writer, NULL, at_leave(to), window, low, 0);
	case RECORD_FLUSH:
		complete_operations(to, *state, window, low);
		return !OTF2_EvtWriter_RmaSync(to->writer, NULL, at_leave(to), window, low, OTF2_RMA_SYNC_TYPE_MEMORY);
	case RECORD_GROUP_SYNC:
		if (high == SYNC_COMPLETE)
			complete_operations(to, *state, window, EVERY_TARGET);
		return low < facts_all(to->facts, FACT_MPI_GROUP)->len &&
		       !OTF2_EvtWriter_RmaGroupSync(to->writer, NULL, at_leave(to),
		                                    high >= SYNC_COMPLETE ? SYNC_ALL : OTF2_RMA_SYNC_LEVEL_NONE, window,
		                                    low);
	}
	return false;
}

static void end_events(struct converter *to, void **state)
{
	(void)to;
	struct operations *operations = *state;
	if (operations)
		g_hash_table_unref(operations->by_window);
	g_free(operations);
}

/* Windows and groups refer to communicators and ranks, so they are numbered first and defined last. */
struct windows {
	const struct run_outputs *outputs;
	struct intern windows; /* key, key of the communicator */
};

static void *open_windows(const struct run_outputs *outputs)
{
	struct windows *windows = g_new(struct windows, 1);
	windows->outputs = outputs;
	intern_init(&windows->windows);
	return windows;
}

static uint32_t window_id(struct windows *windows, const char *keys)
{
	uint64_t n[2] = {0};
	facts_read_numbers(keys, n, G_N_ELEMENTS(n));
	return intern_id(&windows->windows, TUPLE(n[0], n[1]));
}

static uint32_t group_id(struct windows *windows, const char *ranks)
{
	g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (uint64_t rank; (ranks = facts_read_numbers(ranks, &rank, 1)) && rank < windows->outputs->run->ranks;)
		g_array_append_val(members, rank);
	return comms_rank_group(windows->outputs->comms, members);
}

static void map_facts(struct windows *windows, const GPtrArray *facts,
                      uint32_t (*global_id)(struct windows *, const char *), OTF2_DefWriter *local,
                      OTF2_MappingType type)
{
	g_autofree uint32_t *ids = g_new0(uint32_t, facts->len);
	for (guint i = 0; i < facts->len; i++) {
		uint64_t id;
		const char *rest = facts_read_numbers(facts->pdata[i], &id, 1);
		if (rest && id < facts->len)
			ids[id] = global_id(windows, rest);
	}
	if (facts->len)
		write_map(local, type, ids, facts->len);
}

static void add_thread(void *state, const struct named_table *named, OTF2_DefWriter *local)
{
	if (!local)
		return;
	map_facts(state, facts_all(&named->process->facts, FACT_MPI_WINDOW), window_id, local, OTF2_MAPPING_RMA_WIN);
	map_facts(state, facts_all(&named->process->facts, FACT_MPI_GROUP), group_id, local, OTF2_MAPPING_GROUP);
}

static void close_windows(void *state)
{
	struct windows *windows = state;
	struct definitions *definitions = windows->outputs->definitions;
	for (uint32_t id = 0; id < intern_count(&windows->windows); id++)
		OTF2_GlobalDefWriter_WriteRmaWin(
		        definitions->writer, id, define_string(definitions, ""),
		        comms_find(windows->outputs->comms, intern_parts(&windows->windows, id)[1]),
		        OTF2_RMA_WIN_FLAG_CREATE_DESTROY_EVENTS);
	intern_clear(&windows->windows);
	g_free(windows);
}

#define WORDS(kind) [(kind)-RECORD_FIRST_RMA]
const struct domain rma_domain = {
        .first_kind = RECORD_FIRST_RMA,
        .record_words = {WORDS(RECORD_WINDOW_CREATE) = 2, WORDS(RECORD_WINDOW_FREE) = 2, WORDS(RECORD_FENCE) = 2,
                         WORDS(RECORD_RMA) = 4, WORDS(RECORD_LOCK) = 2, WORDS(RECORD_UNLOCK) = 2,
                         WORDS(RECORD_FLUSH) = 2, WORDS(RECORD_GROUP_SYNC) = 2},
        .write_event = write_event,
        .end_events = end_events,
        .open = open_windows,
        .add_thread = add_thread,
        .close = close_windows,
};
