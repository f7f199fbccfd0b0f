/* An archive's global definitions. Each is written when it is first asked for, so it comes before its use. */
#pragma once

#include "common/intern.h"
#include "merge/names.h"

#include <otf2/otf2.h>

struct definitions {
	OTF2_GlobalDefWriter *writer;
	GHashTable *strings;
	struct intern regions;
	struct intern sites;
	struct intern contexts;
	uint32_t groups;
};

void definitions_init(struct definitions *definitions, OTF2_GlobalDefWriter *writer);

/* NULL gives the undefined reference, here and below. */
OTF2_StringRef define_string(struct definitions *definitions, const char *text);

OTF2_RegionRef define_region(struct definitions *definitions, const struct function *function);

/* Without debug information the file is the site's text, and the line 0. */
OTF2_SourceCodeLocationRef define_site(struct definitions *definitions, const struct position *position);

/* `inlined` is the context that its property strail::inlined names, or undefined. */
OTF2_CallingContextRef define_context(struct definitions *definitions, OTF2_CallingContextRef parent,
                                      const struct function *function, const struct position *position,
                                      OTF2_CallingContextRef inlined);

OTF2_GroupRef define_group(struct definitions *definitions, OTF2_GroupType type, OTF2_Paradigm paradigm,
                           const uint64_t *members, uint32_t count);

void definitions_clear(struct definitions *definitions);

/* Maps a location's local ids of one type, which index `ids`, to global ones. `count` is above 0. */
void write_map(OTF2_DefWriter *local, OTF2_MappingType type, const uint32_t *ids, uint32_t count);
