#include "merge/events.h"

#include "merge/archive.h"
#include "merge/contexts.h"

#define NO_CALL UINT32_MAX
#define LOW_BITS(count) ((1ULL << (count)) - 1)

_Static_assert((int)OP_CREATE_HANDLE == (int)OTF2_COLLECTIVE_OP_CREATE_HANDLE, "the operations are OTF2's");

struct converter {
	OTF2_EvtWriter *writer;
	OTF2_AttributeList *attributes;
	const struct table *table;
	struct contexts *contexts; /* NULL in a trace of plain Enter and Leave events */
	uint32_t comm_limit;
	uint64_t end_ticks;

	uint32_t comm;
	uint32_t call;    /* the one that has been entered, or NO_CALL */
	uint64_t written; /* the time of the last event */
	uint64_t ticks;   /* the end of the last record */
};

static const uint8_t record_words[RECORD_KINDS] = {
        [RECORD_CALL] = 1,       [RECORD_LONG_CALL] = 3,   [RECORD_POLLS] = 4,
        [RECORD_SAMPLE] = 2,     [RECORD_USE_COMM] = 1,    [RECORD_SEND] = 2,
        [RECORD_RECV] = 2,       [RECORD_ISEND] = 3,       [RECORD_ISEND_DONE] = 1,
        [RECORD_IRECV] = 1,      [RECORD_IRECV_DONE] = 3,  [RECORD_CANCELLED] = 1,
        [RECORD_COLLECTIVE] = 3, [RECORD_ICOLLECTIVE] = 1, [RECORD_ICOLLECTIVE_DONE] = 4,
};

static inline void leave(struct converter *to)
{
	if (to->call == NO_CALL)
		return;
	if (to->contexts)
		OTF2_EvtWriter_CallingContextLeave(to->writer, NULL, to->ticks, to->call);
	else
		OTF2_EvtWriter_Leave(to->writer, NULL, to->ticks, to->call);
	to->call = NO_CALL;
}

static inline bool fits(const struct converter *to, uint64_t gap, uint64_t duration)
{
	uint64_t left = to->end_ticks - to->ticks;
	return gap <= left && duration <= left - gap;
}

/* Node 0 stands in for a call that did not fit in the tree. */
static inline bool enter(struct converter *to, uint64_t node, uint64_t gap, uint64_t duration, uint64_t count)
{
	if (node >= to->table->header.node_count || (node && to->table->nodes[node].kind != NODE_CALL) ||
	    !fits(to, gap, duration))
		return false;
	leave(to);
	to->call = node;
	to->written = to->ticks + gap;
	to->ticks = to->written + duration;
	if (count > 1)
		OTF2_AttributeList_AddUint64(to->attributes, ATTRIBUTE_CALLS, count);
	if (to->contexts) {
		OTF2_EvtWriter_CallingContextEnter(to->writer, count > 1 ? to->attributes : NULL, to->written, node,
		                                   contexts_enter_and_leave(to->contexts, node));
		return true;
	}
	OTF2_AttributeList_AddSourceCodeLocationRef(to->attributes, ATTRIBUTE_SITE, node);
	OTF2_EvtWriter_Enter(to->writer, to->attributes, to->written, node);
	return true;
}

static bool sample(struct converter *to, uint64_t node, uint64_t gap)
{
	const struct node *at = node < to->table->header.node_count ? &to->table->nodes[node] : NULL;
	if (!to->contexts || !at || (at->kind != NODE_FRAME && at->kind != NODE_BROKEN) || !fits(to, gap, 0))
		return false;
	leave(to);
	to->ticks += gap;
	OTF2_EvtWriter_CallingContextSample(to->writer, NULL, to->ticks, node, contexts_move(to->contexts, node),
	                                    SAMPLE_GENERATOR);
	return true;
}

/* What starts something happens as the call is entered, and what ends something as it is left. */
static inline uint64_t at_leave(struct converter *to)
{
	return to->written = to->ticks;
}

static inline bool write_detail(struct converter *to, enum record_kind kind, uint64_t value, const uint64_t *record)
{
	OTF2_EvtWriter *writer = to->writer;
	uint32_t low = (uint32_t)record[1], high = record[1] >> 32;
	switch (kind) {
	case RECORD_USE_COMM:
		to->comm = value;
		return value && value < to->comm_limit;
	case RECORD_SEND:
		return !OTF2_EvtWriter_MpiSend(writer, NULL, to->written, low, to->comm, high, value);
	case RECORD_RECV:
		return !OTF2_EvtWriter_MpiRecv(writer, NULL, at_leave(to), low, to->comm, high, value);
	case RECORD_ISEND:
		return !OTF2_EvtWriter_MpiIsend(writer, NULL, to->written, low, to->comm, high, value, record[2]);
	case RECORD_ISEND_DONE:
		return !OTF2_EvtWriter_MpiIsendComplete(writer, NULL, at_leave(to), value);
	case RECORD_IRECV:
		return !OTF2_EvtWriter_MpiIrecvRequest(writer, NULL, to->written, value);
	case RECORD_IRECV_DONE:
		return !OTF2_EvtWriter_MpiIrecv(writer, NULL, at_leave(to), low, to->comm, high, value, record[2]);
	case RECORD_CANCELLED:
		return !OTF2_EvtWriter_MpiRequestCancelled(writer, NULL, at_leave(to), value);
	case RECORD_COLLECTIVE:
		OTF2_EvtWriter_MpiCollectiveBegin(writer, NULL, to->written);
		return !OTF2_EvtWriter_MpiCollectiveEnd(writer, NULL, at_leave(to), value >> 32, to->comm, value,
		                                        record[1], record[2]);
	case RECORD_ICOLLECTIVE:
		return !OTF2_EvtWriter_NonBlockingCollectiveRequest(writer, NULL, to->written, value);
	case RECORD_ICOLLECTIVE_DONE:
		return !OTF2_EvtWriter_NonBlockingCollectiveComplete(writer, NULL, at_leave(to), value >> 32, to->comm,
		                                                     value, record[1], record[2], record[3]);
	default:
		return false;
	}
}

static inline bool write_record(struct converter *to, enum record_kind kind, const uint64_t *record)
{
	uint64_t value = record[0] >> RECORD_KIND_BITS;
	switch (kind) {
	case RECORD_CALL:
		return enter(to, value & LOW_BITS(NODE_BITS), value >> NODE_BITS & LOW_BITS(RECORD_TIME_BITS),
		             value >> (NODE_BITS + RECORD_TIME_BITS), 1);
	case RECORD_LONG_CALL:
		return enter(to, value, record[1], record[2], 1);
	case RECORD_POLLS:
		return enter(to, value, record[1], record[2], record[3]);
	case RECORD_SAMPLE:
		return sample(to, value, record[1]);
	default:
		return to->call != NO_CALL && write_detail(to, kind, value, record);
	}
}

/* Returns the number of words that held whole, valid records. */
static size_t write_records(struct converter *to, const uint64_t *words, size_t count, bool *damaged)
{
	size_t at = 0;
	while (at < count) {
		enum record_kind kind = words[at] & (RECORD_KINDS - 1);
		if (at + record_words[kind] > count)
			break;
		if (!write_record(to, kind, words + at)) {
			*damaged = true;
			break;
		}
		at += record_words[kind];
	}
	return at;
}

/* Returns the number of words converted. Reads all of the thread's blocks, so that the next thread's come next. */
static uint64_t write_blocks(struct converter *to, struct raw *raw, uint32_t thread)
{
	g_autofree uint64_t *words = g_malloc0(RAW_EVENTS_BYTES + 2 * sizeof(uint64_t) * RECORD_MAX_WORDS);
	uint64_t converted = 0;
	bool damaged = false;
	for (size_t kept = 0, bytes; (bytes = raw_read(raw, BLOCK_EVENTS, thread, words + kept, RAW_EVENTS_BYTES));) {
		size_t count = kept + bytes / sizeof(*words);
		size_t used = damaged ? 0 : write_records(to, words, count, &damaged);
		converted += used;
		kept = damaged ? 0 : count - used;
		memmove(words, words + used, kept * sizeof(*words));
	}
	return converted;
}

/* The polls and the call that the end of the process cut short are still in the header. */
static void write_unfinished(struct converter *to)
{
	const struct thread_header *header = &to->table->header;
	uint64_t begin = header->fold.begin_ticks;
	for (const struct fold_site *site = header->fold.site; site < header->fold.site + header->fold.sites; site++)
		enter(to, site->node, begin > to->ticks ? begin - to->ticks : 0, site->ticks, site->count);
	begin = MAX(header->call.enter_ticks, to->ticks);
	if (header->call.node)
		enter(to, header->call.node, begin - to->ticks, to->end_ticks - begin, 1);
}

static uint32_t comm_limit(const struct facts *facts)
{
	uint32_t limit = facts->mpi_rank >= 0 ? COMM_FIRST_DERIVED : 0;
	for (guint i = 0; limit && i < facts->comms->len; i++)
		limit = MAX(limit, g_array_index(facts->comms, struct comm_fact, i).id + 1);
	return limit;
}

struct event_counts events_convert(struct raw *raw, const struct facts *facts, const struct table *table,
                                   uint32_t thread, OTF2_EvtWriter *writer)
{
	const struct thread_header *header = &table->header;
	struct converter to = {.writer = writer,
	                       .attributes = OTF2_AttributeList_New(),
	                       .table = table,
	                       .contexts = facts_samples(facts) ? contexts_new(table) : NULL,
	                       .comm_limit = comm_limit(facts),
	                       .end_ticks = table_end_ticks(table, facts->end_ticks),
	                       .comm = COMM_WORLD,
	                       .call = NO_CALL,
	                       .ticks = header->begin_ticks};
	if (!thread)
		OTF2_EvtWriter_ProgramBegin(writer, NULL, to.ticks, LOCAL_STRING_PROGRAM, 0, NULL);
	uint64_t converted = write_blocks(&to, raw, thread);
	struct event_counts counts = {.lost = header->committed_words - MIN(converted, header->committed_words)};
	bool is_cut = counts.lost || header->trace_end_ticks;
	if (!is_cut)
		write_unfinished(&to);
	leave(&to);
	if (is_cut)
		OTF2_EvtWriter_MeasurementOnOff(writer, NULL, to.ticks, OTF2_MEASUREMENT_OFF);
	if (!thread)
		OTF2_EvtWriter_ProgramEnd(writer, NULL, to.end_ticks,
		                          facts->exit_status >= 0 ? facts->exit_status : OTF2_UNDEFINED_INT64);
	OTF2_EvtWriter_GetNumberOfEvents(writer, &counts.written);
	OTF2_AttributeList_Delete(to.attributes);
	g_free(to.contexts);
	return counts;
}
