#include "merge/contexts.h"

struct contexts *contexts_new(const struct table *table)
{
	struct contexts *contexts = g_malloc0(sizeof(*contexts) + table->header.node_count * sizeof(struct context));
	contexts->table = table;
	for (uint32_t id = 1; id < table->header.node_count; id++)
		contexts->of[id].depth = contexts->of[table->nodes[id].parent].depth + 1;
	return contexts;
}

static bool in_same_function(const struct node *a, const struct node *b)
{
	return a->kind == NODE_FRAME && b->kind == NODE_FRAME && a->function_distance != NO_FUNCTION &&
	       a->key - a->function_distance == b->key - b->function_distance;
}

uint32_t contexts_distance(const struct contexts *contexts, uint32_t from, uint32_t to)
{
	const struct node *nodes = contexts->table->nodes;
	uint32_t entered = 0;
	uint32_t left_last = 0, entered_first = 0;
	while (from != to) {
		if (contexts->of[from].depth > contexts->of[to].depth) {
			left_last = from;
			from = nodes[from].parent;
		} else {
			entered_first = to;
			to = nodes[to].parent;
			entered++;
		}
	}
	/* Two places in one function are two nodes, but that function only made progress. */
	return entered + !in_same_function(&nodes[left_last], &nodes[entered_first]);
}
