/* The call tree of the whole run, which joins those of the locations. Every task builds the same one. */
#pragma once

#include "analyze/index_map.h"
#include "analyze/model.h"
#include "common/intern.h"

struct function {
	const char *name, *file;
	uint32_t line;
	enum region_kind kind;
};

struct path {
	uint32_t parent, function, site; /* path 0 is the root */
	bool is_used;                    /* by a row of the result */
};

struct path_tree {
	const struct trace *trace;
	GArray *functions, *paths;
	uint32_t *of_nodes; /* by the nodes of all locations */
	/* Nodes that count as the same work share a number, whoever forked their team. */
	uint32_t *likenesses;    /* without teams, the same array as the paths */
	uint32_t likeness_count; /* above the numbers in both arrays */
	uint32_t *region_functions;
	GStringChunk *names;
	struct intern function_ids;
	struct index_map children, samples;
};

struct path_tree *paths_unify(const struct analysis *analysis);
void paths_free(struct path_tree *tree);

/* The path of a sample that fell into the time of the path `holder`. It may be new. */
uint32_t paths_of_sample(struct path_tree *tree, uint32_t holder, uint32_t context);

static inline const struct path *path_at(const struct path_tree *tree, uint32_t index)
{
	return &g_array_index(tree->paths, struct path, index);
}

static inline const struct function *function_at(const struct path_tree *tree, uint32_t index)
{
	return &g_array_index(tree->functions, struct function, index);
}

static inline uint32_t paths_use(struct path_tree *tree, uint32_t index)
{
	/* Writing it again would take it from the other workers' caches. */
	if (!path_at(tree, index)->is_used)
		g_array_index(tree->paths, struct path, index).is_used = true;
	return index;
}
