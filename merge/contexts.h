/* OTF2's unwind distance: how many contexts were entered since the event before, plus one. */
#pragma once

#include "merge/table.h"

struct contexts {
	const struct table *table;
	uint32_t current;
	struct context {
		uint32_t depth;
		uint32_t came_from; /* programs loop, so the last answer is often the next */
		uint32_t distance;
	} of[];
};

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

static inline uint32_t contexts_enter_and_leave(struct contexts *contexts, uint32_t call)
{
	uint32_t distance = contexts_move(contexts, call);
	contexts->current = contexts->table->nodes[call].parent;
	return distance;
}
