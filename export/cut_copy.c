/* Copies records of every kind. The reader has applied mappings and clock offsets, so the copy needs neither. */
#include "common/error.h"
#include "common/otf2_errors.h"
#include "export/cut_parts.h"
#include "otf2_records.h"

/* Old archives have records that new ones should not. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

struct copy {
	const struct cut *cut;
	const struct cut_edges *edges;
	OTF2_EvtWriter *out;
	OTF2_TimeStamp ticks; /* of the event at hand, in the copy */
	uint32_t context;     /* where the copy's last event left the stack */
	bool lacks_context;   /* an event that moved the source's stack was left out */
};

static bool takes(struct copy *copy, OTF2_TimeStamp ticks, uint64_t position)
{
	if (cut_covers(copy->cut, ticks) == g_hash_table_contains(copy->edges->flipped, GSIZE_TO_POINTER(position)))
		return false;
	copy->ticks = MAX(copy->ticks, CLAMP(ticks, copy->cut->from, copy->cut->to));
	return true;
}

static OTF2_CallbackCode go_on_unless(OTF2_ErrorCode code)
{
	return code ? OTF2_CALLBACK_INTERRUPT : OTF2_CALLBACK_SUCCESS;
}

#define DEFINE_EVENT_COPY(kind, parameters, arguments)                                                                 \
	static OTF2_CallbackCode copy_event_##kind(EVENT_PARAMETERS UNPACK parameters)                                 \
	{                                                                                                              \
		struct copy *copy = context;                                                                           \
		if (!takes(copy, ticks, position))                                                                     \
			return OTF2_CALLBACK_SUCCESS;                                                                  \
		return go_on_unless(OTF2_EvtWriter_##kind(copy->out, attributes, copy->ticks UNPACK arguments));       \
	}
OTF2_EVENTS(DEFINE_EVENT_COPY)

static GArray *regions_of(const struct trace *trace, uint32_t context)
{
	GArray *regions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (; context != TRACE_NONE; context = trace->contexts[context].parent)
		if (!trace->contexts[context].is_inlined)
			g_array_append_val(regions, trace->contexts[context].region);
	return regions;
}

static uint32_t count_new_frames(const struct trace *trace, uint32_t from, uint32_t to)
{
	g_autoptr(GArray) old = regions_of(trace, from), new = regions_of(trace, to);
	guint left = old->len, count = new->len;
	while (left && count && g_array_index(old, uint32_t, left - 1) == g_array_index(new, uint32_t, count - 1))
		left--, count--;
	return count;
}

static uint32_t context_index(const struct copy *copy, OTF2_CallingContextRef id)
{
	return id_map_get(&copy->cut->trace->archive->ids[ID_CONTEXT], id);
}

/* The unwind distance counts from the event before, which may be another in the copy. */
static uint32_t move_to(struct copy *copy, OTF2_CallingContextRef id, uint32_t distance, uint32_t least)
{
	uint32_t context = context_index(copy, id);
	if (copy->lacks_context)
		distance = MAX(least, 1 + count_new_frames(copy->cut->trace, copy->context, context));
	copy->lacks_context = false;
	copy->context = context;
	return distance;
}

static bool takes_context(struct copy *copy, OTF2_TimeStamp ticks, uint64_t position)
{
	bool is_taken = takes(copy, ticks, position);
	copy->lacks_context |= !is_taken;
	return is_taken;
}

static OTF2_CallbackCode copy_enter(EVENT_PARAMETERS, OTF2_CallingContextRef id, uint32_t distance)
{
	struct copy *copy = context;
	if (!takes_context(copy, ticks, position))
		return OTF2_CALLBACK_SUCCESS;
	return go_on_unless(OTF2_EvtWriter_CallingContextEnter(copy->out, attributes, copy->ticks, id,
	                                                       move_to(copy, id, distance, 2)));
}

static OTF2_CallbackCode copy_sample(EVENT_PARAMETERS, OTF2_CallingContextRef id, uint32_t distance,
                                     OTF2_InterruptGeneratorRef generator)
{
	struct copy *copy = context;
	if (!takes_context(copy, ticks, position))
		return OTF2_CALLBACK_SUCCESS;
	return go_on_unless(OTF2_EvtWriter_CallingContextSample(copy->out, attributes, copy->ticks, id,
	                                                        move_to(copy, id, distance, 1), generator));
}

static OTF2_CallbackCode copy_leave(EVENT_PARAMETERS, OTF2_CallingContextRef id)
{
	struct copy *copy = context;
	if (!takes_context(copy, ticks, position))
		return OTF2_CALLBACK_SUCCESS;
	uint32_t left = context_index(copy, id);
	copy->context = left == TRACE_NONE ? left : copy->cut->trace->contexts[left].parent;
	copy->lacks_context = false;
	return go_on_unless(OTF2_EvtWriter_CallingContextLeave(copy->out, attributes, copy->ticks, id));
}

gboolean cut_copy_events(const struct cut *cut, uint32_t location, const struct cut_edges *edges, OTF2_EvtWriter *out,
                         GError **error)
{
	OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
#define SET_EVENT_COPY(kind, ...) OTF2_EvtReaderCallbacks_Set##kind##Callback(callbacks, copy_event_##kind);
	OTF2_EVENTS(SET_EVENT_COPY)
	OTF2_EvtReaderCallbacks_SetCallingContextEnterCallback(callbacks, copy_enter);
	OTF2_EvtReaderCallbacks_SetCallingContextSampleCallback(callbacks, copy_sample);
	OTF2_EvtReaderCallbacks_SetCallingContextLeaveCallback(callbacks, copy_leave);
	struct copy copy = {cut, edges, out, .context = TRACE_NONE};
	if (!cut_read(cut->trace, location, callbacks, &copy, error))
		return FALSE;
	for (guint i = 0; i < edges->unclosed->len; i++) {
		struct cut_call call = g_array_index(edges->unclosed, struct cut_call, i);
		(call.is_context ? OTF2_EvtWriter_CallingContextLeave : OTF2_EvtWriter_Leave)(out, NULL, copy.ticks,
		                                                                              call.id);
	}
	return TRUE;
}

struct definitions_copy {
	const struct cut *cut;
	GHashTable *events; /* their number, by the location's id */
	OTF2_GlobalDefWriter *out;
};

#define DEFINE_DEFINITION_COPY(kind, parameters, arguments)                                                            \
	static OTF2_CallbackCode copy_definition_##kind(void *context UNPACK parameters)                               \
	{                                                                                                              \
		const struct definitions_copy *copy = context;                                                         \
		return go_on_unless(OTF2_GlobalDefWriter_Write##kind(copy->out UNPACK arguments));                     \
	}
OTF2_DEFINITIONS(DEFINE_DEFINITION_COPY)

static OTF2_CallbackCode copy_location(void *context, OTF2_LocationRef id, OTF2_StringRef name, OTF2_LocationType type,
                                       G_GNUC_UNUSED uint64_t events, OTF2_LocationGroupRef group)
{
	const struct definitions_copy *copy = context;
	uint64_t kept = GPOINTER_TO_SIZE(g_hash_table_lookup(copy->events, GSIZE_TO_POINTER(id)));
	return copy_definition_Location(context, id, name, type, kept, group);
}

static OTF2_CallbackCode copy_clock(void *context, uint64_t ticks_per_s, uint64_t first, uint64_t length,
                                    uint64_t unix_ns)
{
	const struct cut *cut = ((struct definitions_copy *)context)->cut;
	uint64_t from = MAX(cut->from, first), to = MAX(MIN(cut->to, first + length), from);
	if (unix_ns && unix_ns != OTF2_UNDEFINED_TIMESTAMP)
		unix_ns += (uint64_t)((double)(from - first) / (double)ticks_per_s * 1e9);
	return copy_definition_ClockProperties(context, ticks_per_s, from, to - from, unix_ns);
}

gboolean cut_copy_definitions(const struct cut *cut, const uint64_t *events, OTF2_Archive *out, GError **error)
{
	OTF2_Reader *reader = archive_reader_open(cut->trace->path, error);
	if (!reader)
		return FALSE;
	g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
	for (uint32_t i = 0; i < cut->trace->location_count; i++)
		g_hash_table_insert(by_id, GSIZE_TO_POINTER(cut->trace->locations[i].archive_id),
		                    GSIZE_TO_POINTER(events[i]));
	struct definitions_copy copy = {cut, by_id, OTF2_Archive_GetGlobalDefWriter(out)};
	OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
#define SET_DEFINITION_COPY(kind, ...)                                                                                 \
	OTF2_GlobalDefReaderCallbacks_Set##kind##Callback(callbacks, copy_definition_##kind);
	OTF2_DEFINITIONS(SET_DEFINITION_COPY)
	OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, copy_location);
	OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(callbacks, copy_clock);
	OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
	uint64_t count;
	gboolean ok = definitions && !OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, &copy) &&
	              !OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count);
	if (!ok)
		fail(error, "cannot copy the definitions of %s: %s", cut->trace->path,
		     OTF2_Error_GetDescription(otf2_errors_first()));
	OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
	OTF2_Reader_Close(reader);
	return ok;
}
