#include "view/index_functions.h"

#include "common/profile.h"

const struct group_info function_groups[GROUP_COUNT] = {
        [GROUP_APPLICATION] = {"application", "Application"},
        [GROUP_MPI_P2P] = {"mpi_p2p", "MPI point-to-point"},
        [GROUP_MPI_COLLECTIVE] = {"mpi_collective", "MPI collective"},
        [GROUP_MPI_OTHER] = {"mpi_other", "MPI other"},
        [GROUP_OPENMP] = {"openmp", "OpenMP synchronisation"},
        [GROUP_IO] = {"io", "I/O"},
        [GROUP_DEVICE] = {"device", "Device"},
        [GROUP_OTHER] = {"other", "Other"},
};

/* Many tools leave OTF2's roles of regions unset, so names decide. */
static enum function_group mpi_group(const char *name)
{
	static const struct {
		const char *word;
		enum function_group group;
	} words[] = {
	        {"mpi_win", GROUP_MPI_OTHER},      {"reduce_local", GROUP_MPI_OTHER},
	        {"cancelled", GROUP_MPI_OTHER},    {"barrier", GROUP_MPI_COLLECTIVE},
	        {"bcast", GROUP_MPI_COLLECTIVE},   {"gather", GROUP_MPI_COLLECTIVE},
	        {"scatter", GROUP_MPI_COLLECTIVE}, {"alltoall", GROUP_MPI_COLLECTIVE},
	        {"reduce", GROUP_MPI_COLLECTIVE},  {"scan", GROUP_MPI_COLLECTIVE},
	        {"send", GROUP_MPI_P2P},           {"recv", GROUP_MPI_P2P},
	        {"probe", GROUP_MPI_P2P},          {"mpi_wait", GROUP_MPI_P2P},
	        {"mpi_test", GROUP_MPI_P2P},       {"mpi_start", GROUP_MPI_P2P},
	};
	g_autofree char *lower = g_ascii_strdown(name, -1);
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		if (strstr(lower, words[i].word))
			return words[i].group;
	return GROUP_MPI_OTHER;
}

enum function_group view_group_of(const struct trace_region *region)
{
	switch (region->kind) {
	case REGION_MPI:
		return region->role == REGION_MPI_FILE ? GROUP_IO : mpi_group(region->name);
	case REGION_OPENMP:
		/* A parallel region or a loop is the application's work. */
		return region->role == REGION_PLAIN ? GROUP_APPLICATION : GROUP_OPENMP;
	case REGION_IO:
		return GROUP_IO;
	case REGION_DEVICE:
		return GROUP_DEVICE;
	case REGION_ARTIFICIAL:
		return GROUP_OTHER;
	default:
		return GROUP_APPLICATION;
	}
}

/* A kernel has the name of the host's function that launches it, but is another. */
static uint32_t add_function(struct view_functions *functions, GHashTable *by_name[2],
                             const struct trace_region *region)
{
	GHashTable *known = by_name[region->kind == REGION_DEVICE];
	struct view_function *function = g_hash_table_lookup(known, region->name);
	if (!function) {
		function = &functions->all[functions->count++];
		g_hash_table_insert(known, (char *)region->name, function);
	}
	if (!function->region || function->region->kind == REGION_SAMPLED)
		*function = (struct view_function){region, view_group_of(region)};
	return function - functions->all;
}

void view_functions_init(struct view_functions *functions, const struct trace *trace)
{
	static const struct trace_region outside = {.name = "[between calls]", .kind = REGION_PROGRAM};
	static const struct trace_region paused = {.name = PROFILE_PAUSED, .kind = REGION_ARTIFICIAL};
	static const struct trace_region blocked = {.name = PROFILE_BLOCKED, .kind = REGION_ARTIFICIAL};
	g_autoptr(GHashTable) on_host = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) on_device = g_hash_table_new(g_str_hash, g_str_equal);
	GHashTable *by_name[] = {on_host, on_device};
	*functions = (struct view_functions){
	        .all = g_new0(struct view_function, trace->region_count + 3),
	        .of_region = g_new(uint32_t, trace->region_count),
	};
	for (uint32_t i = 0; i < trace->region_count; i++)
		functions->of_region[i] = add_function(functions, by_name, &trace->regions[i]);
	functions->outside = add_function(functions, by_name, &outside);
	functions->paused = add_function(functions, by_name, &paused);
	functions->blocked = add_function(functions, by_name, &blocked);
}

void view_functions_clear(struct view_functions *functions)
{
	g_free(functions->all);
	g_free(functions->of_region);
}
