#include "tests/fuzz/trace_check.h"

#include <inttypes.h>
#include <otf2/otf2.h>

#define UNUSED G_GNUC_UNUSED
#define EVENT                                                                                                          \
	OTF2_LocationRef location UNUSED, OTF2_TimeStamp time, uint64_t position UNUSED, void *data,                   \
	        OTF2_AttributeList *attributes UNUSED

struct location {
	OTF2_LocationRef id;
	uint64_t events;
};

struct reading {
	GArray *locations;
	uint32_t regions, contexts, comms;
	GString *text; /* NULL for the later locations */
	GArray *open;
	OTF2_TimeStamp time;
};

static OTF2_CallbackCode on_location(void *data, OTF2_LocationRef id, OTF2_StringRef name UNUSED,
                                     OTF2_LocationType type UNUSED, uint64_t events, OTF2_LocationGroupRef group UNUSED)
{
	struct location location = {id, events};
	g_array_append_val(((struct reading *)data)->locations, location);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_region(void *data, OTF2_RegionRef id, OTF2_StringRef name UNUSED,
                                   OTF2_StringRef canonical UNUSED, OTF2_StringRef description UNUSED,
                                   OTF2_RegionRole role UNUSED, OTF2_Paradigm paradigm UNUSED,
                                   OTF2_RegionFlag flags UNUSED, OTF2_StringRef file UNUSED, uint32_t first UNUSED,
                                   uint32_t last UNUSED)
{
	((struct reading *)data)->regions = id + 1;
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_context(void *data, OTF2_CallingContextRef id, OTF2_RegionRef region,
                                    OTF2_SourceCodeLocationRef site UNUSED, OTF2_CallingContextRef parent)
{
	struct reading *reading = data;
	g_assert_true(region < reading->regions && (parent < id || parent == OTF2_UNDEFINED_CALLING_CONTEXT));
	reading->contexts = id + 1;
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_inter_comm(void *data, OTF2_CommRef id, OTF2_StringRef name UNUSED,
                                       OTF2_GroupRef group UNUSED, OTF2_GroupRef other UNUSED,
                                       OTF2_CommRef parent UNUSED, OTF2_CommFlag flags UNUSED)
{
	((struct reading *)data)->comms = id + 1;
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_comm(void *data, OTF2_CommRef id, OTF2_StringRef name, OTF2_GroupRef group,
                                 OTF2_CommRef parent, OTF2_CommFlag flags)
{
	return on_inter_comm(data, id, name, group, group, parent, flags);
}

static void pass_time(struct reading *reading, OTF2_TimeStamp time)
{
	g_assert_cmpuint(time, >=, reading->time);
	reading->time = time;
}

static OTF2_CallbackCode enter(struct reading *reading, OTF2_TimeStamp time, uint32_t id, uint32_t defined)
{
	pass_time(reading, time);
	g_assert_cmpuint(id, <, defined);
	g_array_append_val(reading->open, id);
	if (reading->text)
		g_string_append_printf(reading->text, "enter at %" PRIu64 "\n", time);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_enter(EVENT, OTF2_RegionRef region)
{
	return enter(data, time, region, ((struct reading *)data)->regions);
}

static OTF2_CallbackCode on_context_enter(EVENT, OTF2_CallingContextRef context, uint32_t distance UNUSED)
{
	return enter(data, time, context, ((struct reading *)data)->contexts);
}

static OTF2_CallbackCode on_leave(EVENT, uint32_t id)
{
	struct reading *reading = data;
	pass_time(reading, time);
	g_assert_true(reading->open->len && g_array_index(reading->open, uint32_t, reading->open->len - 1) == id);
	reading->open->len--;
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_send(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
	struct reading *reading = data;
	pass_time(reading, time);
	g_assert_cmpuint(comm, <, reading->comms);
	if (reading->text)
		g_string_append_printf(reading->text, "send %" PRIu64 " bytes to %u on %u, tag %u\n", bytes, peer, comm,
		                       tag);
	return OTF2_CALLBACK_SUCCESS;
}

static void read_definitions(OTF2_Reader *reader, struct reading *reading)
{
	OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
	OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
	OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, on_location);
	OTF2_GlobalDefReaderCallbacks_SetRegionCallback(callbacks, on_region);
	OTF2_GlobalDefReaderCallbacks_SetCallingContextCallback(callbacks, on_context);
	OTF2_GlobalDefReaderCallbacks_SetCommCallback(callbacks, on_comm);
	OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(callbacks, on_inter_comm);
	OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, reading);
	OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
	uint64_t count;
	g_assert_cmpint(OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count), ==, OTF2_SUCCESS);
}

static void read_events(OTF2_Reader *reader, struct location location, struct reading *reading)
{
	uint64_t count;
	OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, location.id);
	OTF2_DefReader *definitions = OTF2_Reader_GetDefReader(reader, location.id);
	g_assert_cmpint(OTF2_Reader_ReadAllLocalDefinitions(reader, definitions, &count), ==, OTF2_SUCCESS);
	OTF2_Reader_CloseDefReader(reader, definitions);
	OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
	OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, on_enter);
	OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, on_leave);
	OTF2_EvtReaderCallbacks_SetCallingContextEnterCallback(callbacks, on_context_enter);
	OTF2_EvtReaderCallbacks_SetCallingContextLeaveCallback(callbacks, on_leave);
	OTF2_EvtReaderCallbacks_SetMpiSendCallback(callbacks, on_send);
	OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks, reading);
	OTF2_EvtReaderCallbacks_Delete(callbacks);
	/* The offsets depend on when the log was collected. */
	OTF2_EvtReader_ApplyClockOffsets(events, false);
	g_assert_cmpint(OTF2_Reader_ReadAllLocalEvents(reader, events, &count), ==, OTF2_SUCCESS);
	g_assert_cmpuint(count, ==, location.events);
	g_assert_cmpuint(reading->open->len, ==, 0);
	OTF2_Reader_CloseEvtReader(reader, events);
}

void trace_check(const char *anchor, GString *texts[], size_t count)
{
	g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(struct location));
	g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	struct reading reading = {.locations = locations, .open = open};
	OTF2_Reader *reader = OTF2_Reader_Open(anchor);
	g_assert_nonnull(reader);
	OTF2_Reader_SetSerialCollectiveCallbacks(reader);
	read_definitions(reader, &reading);
	OTF2_Reader_OpenDefFiles(reader);
	OTF2_Reader_OpenEvtFiles(reader);
	for (guint i = 0; i < locations->len; i++) {
		reading.text = i < count ? texts[i] : NULL;
		reading.time = 0;
		read_events(reader, g_array_index(locations, struct location, i), &reading);
	}
	OTF2_Reader_Close(reader);
}
