/* One location's call tree, as it grows. */
#pragma once

#include "analyze/index_map.h"
#include "analyze/model.h"

#define CODE_ID_BITS 22
#define MOST_CODE_IDS ((1U << CODE_ID_BITS) - 2)

struct call_tree {
	const struct trace *trace;
	struct column *column;
	struct node *nodes;
	uint32_t count;
	uint64_t lost;
	struct index_map children, contexts, gaps;
};

void call_tree_init(struct call_tree *tree, const struct trace *trace, struct column *column, uint32_t likely_count);
void call_tree_clear(struct call_tree *tree);

/* These return the parent, or the root, once the tree is full. They may move the nodes. */
uint32_t call_tree_add(struct call_tree *tree, uint32_t parent, uint32_t region, uint32_t site);
uint32_t call_tree_add_context(struct call_tree *tree, uint32_t context);
uint32_t call_tree_add_gap(struct call_tree *tree, uint32_t before, uint32_t after);

static inline uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t region, uint32_t site)
{
	uint64_t key = ((uint64_t)parent << CODE_ID_BITS | region) << CODE_ID_BITS | (uint32_t)(site + 1);
	int64_t *known = index_map_at(&tree->children, key);
	if (G_UNLIKELY(!*known))
		*known = 1 + call_tree_add(tree, parent, region, site);
	return *known - 1;
}

static inline uint32_t call_tree_context(struct call_tree *tree, uint32_t context)
{
	int64_t known = *index_map_at(&tree->contexts, context);
	return G_LIKELY(known) ? known - 1 : call_tree_add_context(tree, context);
}

/* The node for the time between two calls, of which the first may be the root. */
static inline uint32_t call_tree_gap(struct call_tree *tree, uint32_t before, uint32_t after)
{
	int64_t *known = index_map_at(&tree->gaps, (uint64_t)before << NODE_BITS | after);
	if (G_UNLIKELY(!*known))
		*known = 1 + call_tree_add_gap(tree, before, after);
	return *known - 1;
}
