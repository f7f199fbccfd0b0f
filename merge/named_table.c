#include "merge/named_table.h"

size_t named_repeats(const struct named_table *named, uint32_t frame)
{
	const struct node *nodes = named->table->nodes;
	const struct place *place = named->places[frame];
	uint32_t region = nodes[frame].parent;
	while (nodes[region].kind == NODE_NAMED)
		region = nodes[region].parent;
	if (nodes[frame].kind != NODE_FRAME || !node_kind_is_region(nodes[region].kind))
		return 0;
	bool is_function = nodes[region].kind == NODE_FUNCTION;
	const struct place *outer = named->places[is_function ? region : nodes[region].parent];
	for (size_t count = place->count; outer && count; count--)
		for (size_t i = 0; i < outer->count; i++)
			if (place->chain[count - 1].function->mangled == outer->chain[i].function->mangled)
				return count;
	return 0;
}
