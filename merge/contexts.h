/* OTF2's unwind distance: how many contexts were entered since the event before, plus one. */
#pragma once

#include "merge/table.h"

struct contexts {
	const struct table *table;
	uint32_t current;
	struct context {
		uint32_t parent;
		uint32_t depth;
		uint32_t came_from; /* programs loop, so the last answer is often the next */
		uint32_t distance;
	} of[];
};

/* A node's parent among the contexts. An instrumented function's frame is that function, not one inside it. */
uint32_t contexts_parent(const struct table *table, uint32_t node);

/* For the caller to g_free(). */
struct contexts *contexts_new(const struct table *table);

uint32_t contexts_distance(const struct contexts *contexts, uint32_t from, uint32_t to);

static inline uint32_t contexts_move(struct contexts *contexts, uint32_t node)
{
	struct context *context = &contexts->of[node];
	if (!context->distance || context->came_from != contexts->current) {
		context->came_from = contexts->current;
		context->distance = contexts_distance(contexts, contexts->current, node);
	}
	contexts->current = node;
	return context->distance;
}

static inline void contexts_leave(struct contexts *contexts, uint32_t node)
{
	contexts->current = contexts->of[node].parent;
}
