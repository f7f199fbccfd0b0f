#include "merge/table.h"

#include "common/calls.h"

static bool is_valid(const struct table *table, uint32_t id)
{
	const struct node *node = &table->nodes[id];
	if (node->parent >= id)
		return false;
	enum node_kind above = node->parent ? table->nodes[node->parent].kind : NODE_ROOT;
	bool is_in_stack =
	        above == NODE_ROOT || above == NODE_FRAME || above == NODE_BROKEN || node_kind_is_region(above);
	if (node_kind_is_region(node->kind))
		return node->kind < NODE_KINDS && (is_in_stack || above == NODE_FORK);
	switch (node->kind) {
	case NODE_FRAME:
	case NODE_BROKEN:
		return is_in_stack;
	case NODE_CALL:
		return is_in_stack && node->key < CALL_COUNT;
	case NODE_SIZE:
		return above == NODE_CALL && node->key < 64;
	case NODE_FILE:
		return above == NODE_CALL;
	case NODE_PEER:
		return above == NODE_ROOT && node->key <= INT32_MAX;
	case NODE_FORK:
		return above == NODE_ROOT;
	default:
		return false;
	}
}

static bool is_call(const struct table *table, uint64_t id)
{
	return id && id < table->header.node_count && table->nodes[id].kind == NODE_CALL;
}

bool table_check(struct table *table, size_t bytes)
{
	struct thread_header *header = &table->header;
	if (bytes < sizeof(*table) + sizeof(struct node) || header->magic != LOG_MAGIC)
		return false;
	uint32_t stored = MIN(MIN((bytes - sizeof(*table)) / sizeof(struct node), header->node_count), NODES_MAX);
	uint32_t valid = 1;
	while (valid < stored && is_valid(table, valid))
		valid++;
	header->lost_nodes += header->node_count > valid ? header->node_count - valid : 0;
	header->node_count = valid;
	/* The root also stands in for nodes that did not fit; only the samples that it got that way mean anything. */
	table->nodes[0] = (struct node){.samples = table->nodes[0].samples};
	if (!is_call(table, header->call.node))
		header->call.node = 0;
	header->fold.sites = MIN(header->fold.sites, FOLD_SITES);
	for (uint64_t i = 0; i < header->fold.sites; i++)
		if (!is_call(table, header->fold.site[i].node))
			header->fold.sites = i;
	return true;
}

uint64_t table_last_ticks(const struct table *table)
{
	const struct thread_header *header = &table->header;
	uint64_t last = MAX(MAX(header->begin_ticks, header->alive_ticks), header->tick_ticks);
	return header->call.node ? MAX(last, header->call.enter_ticks) : last;
}

uint64_t table_end_ticks(const struct table *table, uint64_t process_end_ticks)
{
	return table->header.ended ? table_last_ticks(table) : MAX(process_end_ticks, table_last_ticks(table));
}

static void stop_clock(uint64_t *ticks, uint64_t end_ticks)
{
	if ((int64_t)*ticks < 0)
		*ticks = MAX((int64_t)(*ticks + end_ticks), 0);
}

void table_close(struct table *table, uint64_t process_end_ticks)
{
	uint64_t end_ticks = table_end_ticks(table, process_end_ticks);
	uint64_t idle_since = header_is_idle(&table->header) ? MIN(table->header.joined_ticks, end_ticks) : end_ticks;
	if ((int64_t)table->header.paused_ticks >= 0)
		table->header.idle_ticks += end_ticks - idle_since;
	stop_clock(&table->header.paused_ticks, end_ticks);
	for (uint32_t id = 1; id < table->header.node_count; id++)
		if (node_kind_is_region(table->nodes[id].kind))
			stop_clock(&table->nodes[id].ticks, idle_since);
	if (!table->header.call.node)
		return;
	struct node *call = &table->nodes[table->header.call.node];
	call->count++;
	call->ticks += end_ticks - table->header.call.enter_ticks;
}

uint64_t table_mpi_ticks(const struct table *table)
{
	uint64_t ticks = 0;
	for (const struct node *node = table->nodes; node < table->nodes + table->header.node_count; node++)
		ticks += node->kind == NODE_CALL && node->key < MPI_CALL_COUNT ? node->ticks : 0;
	return ticks;
}
