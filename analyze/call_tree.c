#include "analyze/call_tree.h"

/* Returns NULL if the tree is full. The node is filled in where it is, as copying a half-written one would stall. */
static inline struct node *append(struct call_tree *tree, uint32_t parent, enum activity activity)
{
	if (tree->count == MOST_NODES) {
		tree->lost++;
		return NULL;
	}
	struct node *node = column_add(tree->column, sizeof(*node));
	tree->nodes = column_rows(tree->column);
	tree->count++;
	node->parent = parent;
	node->region = node->site = node->previous_site = TRACE_NONE;
	node->activity = activity;
	return node;
}

void call_tree_init(struct call_tree *tree, const struct trace *trace, struct column *column, uint32_t likely_count)
{
	*tree = (struct call_tree){.trace = trace, .column = column};
	index_map_reserve(&tree->children, likely_count);
	append(tree, TRACE_NONE, ACTIVITY_USEFUL);
	append(tree, NODE_ROOT, ACTIVITY_IDLE);
	append(tree, NODE_ROOT, ACTIVITY_UNKNOWN);
}

void call_tree_clear(struct call_tree *tree)
{
	index_map_clear(&tree->children);
	index_map_clear(&tree->contexts);
	index_map_clear(&tree->gaps);
}

static enum activity activity_of(const struct trace_region *region)
{
	switch (region->kind) {
	case REGION_MPI:
		return ACTIVITY_MPI;
	case REGION_IO:
		return ACTIVITY_IO;
	case REGION_DEVICE:
		return ACTIVITY_DEVICE;
	default:
		return region->role == REGION_PLAIN ? ACTIVITY_USEFUL : ACTIVITY_OPENMP;
	}
}

uint32_t call_tree_add(struct call_tree *tree, uint32_t parent, uint32_t region, uint32_t site)
{
	const struct trace_region *defined = &tree->trace->regions[region];
	struct node *node = append(tree, parent, activity_of(defined));
	if (!node)
		return parent;
	node->region = region;
	node->site = site;
	node->role = defined->role;
	return tree->count - 1;
}

/* Without recursion, as a stack may be of any depth. */
uint32_t call_tree_add_context(struct call_tree *tree, uint32_t context)
{
	const struct trace_context *contexts = tree->trace->contexts;
	g_autoptr(GArray) unknown = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	int64_t known = 0;
	for (; context != TRACE_NONE && !(known = *index_map_at(&tree->contexts, context));
	     context = contexts[context].parent)
		g_array_append_val(unknown, context);
	uint32_t node = known ? known - 1 : NODE_ROOT;
	for (guint i = unknown->len; i--;) {
		uint32_t site = context == TRACE_NONE ? TRACE_NONE : contexts[context].site;
		context = g_array_index(unknown, uint32_t, i);
		node = call_tree_child(tree, node, contexts[context].region, site);
		*index_map_at(&tree->contexts, context) = 1 + node;
	}
	return node;
}

/* It goes below the innermost frame that both calls have, and is named by the lines in that frame. */
uint32_t call_tree_add_gap(struct call_tree *tree, uint32_t before, uint32_t after)
{
	const struct node *nodes = tree->nodes;
	while (before != NODE_ROOT && after != NODE_ROOT && nodes[before].parent != nodes[after].parent)
		if (nodes[before].parent > nodes[after].parent)
			before = nodes[before].parent;
		else
			after = nodes[after].parent;
	uint32_t parent = before == NODE_ROOT ? NODE_ROOT : nodes[before].parent;
	uint32_t previous_site = nodes[before].site, site = nodes[after].site;
	struct node *gap =
	        site == TRACE_NONE && previous_site == TRACE_NONE ? NULL : append(tree, parent, ACTIVITY_USEFUL);
	if (!gap)
		return parent;
	gap->previous_site = previous_site;
	gap->site = site;
	return tree->count - 1;
}
