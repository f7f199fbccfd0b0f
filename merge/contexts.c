#include "merge/contexts.h"

static bool is_in_function(const struct node *node)
{
	return (node->kind == NODE_FRAME || node->kind == NODE_FUNCTION) && node->function_distance != NO_FUNCTION;
}

static bool in_same_function(const struct node *a, const struct node *b)
{
	return is_in_function(a) && is_in_function(b) && a->key - a->function_distance == b->key - b->function_distance;
}

uint32_t contexts_parent(const struct table *table, uint32_t node)
{
	const struct node *parent = &table->nodes[table->nodes[node].parent];
	if (parent->kind == NODE_FUNCTION && table->nodes[node].kind == NODE_FRAME &&
	    in_same_function(parent, &table->nodes[node]))
		return parent->parent;
	return parent->kind == NODE_FORK ? 0 : table->nodes[node].parent;
}

struct contexts *contexts_new(const struct table *table)
{
	struct contexts *contexts = g_malloc0(sizeof(*contexts) + table->header.node_count * sizeof(struct context));
	contexts->table = table;
	for (uint32_t id = 1; id < table->header.node_count; id++) {
		contexts->of[id].parent = contexts_parent(table, id);
		contexts->of[id].depth = contexts->of[contexts->of[id].parent].depth + 1;
	}
	return contexts;
}

uint32_t contexts_distance(const struct contexts *contexts, uint32_t from, uint32_t to)
{
	const struct node *nodes = contexts->table->nodes;
	uint32_t entered = 0;
	uint32_t left_last = 0, entered_first = 0;
	while (from != to) {
		if (contexts->of[from].depth > contexts->of[to].depth) {
			left_last = from;
			from = contexts->of[from].parent;
		} else {
			entered_first = to;
			to = contexts->of[to].parent;
			entered++;
		}
	}
	bool is_new_call = entered == 1 && nodes[entered_first].kind == NODE_FUNCTION;
	/* Two places in one function are two nodes, but that function only made progress. */
	return entered + (is_new_call || !in_same_function(&nodes[left_last], &nodes[entered_first]));
}
