/* The definitions of code: regions and what they mean, source lines and calling contexts. */
#include "analyze/trace_archive.h"
#include "common/function_names.h"

#include <fnmatch.h>

#define MOST_INLINED 64

const char *trace_kind_name(enum region_kind kind)
{
	static const char *const names[] = {[REGION_PROGRAM] = "program", [REGION_ARTIFICIAL] = "artificial",
	                                    [REGION_SAMPLED] = "sampled", [REGION_INSTRUMENTED] = "instrumented",
	                                    [REGION_NAMED] = "region",    [REGION_MPI] = "mpi",
	                                    [REGION_OPENMP] = "openmp",   [REGION_IO] = "io",
	                                    [REGION_DEVICE] = "device",   [REGION_BETWEEN] = "between"};
	return names[kind];
}

/* Some tools give every region the user's paradigm. */
static enum region_kind kind_of(const char *name, OTF2_Paradigm paradigm, OTF2_RegionRole role)
{
	switch (paradigm) {
	case OTF2_PARADIGM_MPI:
		return REGION_MPI;
	case OTF2_PARADIGM_OPENMP:
		return REGION_OPENMP;
	case OTF2_PARADIGM_SAMPLING:
		return REGION_SAMPLED;
	case OTF2_PARADIGM_MEASUREMENT_SYSTEM:
		return REGION_ARTIFICIAL;
	case OTF2_PARADIGM_CUDA:
	case OTF2_PARADIGM_HIP:
	case OTF2_PARADIGM_OPENCL:
	case OTF2_PARADIGM_OPENACC:
		return REGION_DEVICE;
	default:
		break;
	}
	if (role == OTF2_REGION_ROLE_FILE_IO || role == OTF2_REGION_ROLE_FILE_IO_METADATA)
		return REGION_IO;
	if (role == OTF2_REGION_ROLE_CODE)
		return REGION_NAMED;
	if (paradigm != OTF2_PARADIGM_COMPILER && (g_str_has_prefix(name, "MPI_") || !fnmatch("mpi_*_", name, 0)))
		return REGION_MPI;
	return role == OTF2_REGION_ROLE_ARTIFICIAL ? REGION_ARTIFICIAL : REGION_INSTRUMENTED;
}

static enum region_role mpi_role(const char *name)
{
	static const struct {
		const char *pattern;
		enum region_role role;
	} roles[] = {{"MPI_Init?(_thread)?(_)", REGION_INIT},
	             {"MPI_Finalize?(_)", REGION_FINALIZE},
	             {"MPI_Test?(all|any|some)?(_)", REGION_POLL},
	             {"MPI_I?(m)probe?(_)", REGION_POLL},
	             {"MPI_Request_get_status*", REGION_POLL},
	             {"MPI_?(M)probe?(_)", REGION_PROBE},
	             {"MPI_?(I)ssend*", REGION_SYNCHRONOUS_SEND},
	             {"MPI_Wti@(me|ck)?(_)", REGION_CLOCK},
	             {"MPI_File_*", REGION_MPI_FILE},
	             {"MPI_Win_post*", REGION_WINDOW_POST},
	             {"MPI_Win_start*", REGION_WINDOW_START},
	             {"MPI_Win_complete*", REGION_WINDOW_COMPLETE},
	             {"MPI_Win_@(wait|test)*", REGION_WINDOW_WAIT}};
	for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
		if (!fnmatch(roles[i].pattern, name, FNM_EXTMATCH | FNM_CASEFOLD))
			return roles[i].role;
	return REGION_PLAIN;
}

static enum region_role openmp_role(const char *name, OTF2_RegionRole role)
{
	if (role == OTF2_REGION_ROLE_BARRIER || role == OTF2_REGION_ROLE_IMPLICIT_BARRIER)
		return REGION_TEAM_BARRIER;
	if (role == OTF2_REGION_ROLE_CRITICAL || role == OTF2_REGION_ROLE_ORDERED ||
	    role == OTF2_REGION_ROLE_TASK_WAIT || !fnmatch("omp_*_lock*", name, 0))
		return REGION_TEAM_OVERHEAD;
	return REGION_PLAIN;
}

static void build_regions(struct trace *trace)
{
	const struct trace_archive *archive = trace->archive;
	trace->region_count = archive->definitions[ID_REGION]->len;
	trace->regions = trace_allocate(trace, trace->region_count, sizeof(*trace->regions));
	for (uint32_t i = 0; i < trace->region_count; i++) {
		const struct definition *defined = definition_at(archive, ID_REGION, i);
		struct trace_region *region = &trace->regions[i];
		region->name = definition_string(archive, defined->name, "[unnamed]");
		if (g_str_has_prefix(region->name, "_Z"))
			region->name = names_from_symbol(archive->strings, region->name).name;
		region->kind = kind_of(region->name, defined->paradigm, defined->type);
		/* Without a line, Score-P's "file" is a word such as MPI. */
		region->line = defined->number;
		region->file = region->line ? definition_string(archive, defined->text, NULL) : NULL;
		if (region->kind == REGION_MPI)
			region->role = mpi_role(region->name);
		else if (region->kind == REGION_OPENMP)
			region->role = openmp_role(region->name, defined->type);
	}
}

static void build_sites(struct trace *trace)
{
	const struct trace_archive *archive = trace->archive;
	trace->site_count = archive->definitions[ID_SITE]->len;
	trace->sites = trace_allocate(trace, trace->site_count, sizeof(*trace->sites));
	for (uint32_t i = 0; i < trace->site_count; i++) {
		const struct definition *defined = definition_at(archive, ID_SITE, i);
		const char *file = definition_string(archive, defined->text, "?");
		g_autofree char *text = defined->number
		                                ? g_strdup_printf("%s:%u", basename(file), (unsigned)defined->number)
		                                : g_strdup(file);
		trace->sites[i] =
		        (struct trace_site){g_string_chunk_insert_const(archive->strings, text), file, defined->number};
	}
}

/* `built` has the context that each definition so far became. */
static uint32_t earlier_context(const struct trace_archive *archive, const GArray *built, uint64_t id)
{
	uint32_t index = id_map_get(&archive->ids[ID_CONTEXT], id);
	return index < built->len ? g_array_index(built, uint32_t, index) : TRACE_NONE;
}

static uint32_t add_context(GArray *contexts, struct trace_context context)
{
	return g_array_append_val(contexts, context)->len - 1;
}

/* Copies the stack of inlined functions that ends in `innermost`. Returns TRACE_NONE for none, or one too deep. */
static uint32_t add_inlined(GArray *contexts, uint32_t parent, uint32_t innermost)
{
	struct trace_context frames[MOST_INLINED];
	unsigned count = 0;
	for (; innermost != TRACE_NONE && count < MOST_INLINED; innermost = frames[count++].parent)
		frames[count] = g_array_index(contexts, struct trace_context, innermost);
	if (!count || innermost != TRACE_NONE)
		return TRACE_NONE;
	for (unsigned i = count; i--;)
		parent = add_context(contexts,
		                     (struct trace_context){parent, frames[i].region, frames[i].site, i + 1 < count});
	return parent;
}

/* A context whose region is undefined becomes undefined itself, and one whose parent comes later becomes a root. */
static uint32_t build_context(const struct trace_archive *archive, const GArray *built, GArray *contexts)
{
	const struct definition *defined = definition_at(archive, ID_CONTEXT, built->len);
	struct trace_context context = {earlier_context(archive, built, defined->refers[2]),
	                                id_map_get(&archive->ids[ID_REGION], defined->refers[0]),
	                                .site = id_map_get(&archive->ids[ID_SITE], defined->refers[1])};
	if (context.region == TRACE_NONE)
		return TRACE_NONE;
	uint32_t innermost = add_inlined(contexts, context.parent, earlier_context(archive, built, defined->number));
	return innermost != TRACE_NONE ? innermost : add_context(contexts, context);
}

static void build_contexts(struct trace *trace)
{
	struct trace_archive *archive = trace->archive;
	g_autoptr(GArray) built = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	GArray *contexts = g_array_new(TRUE, FALSE, sizeof(struct trace_context));
	while (built->len < archive->definitions[ID_CONTEXT]->len)
		g_array_append_vals(built, &(uint32_t){build_context(archive, built, contexts)}, 1);
	for (uint32_t i = 0; i < built->len; i++)
		id_map_set(&archive->ids[ID_CONTEXT], definition_at(archive, ID_CONTEXT, i)->id,
		           g_array_index(built, uint32_t, i));
	trace->context_count = contexts->len;
	trace->contexts = (struct trace_context *)g_array_free(contexts, FALSE);
	g_ptr_array_add(archive->blocks, trace->contexts);
}

void trace_build_code(struct trace *trace)
{
	build_regions(trace);
	build_sites(trace);
	build_contexts(trace);
}
