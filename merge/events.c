#include "merge/events.h"

#include "merge/archive.h"
#include "merge/contexts.h"
#include "merge/domain.h"
#define LOW_BITS(count) ((1ULL << (count)) - 1)

_Static_assert((int)OP_CREATE_HANDLE == (int)OTF2_COLLECTIVE_OP_CREATE_HANDLE, "the operations are OTF2's");

struct conversion {
	struct converter to;
	uint8_t record_words[RECORD_KINDS];
	uint8_t domain_of[RECORD_KINDS];
	void *domain_states[DOMAIN_COUNT];
};

static const uint8_t record_words[RECORD_KINDS] = {
        [RECORD_SHORT_SEND] = 1,
        [RECORD_SHORT_RECV] = 1,
        [RECORD_SHORT_COLLECTIVE] = 1,
        [RECORD_SHORT_ISEND] = 2,
        [RECORD_SHORT_IRECV_DONE] = 2,
        [RECORD_INSTANT_ISEND] = 1,
        [RECORD_PADDING] = 1,
        [RECORD_ENTER] = 1,
        [RECORD_LEAVE] = 1,
        [RECORD_NOW] = 1,
        [RECORD_SWITCH] = 1,
        [RECORD_CALL] = 1,
        [RECORD_LONG_CALL] = 3,
        [RECORD_POLLS] = 4,
        [RECORD_SAMPLE] = 2,
        [RECORD_USE_COMM] = 1,
        [RECORD_SEND] = 2,
        [RECORD_RECV] = 2,
        [RECORD_ISEND] = 3,
        [RECORD_ISEND_DONE] = 1,
        [RECORD_IRECV] = 1,
        [RECORD_IRECV_DONE] = 3,
        [RECORD_CANCELLED] = 1,
        [RECORD_COLLECTIVE] = 3,
        [RECORD_ICOLLECTIVE] = 1,
        [RECORD_ICOLLECTIVE_DONE] = 4,
};

static inline bool fits(const struct converter *to, uint64_t gap, uint64_t duration)
{
	uint64_t left = to->end_ticks - to->ticks;
	return gap <= left && duration <= left - gap;
}

static inline bool advance(struct converter *to, uint64_t gap)
{
	if (!fits(to, gap, 0))
		return false;
	to->ticks = after_call(to) + gap;
	at_leave(to);
	return true;
}

static inline enum node_kind kind_of(const struct converter *to, uint64_t node)
{
	return node < to->table->header.node_count ? to->table->nodes[node].kind : NODE_PEER;
}

static inline void write_enter(struct converter *to, uint32_t node, uint64_t count)
{
	if (count > 1)
		OTF2_AttributeList_AddUint64(to->attributes, ATTRIBUTE_CALLS, count);
	if (to->contexts) {
		OTF2_EvtWriter_CallingContextEnter(to->writer, count > 1 ? to->attributes : NULL, to->ticks, node,
		                                   contexts_move(to->contexts, node));
		return;
	}
	OTF2_AttributeList_AddSourceCodeLocationRef(to->attributes, ATTRIBUTE_SITE, node);
	OTF2_EvtWriter_Enter(to->writer, to->attributes, to->ticks, node);
}

/* Node 0 stands in for a call that did not fit in the tree. */
static inline bool enter(struct converter *to, uint64_t node, uint64_t gap, uint64_t duration, uint64_t count)
{
	if ((node && kind_of(to, node) != NODE_CALL) || !fits(to, gap, duration) || !advance(to, gap))
		return false;
	write_enter(to, node, count);
	if (to->contexts)
		contexts_leave(to->contexts, node);
	to->call = node;
	to->ticks += duration;
	return true;
}

static inline bool enter_region(struct converter *to, uint32_t node, uint64_t gap)
{
	if (!to->contexts || !node_kind_is_region(kind_of(to, node)) || !advance(to, gap))
		return false;
	write_enter(to, node, 1);
	g_array_append_val(to->regions, node);
	return true;
}

static inline uint32_t open_region(const struct converter *to)
{
	return to->regions->len ? g_array_index(to->regions, uint32_t, to->regions->len - 1) : 0;
}

static inline bool leave_region(struct converter *to, uint64_t gap)
{
	uint32_t node = open_region(to);
	if (!node || !advance(to, gap))
		return false;
	converter_leave(to, node);
	contexts_leave(to->contexts, node);
	to->regions->len--;
	return true;
}

static inline bool write_call(struct converter *to, uint64_t value)
{
	uint32_t node = value & LOW_BITS(NODE_BITS);
	uint64_t gap = value >> NODE_BITS & LOW_BITS(RECORD_TIME_BITS),
	         duration = value >> (NODE_BITS + RECORD_TIME_BITS);
	if (node_kind_is_region(kind_of(to, node)))
		return enter_region(to, node, gap) && leave_region(to, duration);
	return enter(to, node, gap, duration, 1);
}

bool converter_advance(struct converter *to, uint64_t gap)
{
	return advance(to, gap);
}

bool converter_enter_region(struct converter *to, uint32_t node, uint64_t gap)
{
	return enter_region(to, node, gap);
}

bool converter_leave_region(struct converter *to, uint64_t gap)
{
	return leave_region(to, gap);
}

static void cut(struct conversion *conversion)
{
	after_call(&conversion->to);
	do
		for (int i = 0; i < DOMAIN_COUNT; i++)
			if (domains[i]->cut_events)
				domains[i]->cut_events(&conversion->to, &conversion->domain_states[i],
				                       open_region(&conversion->to));
	while (leave_region(&conversion->to, 0));
}

static bool write_switch(struct conversion *conversion, bool on)
{
	cut(conversion);
	conversion->to.is_off = !on;
	conversion->to.marks->is_closed = true;
	return !OTF2_EvtWriter_MeasurementOnOff(conversion->to.writer, NULL, conversion->to.ticks,
	                                        on ? OTF2_MEASUREMENT_ON : OTF2_MEASUREMENT_OFF);
}

static bool sample(struct converter *to, uint64_t node, uint64_t gap)
{
	if (!to->contexts || (kind_of(to, node) != NODE_FRAME && kind_of(to, node) != NODE_BROKEN) || !advance(to, gap))
		return false;
	return !OTF2_EvtWriter_CallingContextSample(to->writer, NULL, to->ticks, node,
	                                            contexts_move(to->contexts, node), SAMPLE_GENERATOR);
}

static inline void mark(struct converter *to, enum channel_kind kind, uint32_t peer)
{
	marks_count(to->marks, kind, to->comm, peer, at_enter(to), to->ticks);
}

/* Nobody leaves these before everybody has entered. */
static inline bool synchronises(uint32_t operation, uint64_t received)
{
	return operation == OP_BARRIER ||
	       (received && (operation == OP_ALLREDUCE || operation == OP_ALLGATHER || operation == OP_ALLTOALL));
}

/* The other communicators' sizes are not at hand. */
static inline bool has_peer(const struct converter *to, uint32_t peer)
{
	return to->comm != COMM_WORLD || peer < to->facts->mpi_size;
}

static inline bool is_plausible(const struct converter *to, enum record_kind kind, uint64_t value, uint32_t low)
{
	if (to->call == NO_CALL || !to->comm_limit)
		return false;
	if (kind == RECORD_SEND || kind == RECORD_RECV || kind == RECORD_ISEND || kind == RECORD_IRECV_DONE)
		return has_peer(to, low);
	return (kind != RECORD_COLLECTIVE && kind != RECORD_ICOLLECTIVE_DONE) ||
	       (value >> 32 <= OTF2_COLLECTIVE_OP_DESTROY_HANDLE_AND_DEALLOCATE &&
	        ((uint32_t)value >= ROOT_THIS_GROUP || has_peer(to, value)));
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
		mark(to, CHANNEL_SEND, low);
		return !OTF2_EvtWriter_MpiSend(writer, NULL, at_enter(to), low, to->comm, high, value);
	case RECORD_RECV:
		mark(to, CHANNEL_RECEIVE, low);
		return !OTF2_EvtWriter_MpiRecv(writer, NULL, at_leave(to), low, to->comm, high, value);
	case RECORD_ISEND:
		mark(to, CHANNEL_SEND, low);
		return !OTF2_EvtWriter_MpiIsend(writer, NULL, at_enter(to), low, to->comm, high, value, record[2]);
	case RECORD_ISEND_DONE:
		return !OTF2_EvtWriter_MpiIsendComplete(writer, NULL, at_leave(to), value);
	case RECORD_IRECV:
		return !OTF2_EvtWriter_MpiIrecvRequest(writer, NULL, at_enter(to), value);
	case RECORD_IRECV_DONE:
		mark(to, CHANNEL_RECEIVE, low);
		return !OTF2_EvtWriter_MpiIrecv(writer, NULL, at_leave(to), low, to->comm, high, value, record[2]);
	case RECORD_CANCELLED:
		return !OTF2_EvtWriter_MpiRequestCancelled(writer, NULL, at_leave(to), value);
	case RECORD_COLLECTIVE:
		if (synchronises(value >> 32, record[2]))
			mark(to, CHANNEL_COLLECTIVE, 0);
		OTF2_EvtWriter_MpiCollectiveBegin(writer, NULL, at_enter(to));
		return !OTF2_EvtWriter_MpiCollectiveEnd(writer, NULL, at_leave(to), value >> 32, to->comm, value,
		                                        record[1], record[2]);
	case RECORD_ICOLLECTIVE:
		return !OTF2_EvtWriter_NonBlockingCollectiveRequest(writer, NULL, at_enter(to), value);
	case RECORD_ICOLLECTIVE_DONE:
		return !OTF2_EvtWriter_NonBlockingCollectiveComplete(writer, NULL, at_leave(to), value >> 32, to->comm,
		                                                     value, record[1], record[2], record[3]);
	default:
		return false;
	}
}

static inline bool write_short_message(struct converter *to, enum record_kind kind, uint64_t value, uint64_t request)
{
	uint64_t record[] = {
	        0, record_pair(value & LOW_BITS(SHORT_PEER_BITS), value >> SHORT_PEER_BITS & LOW_BITS(SHORT_TAG_BITS)),
	        request, 0};
	uint64_t bytes = value >> (SHORT_PEER_BITS + SHORT_TAG_BITS);
	return is_plausible(to, kind, bytes, (uint32_t)record[1]) && write_detail(to, kind, bytes, record);
}

static inline bool write_instant_send(struct converter *to, uint64_t value)
{
	uint64_t request = instant_request(to->table->header.index);
	return write_short_message(to, RECORD_ISEND, value, request) &&
	       !OTF2_EvtWriter_MpiIsendComplete(to->writer, NULL, at_leave(to), request);
}

static inline bool write_short_collective(struct converter *to, uint64_t value)
{
	uint64_t bytes = value >> SHORT_OPERATION_BITS;
	uint64_t record[] = {0, bytes & LOW_BITS(SHORT_BYTES_BITS), bytes >> SHORT_BYTES_BITS, 0};
	return to->call != NO_CALL &&
	       write_detail(to, RECORD_COLLECTIVE, record_pair(ROOT_NONE, value & LOW_BITS(SHORT_OPERATION_BITS)),
	                    record);
}

static inline bool write_record(struct conversion *conversion, enum record_kind kind, const uint64_t *record)
{
	struct converter *to = &conversion->to;
	uint64_t value = record[0] >> RECORD_KIND_BITS;
	switch (kind) {
	case RECORD_CALL:
		return write_call(to, value);
	case RECORD_LONG_CALL:
		return enter(to, value, record[1], record[2], 1);
	case RECORD_POLLS:
		return enter(to, value, record[1], record[2], record[3]);
	case RECORD_SAMPLE:
		return sample(to, value, record[1]);
	case RECORD_ENTER:
		return enter_region(to, value & LOW_BITS(NODE_BITS), value >> NODE_BITS);
	case RECORD_LEAVE:
		return leave_region(to, value);
	case RECORD_SHORT_SEND:
		return write_short_message(to, RECORD_SEND, value, 0);
	case RECORD_SHORT_RECV:
		return write_short_message(to, RECORD_RECV, value, 0);
	case RECORD_SHORT_ISEND:
		return write_short_message(to, RECORD_ISEND, value, record[1]);
	case RECORD_SHORT_IRECV_DONE:
		return write_short_message(to, RECORD_IRECV_DONE, value, record[1]);
	case RECORD_INSTANT_ISEND:
		return write_instant_send(to, value);
	case RECORD_SHORT_COLLECTIVE:
		return write_short_collective(to, value);
	case RECORD_PADDING:
		return true;
	case RECORD_NOW:
		return advance(to, value);
	case RECORD_SWITCH:
		return write_switch(conversion, value);
	default:
		break;
	}
	if (kind < RECORD_FIRST_RMA || !conversion->record_words[kind])
		return is_plausible(to, kind, value, record[1]) && write_detail(to, kind, value, record);
	int domain = conversion->domain_of[kind];
	return domains[domain]->write_event(to, &conversion->domain_states[domain], kind, value, record);
}

/* Returns the number of words that held whole, valid records. */
static size_t write_records(struct conversion *conversion, const uint64_t *words, size_t count, bool *damaged)
{
	size_t at = 0;
	while (at < count) {
		enum record_kind kind = words[at] & (RECORD_KINDS - 1);
		if (at + conversion->record_words[kind] > count)
			break;
		if (!write_record(conversion, kind, words + at)) {
			*damaged = true;
			break;
		}
		at += conversion->record_words[kind];
	}
	return at;
}

/* Returns the number of words converted. Reads all of the thread's blocks, so that the next thread's come next. */
static uint64_t write_blocks(struct conversion *conversion, struct raw *raw, uint32_t thread)
{
	g_autofree uint64_t *words = g_malloc0(RAW_EVENTS_BYTES + 2 * sizeof(uint64_t) * RECORD_MAX_WORDS);
	uint64_t converted = 0;
	bool damaged = false;
	for (size_t kept = 0, bytes; (bytes = raw_read(raw, BLOCK_EVENTS, thread, words + kept, RAW_EVENTS_BYTES));) {
		size_t count = kept + bytes / sizeof(*words);
		size_t used = damaged ? 0 : write_records(conversion, words, count, &damaged);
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
	if (header->call.node && !to->is_off)
		enter(to, header->call.node, begin - to->ticks, to->end_ticks - begin, 1);
	advance(to, to->end_ticks - to->ticks);
}

static void begin_events(struct conversion *conversion)
{
	struct converter *to = &conversion->to;
	if (!to->thread)
		OTF2_EvtWriter_ProgramBegin(to->writer, NULL, to->ticks, LOCAL_STRING_PROGRAM, 0, NULL);
	memcpy(conversion->record_words, record_words, sizeof(record_words));
	for (int i = 0; i < DOMAIN_COUNT; i++) {
		for (int kind = 0; kind < DOMAIN_RECORD_KINDS; kind++)
			if (domains[i]->record_words[kind]) {
				conversion->record_words[domains[i]->first_kind + kind] =
				        domains[i]->record_words[kind];
				conversion->domain_of[domains[i]->first_kind + kind] = i;
			}
		if (domains[i]->begin_events)
			domains[i]->begin_events(to, &conversion->domain_states[i]);
	}
}

static void end_events(struct conversion *conversion, bool ends_early)
{
	struct converter *to = &conversion->to;
	const struct thread_header *header = &to->table->header;
	if (!ends_early && header_is_idle(header) &&
	    advance(to, header->joined_ticks - MIN(header->joined_ticks, to->ticks)))
		cut(conversion);
	if (!ends_early)
		write_unfinished(to);
	if (ends_early && !to->is_off)
		write_switch(conversion, false);
	else
		cut(conversion);
	for (int i = 0; i < DOMAIN_COUNT; i++)
		if (domains[i]->end_events)
			domains[i]->end_events(to, &conversion->domain_states[i]);
	if (!to->thread)
		OTF2_EvtWriter_ProgramEnd(to->writer, NULL, to->end_ticks,
		                          to->facts->exit_status >= 0 ? to->facts->exit_status : OTF2_UNDEFINED_INT64);
}

struct event_counts events_convert(struct raw *raw, const struct facts *facts, const struct table *table,
                                   uint32_t thread, OTF2_EvtWriter *writer, GArray *marks)
{
	const struct thread_header *header = &table->header;
	g_autoptr(GArray) regions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autofree struct contexts *contexts = facts_samples(facts) ? contexts_new(table) : NULL;
	struct marks kept = {0};
	struct conversion conversion = {.to = {.writer = writer,
	                                       .marks = &kept,
	                                       .attributes = OTF2_AttributeList_New(),
	                                       .facts = facts,
	                                       .table = table,
	                                       .thread = thread,
	                                       .contexts = contexts,
	                                       .comm_limit = comms_local_limit(facts),
	                                       .end_ticks = table_end_ticks(table, facts->end_ticks),
	                                       .comm = COMM_WORLD,
	                                       .call = NO_CALL,
	                                       .regions = regions,
	                                       .reading_ticks = UINT64_MAX,
	                                       .written = header->begin_ticks,
	                                       .ticks = header->begin_ticks}};
	begin_events(&conversion);
	uint64_t converted = write_blocks(&conversion, raw, thread);
	struct event_counts counts = {.lost = header->committed_words - MIN(converted, header->committed_words)};
	end_events(&conversion, counts.lost || header->trace_end_ticks);
	OTF2_EvtWriter_GetNumberOfEvents(writer, &counts.written);
	marks_export(&kept, facts, marks);
	OTF2_AttributeList_Delete(conversion.to.attributes);
	return counts;
}
