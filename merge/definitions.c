#include "merge/definitions.h"

void definitions_init(struct definitions *definitions, OTF2_GlobalDefWriter *writer)
{
	*definitions = (struct definitions){.writer = writer,
	                                    .strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
	intern_init(&definitions->regions);
	intern_init(&definitions->sites);
	intern_init(&definitions->contexts);
	define_string(definitions, "");
}

void definitions_clear(struct definitions *definitions)
{
	g_hash_table_unref(definitions->strings);
	intern_clear(&definitions->regions);
	intern_clear(&definitions->sites);
	intern_clear(&definitions->contexts);
}

OTF2_StringRef define_string(struct definitions *definitions, const char *text)
{
	void *known;
	if (!text)
		return OTF2_UNDEFINED_STRING;
	if (g_hash_table_lookup_extended(definitions->strings, text, NULL, &known))
		return GPOINTER_TO_UINT(known);
	OTF2_StringRef id = g_hash_table_size(definitions->strings);
	g_hash_table_insert(definitions->strings, g_strdup(text), GUINT_TO_POINTER(id));
	/* Names of C++ templates can outgrow a chunk of definitions. */
	g_autofree char *fitting = g_utf8_make_valid(text, (gssize)strnlen(text, 1 << 16));
	OTF2_GlobalDefWriter_WriteString(definitions->writer, id, fitting);
	return id;
}

static bool is_new(struct intern *intern, struct tuple tuple, uint32_t *id)
{
	uint32_t first_new = intern_count(intern);
	*id = intern_id(intern, tuple);
	return *id == first_new;
}

OTF2_RegionRef define_region(struct definitions *definitions, const struct function *function)
{
#define PARADIGM(id, name, paradigm) OTF2_PARADIGM_##paradigm,
	static const OTF2_Paradigm paradigms[] = {FUNCTION_KINDS(PARADIGM)};
	uint32_t id;
	if (!is_new(&definitions->regions, TUPLE((uintptr_t)function), &id))
		return id;
	OTF2_Paradigm paradigm = paradigms[function->kind];
	OTF2_StringRef name = define_string(definitions, function->name);
	OTF2_StringRef mangled = define_string(definitions, function->mangled);
	OTF2_StringRef file = define_string(definitions, function->file);
	OTF2_GlobalDefWriter_WriteRegion(definitions->writer, id, name, mangled, define_string(definitions, ""),
	                                 function->role, paradigm, OTF2_REGION_FLAG_NONE, file, function->line, 0);
	return id;
}

OTF2_SourceCodeLocationRef define_site(struct definitions *definitions, const struct position *position)
{
	if (!position || !position->site)
		return OTF2_UNDEFINED_SOURCE_CODE_LOCATION;
	const char *file = position->file ? position->file : position->site;
	uint32_t line = position->file ? position->line : 0, id;
	if (is_new(&definitions->sites, TUPLE((uintptr_t)file, line), &id))
		OTF2_GlobalDefWriter_WriteSourceCodeLocation(definitions->writer, id, define_string(definitions, file),
		                                             line);
	return id;
}

OTF2_CallingContextRef define_context(struct definitions *definitions, OTF2_CallingContextRef parent,
                                      const struct function *function, const struct position *position,
                                      OTF2_CallingContextRef inlined)
{
	OTF2_RegionRef region = define_region(definitions, function);
	OTF2_SourceCodeLocationRef site = define_site(definitions, position);
	uint32_t id;
	if (!is_new(&definitions->contexts, TUPLE(parent, region, site, inlined), &id))
		return id;
	OTF2_GlobalDefWriter_WriteCallingContext(definitions->writer, id, region, site, parent);
	if (inlined != OTF2_UNDEFINED_CALLING_CONTEXT)
		OTF2_GlobalDefWriter_WriteCallingContextProperty(
		        definitions->writer, id, define_string(definitions, "strail::inlined"),
		        OTF2_TYPE_CALLING_CONTEXT, (OTF2_AttributeValue){.callingContextRef = inlined});
	return id;
}

OTF2_GroupRef define_group(struct definitions *definitions, OTF2_GroupType type, OTF2_Paradigm paradigm,
                           const uint64_t *members, uint32_t count)
{
	OTF2_GlobalDefWriter_WriteGroup(definitions->writer, definitions->groups, define_string(definitions, ""), type,
	                                paradigm, OTF2_GROUP_FLAG_NONE, count, members);
	return definitions->groups++;
}

void write_map(OTF2_DefWriter *local, OTF2_MappingType type, const uint32_t *ids, uint32_t count)
{
	OTF2_IdMap *map = OTF2_IdMap_CreateFromUint32Array(count, ids, false);
	OTF2_DefWriter_WriteMappingTable(local, type, map);
	OTF2_IdMap_Free(map);
}
