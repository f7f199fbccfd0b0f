#include "analyze/paths.h"

/* Some tools define a function once for each rank. */
static uint32_t function_of(struct path_tree *tree, struct function function)
{
	function.name = g_string_chunk_insert_const(tree->names, function.name);
	uint32_t id = intern_id(&tree->function_ids,
	                        TUPLE((uintptr_t)function.name, function.kind, (uintptr_t)function.file));
	if (id == tree->functions->len)
		g_array_append_val(tree->functions, function);
	return id;
}

static uint32_t region_function(struct path_tree *tree, uint32_t index)
{
	const struct trace_region *region = &tree->trace->regions[index];
	if (!tree->region_functions[index])
		tree->region_functions[index] =
		        function_of(tree, (struct function){region->name, region->file, region->line, region->kind});
	return tree->region_functions[index];
}

static uint32_t gap_function(struct path_tree *tree, const struct node_place *gap)
{
	const char *before = gap->previous_site == TRACE_NONE ? NULL : tree->trace->sites[gap->previous_site].text;
	const char *after = gap->site == TRACE_NONE ? NULL : tree->trace->sites[gap->site].text;
	/* Without debug information a site is a function and an offset, and once is enough for the function. */
	const char *offset = before && after ? g_strrstr(after, "+0x") : NULL;
	if (offset && !strncmp(before, after, offset - after + 1))
		after = offset;
	g_autofree char *name = before && after
	                                ? g_strdup_printf("between %s and %s", before, after)
	                                : g_strconcat(before ? "after " : "before ", before ? before : after, NULL);
	return function_of(tree, (struct function){name, .kind = REGION_BETWEEN});
}

static uint32_t node_function(struct path_tree *tree, const struct node_place *nodes, uint32_t node)
{
	if (node < FIXED_NODES)
		return function_of(tree, (struct function){node == NODE_IDLE ? "[idle]" : "[not recorded]",
		                                           .kind = REGION_ARTIFICIAL});
	return nodes[node].region == TRACE_NONE ? gap_function(tree, &nodes[node])
	                                        : region_function(tree, nodes[node].region);
}

static uint64_t child_key(uint32_t parent, uint32_t function, uint32_t site)
{
	return hash_combine((uint64_t)parent << 32 | function, site) >> 1;
}

static uint32_t child_path(struct path_tree *tree, uint32_t parent, uint32_t function, uint32_t site)
{
	int64_t *known = index_map_at(&tree->children, child_key(parent, function, site));
	if (!*known)
		*known = g_array_append_vals(tree->paths,
		                             &(struct path){.parent = parent, .function = function, .site = site}, 1)
		                 ->len;
	return *known - 1;
}

struct joining {
	struct path_tree *tree;
	struct index_map likenesses;
	struct index_map teams; /* of the process at hand: from a team's region to the path that has it most often */
	struct index_map team_calls;
};

static uint32_t likeness(struct joining *joining, uint32_t parent, uint32_t function, uint32_t site)
{
	int64_t *known = index_map_at(&joining->likenesses, child_key(parent, function, site));
	if (!*known)
		*known = joining->tree->likeness_count++;
	return *known;
}

/* A worker's parallel region goes where the thread that forked it has that region. */
static void join_location(struct joining *joining, const struct timeline *line, const struct node_place *nodes)
{
	struct path_tree *tree = joining->tree;
	uint32_t *paths = tree->of_nodes + line->first_node, *likenesses = tree->likenesses + line->first_node;
	for (uint32_t i = 1; i < line->node_count; i++) {
		const struct node_place *node = &nodes[i];
		uint32_t function = node_function(tree, nodes, i),
		         site = node->region == TRACE_NONE ? TRACE_NONE : node->site;
		bool is_outermost = node->begins_team && !line->traits[node->parent].is_in_team;
		int64_t forked =
		        is_outermost && line->outline->is_worker ? *index_map_at(&joining->teams, function) : 0;
		paths[i] = forked ? forked : child_path(tree, paths[node->parent], function, site);
		if (likenesses == paths)
			continue;
		likenesses[i] = node->begins_team ? likeness(joining, TRACE_NONE, function, TRACE_NONE)
		                                  : likeness(joining, likenesses[node->parent], function, site);
		int64_t *most_calls =
		        node->begins_team && !forked ? index_map_at(&joining->team_calls, function) : NULL;
		if (most_calls && (int64_t)line->sums[i].calls >= *most_calls) {
			*most_calls = (int64_t)line->sums[i].calls;
			*index_map_at(&joining->teams, function) = paths[i];
		}
	}
}

static const char *program_name(const struct analysis *analysis)
{
	for (uint32_t location = 0; location < analysis->trace->location_count; location++) {
		const char *name = (const char *)(analysis->timelines[location].outline + 1);
		if (*name)
			return basename(name);
	}
	return "program";
}

static bool has_teams(const struct analysis *analysis)
{
	for (uint32_t location = 0; location < analysis->trace->location_count; location++)
		if (analysis->timelines[location].outline->has_teams)
			return true;
	return false;
}

struct path_tree *paths_unify(const struct analysis *analysis)
{
	const struct trace *trace = analysis->trace;
	struct path_tree *tree = g_new(struct path_tree, 1);
	*tree = (struct path_tree){.trace = trace,
	                           .functions = g_array_new(FALSE, FALSE, sizeof(struct function)),
	                           .paths = g_array_new(FALSE, FALSE, sizeof(struct path)),
	                           .of_nodes = g_new0(uint32_t, analysis->node_count),
	                           .likeness_count = 1,
	                           .region_functions = g_new0(uint32_t, trace->region_count),
	                           .names = g_string_chunk_new(1 << 16)};
	tree->likenesses = has_teams(analysis) ? g_new0(uint32_t, analysis->node_count) : tree->of_nodes;
	intern_init(&tree->function_ids);
	child_path(tree, TRACE_NONE,
	           function_of(tree, (struct function){program_name(analysis), .kind = REGION_PROGRAM}), TRACE_NONE);
	struct joining joining = {.tree = tree};
	for (uint32_t location = 0; location < trace->location_count; location++) {
		join_location(&joining, &analysis->timelines[location],
		              table_rows(analysis->tables[TABLE_NODE_PLACES], location, NULL));
		table_pass(analysis->tables[TABLE_NODE_PLACES], analysis->timelines[location].node_count);
		if (location + 1 == trace->location_count || !trace->locations[location + 1].thread) {
			index_map_clear(&joining.teams);
			index_map_clear(&joining.team_calls);
		}
	}
	index_map_clear(&joining.likenesses);
	tree->likeness_count = MAX(tree->likeness_count, tree->paths->len);
	return tree;
}

/* The frames from the holder's own on go below it. If it is not on the stack, the whole stack goes below the root. */
uint32_t paths_of_sample(struct path_tree *tree, uint32_t holder, uint32_t context)
{
	int64_t *known = index_map_at(&tree->samples, (uint64_t)holder << 32 | context);
	if (*known)
		return *known - 1;
	const struct trace_context *contexts = tree->trace->contexts;
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint32_t function = path_at(tree, holder)->function;
	for (; context != TRACE_NONE && region_function(tree, contexts[context].region) != function;
	     context = contexts[context].parent)
		g_array_append_val(frames, context);
	uint32_t path = context == TRACE_NONE ? 0 : holder;
	for (guint i = frames->len; i--;) {
		uint32_t site = context == TRACE_NONE ? TRACE_NONE : contexts[context].site;
		context = g_array_index(frames, uint32_t, i);
		path = child_path(tree, path, region_function(tree, contexts[context].region), site);
	}
	*known = 1 + (int64_t)path;
	return path;
}

void paths_free(struct path_tree *tree)
{
	g_array_unref(tree->functions);
	g_array_unref(tree->paths);
	if (tree->likenesses != tree->of_nodes)
		g_free(tree->likenesses);
	g_free(tree->of_nodes);
	g_free(tree->region_functions);
	g_string_chunk_free(tree->names);
	intern_clear(&tree->function_ids);
	index_map_clear(&tree->children);
	index_map_clear(&tree->samples);
	g_free(tree);
}
