/* Collects an archive's global definitions. */
#include "analyze/trace_archive.h"

#define MOST_DENSE_IDS (1U << 22)

void id_map_set(struct id_map *map, uint64_t id, uint32_t index)
{
	if (id >= MOST_DENSE_IDS) {
		if (!map->sparse)
			map->sparse = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(map->sparse, GSIZE_TO_POINTER(id), GUINT_TO_POINTER(index + 1));
		return;
	}
	if (id >= map->dense_count) {
		uint32_t count = MIN(2 * id + 64, MOST_DENSE_IDS);
		map->dense = g_renew(uint32_t, map->dense, count);
		memset(map->dense + map->dense_count, 0xff, (count - map->dense_count) * sizeof(uint32_t));
		map->dense_count = count;
	}
	map->dense[id] = index;
}

const struct definition *definition_find(const struct trace_archive *archive, enum id_kind kind, uint64_t id)
{
	uint32_t index = id_map_get(&archive->ids[kind], id);
	return index == TRACE_NONE ? NULL : definition_at(archive, kind, index);
}

const char *definition_string(const struct trace_archive *archive, OTF2_StringRef id, const char *otherwise)
{
	const struct definition *found = definition_find(archive, ID_STRING, id);
	return found && *found->string ? found->string : otherwise;
}

/* Of two definitions with one id, the later counts. */
static OTF2_CallbackCode define(struct trace_archive *archive, enum id_kind kind, uint64_t id,
                                struct definition definition)
{
	definition.id = id;
	uint32_t index = id_map_get(&archive->ids[kind], id);
	if (index == TRACE_NONE) {
		id_map_set(&archive->ids[kind], id, archive->definitions[kind]->len);
		g_array_append_val(archive->definitions[kind], definition);
	} else {
		*definition_at(archive, kind, index) = definition;
	}
	return OTF2_CALLBACK_SUCCESS;
}

#define DEFINE(kind, ...) define(archive, kind, self, (struct definition){__VA_ARGS__})

static uint64_t *new_members(struct trace_archive *archive, size_t count)
{
	uint64_t *members = g_new(uint64_t, count + 1);
	g_ptr_array_add(archive->blocks, members);
	return members;
}

/* NOLINTBEGIN(misc-unused-parameters): the callbacks have libotf2's parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static OTF2_CallbackCode on_clock(void *data, uint64_t ticks_per_s, uint64_t first, uint64_t length, uint64_t unix_ns)
{
	struct trace_archive *archive = data;
	archive->ticks_per_s = ticks_per_s;
	archive->first_tick = first;
	archive->length_ticks = length;
	archive->start_unix_ns = unix_ns == OTF2_UNDEFINED_TIMESTAMP ? 0 : unix_ns;
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_string(void *data, OTF2_StringRef self, const char *string)
{
	struct trace_archive *archive = data;
	g_autofree char *valid = g_utf8_make_valid(string, -1);
	return DEFINE(ID_STRING, .string = g_string_chunk_insert_const(archive->strings, valid));
}

static OTF2_CallbackCode on_attribute(void *data, OTF2_AttributeRef self, OTF2_StringRef name,
                                      OTF2_StringRef description, OTF2_Type type)
{
	struct trace_archive *archive = data;
	if (type == OTF2_TYPE_SOURCE_CODE_LOCATION && archive->site_attribute == OTF2_UNDEFINED_ATTRIBUTE)
		archive->site_attribute = self;
	if (type == OTF2_TYPE_UINT64 && g_str_equal(definition_string(archive, name, ""), "strail::calls"))
		archive->calls_attribute = self;
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_node(void *archive, OTF2_SystemTreeNodeRef self, OTF2_StringRef name, OTF2_StringRef class,
                                 OTF2_SystemTreeNodeRef parent)
{
	return DEFINE(ID_NODE, .name = name, .text = class, .refers = {parent});
}

static OTF2_CallbackCode on_location_group(void *archive, OTF2_LocationGroupRef self, OTF2_StringRef name,
                                           OTF2_LocationGroupType type, OTF2_SystemTreeNodeRef node,
                                           OTF2_LocationGroupRef creator)
{
	return DEFINE(ID_LOCATION_GROUP, .name = name, .type = type, .refers = {node, creator});
}

static OTF2_CallbackCode on_location(void *archive, OTF2_LocationRef self, OTF2_StringRef name, OTF2_LocationType type,
                                     uint64_t events, OTF2_LocationGroupRef group)
{
	return DEFINE(ID_LOCATION, .name = name, .type = type, .number = events, .refers = {group});
}

static OTF2_CallbackCode on_region(void *archive, OTF2_RegionRef self, OTF2_StringRef name, OTF2_StringRef canonical,
                                   OTF2_StringRef description, OTF2_RegionRole role, OTF2_Paradigm paradigm,
                                   OTF2_RegionFlag flags, OTF2_StringRef file, uint32_t line, uint32_t end_line)
{
	return DEFINE(ID_REGION, .name = name, .text = file, .type = role, .paradigm = paradigm, .number = line);
}

static OTF2_CallbackCode on_site(void *archive, OTF2_SourceCodeLocationRef self, OTF2_StringRef file, uint32_t line)
{
	return DEFINE(ID_SITE, .text = file, .number = line);
}

static OTF2_CallbackCode on_context(void *archive, OTF2_CallingContextRef self, OTF2_RegionRef region,
                                    OTF2_SourceCodeLocationRef site, OTF2_CallingContextRef parent)
{
	return DEFINE(ID_CONTEXT, .refers = {region, site, parent}, .number = OTF2_UNDEFINED_CALLING_CONTEXT);
}

static OTF2_CallbackCode on_context_property(void *data, OTF2_CallingContextRef context, OTF2_StringRef name,
                                             OTF2_Type type, OTF2_AttributeValue value)
{
	struct trace_archive *archive = data;
	uint32_t index = id_map_get(&archive->ids[ID_CONTEXT], context);
	if (index != TRACE_NONE && type == OTF2_TYPE_CALLING_CONTEXT &&
	    g_str_equal(definition_string(archive, name, ""), "strail::inlined"))
		definition_at(archive, ID_CONTEXT, index)->number = value.callingContextRef;
	return OTF2_CALLBACK_SUCCESS;
}

/* The list of MPI's locations is kept apart, as EZTrace gives it the id of another group. */
static OTF2_CallbackCode on_group(void *data, OTF2_GroupRef self, OTF2_StringRef name, OTF2_GroupType type,
                                  OTF2_Paradigm paradigm, OTF2_GroupFlag flags, uint32_t count, const uint64_t *members)
{
	struct trace_archive *archive = data;
	struct definition group = {.name = name, .type = type, .paradigm = paradigm, .flags = flags, .number = count};
	group.members = new_members(archive, count);
	for (uint32_t i = 0; i < count; i++)
		group.members[i] = members[i];
	if (type != OTF2_GROUP_TYPE_COMM_LOCATIONS)
		return define(archive, ID_GROUP, self, group);
	if (paradigm == OTF2_PARADIGM_MPI)
		archive->mpi_locations = group;
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_comm(void *archive, OTF2_CommRef self, OTF2_StringRef name, OTF2_GroupRef group,
                                 OTF2_CommRef parent, OTF2_CommFlag flags)
{
	return DEFINE(ID_COMM, .name = name, .refers = {group, OTF2_UNDEFINED_GROUP});
}

static OTF2_CallbackCode on_intercomm(void *archive, OTF2_CommRef self, OTF2_StringRef name, OTF2_GroupRef group,
                                      OTF2_GroupRef other_group, OTF2_CommRef parent, OTF2_CommFlag flags)
{
	return DEFINE(ID_COMM, .name = name, .refers = {group, other_group});
}

static OTF2_CallbackCode on_window(void *archive, OTF2_RmaWinRef self, OTF2_StringRef name, OTF2_CommRef comm,
                                   OTF2_RmaWinFlag flags)
{
	return DEFINE(ID_WINDOW, .name = name, .refers = {comm});
}

static OTF2_CallbackCode on_counter(void *archive, OTF2_MetricMemberRef self, OTF2_StringRef name,
                                    OTF2_StringRef description, OTF2_MetricType type, OTF2_MetricMode mode,
                                    OTF2_Type value_type, OTF2_Base base, int64_t exponent, OTF2_StringRef unit)
{
	return DEFINE(ID_COUNTER, .name = name, .text = unit, .type = mode, .flags = base, .number = exponent);
}

static OTF2_CallbackCode on_metric_class(void *archive, OTF2_MetricRef self, uint8_t count,
                                         const OTF2_MetricMemberRef *counters, OTF2_MetricOccurrence occurrence,
                                         OTF2_RecorderKind recorder)
{
	uint64_t *members = new_members(archive, count);
	for (uint8_t i = 0; i < count; i++)
		members[i] = counters[i];
	return DEFINE(ID_METRIC, .number = count, .members = members);
}

static OTF2_CallbackCode on_metric_instance(void *archive, OTF2_MetricRef self, OTF2_MetricRef class,
                                            OTF2_LocationRef recorder, OTF2_MetricScope scope_kind, uint64_t scope)
{
	const struct definition *found = definition_find(archive, ID_METRIC, class);
	return found ? define(archive, ID_METRIC, self, *found) : OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_generator(void *data, OTF2_InterruptGeneratorRef self, OTF2_StringRef name,
                                      OTF2_InterruptGeneratorMode mode, OTF2_Base base, int64_t exponent,
                                      uint64_t period)
{
	struct trace_archive *archive = data;
	if (mode == OTF2_INTERRUPT_GENERATOR_MODE_TIME)
		archive->sample_period_s = (double)period * definition_scale(base, exponent);
	return OTF2_CALLBACK_SUCCESS;
}

/* NOLINTEND(misc-unused-parameters) */

gboolean trace_read_definitions(struct trace_archive *archive, OTF2_Reader *reader)
{
	OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
	if (!definitions)
		return FALSE;
	OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
#define ON(record, callback) OTF2_GlobalDefReaderCallbacks_Set##record##Callback(callbacks, callback)
	ON(ClockProperties, on_clock);
	ON(String, on_string);
	ON(Attribute, on_attribute);
	ON(SystemTreeNode, on_node);
	ON(LocationGroup, on_location_group);
	ON(Location, on_location);
	ON(Region, on_region);
	ON(SourceCodeLocation, on_site);
	ON(CallingContext, on_context);
	ON(CallingContextProperty, on_context_property);
	ON(InterruptGenerator, on_generator);
	ON(Group, on_group);
	ON(Comm, on_comm);
	ON(InterComm, on_intercomm);
	ON(RmaWin, on_window);
	ON(MetricMember, on_counter);
	ON(MetricClass, on_metric_class);
	ON(MetricInstance, on_metric_instance);
	OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, archive);
	OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
	uint64_t count;
	return OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count) == OTF2_SUCCESS;
}
