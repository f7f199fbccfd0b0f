#include "merge/times.h"

struct budget {
	uint32_t owner;   /* the nearest measured node above */
	double own_s;     /* of a measured node: less the measured ones below */
	double sampled_s; /* of a measured node: by the frames that it owns */
};

static bool is_measured(const struct node *node)
{
	return node->kind == NODE_ROOT || node->kind == NODE_CALL || node_kind_is_region(node->kind);
}

static bool is_sampled(const struct node *node)
{
	return node->kind == NODE_FRAME || node->kind == NODE_BROKEN;
}

static void fill_budgets(const struct table *table, double s_per_tick, struct budget *budgets)
{
	for (uint32_t id = 1; id < table->header.node_count; id++) {
		const struct node *node = &table->nodes[id];
		uint32_t owner = is_measured(&table->nodes[node->parent]) ? node->parent : budgets[node->parent].owner;
		budgets[id].owner = owner;
		if (is_measured(node)) {
			budgets[id].own_s = (double)node->ticks * s_per_tick;
			budgets[owner].own_s -= budgets[id].own_s;
		} else if (is_sampled(node)) {
			budgets[owner].sampled_s += (double)node->sampled_ns / 1e9;
		}
	}
}

struct times *times_divide(const struct table *table, const struct facts *facts)
{
	const struct thread_header *header = &table->header;
	double s_per_tick = 1 / facts_ticks_per_s(facts);
	struct times *times = g_malloc0(sizeof(*times) + header->node_count * sizeof(double));
	g_autofree struct budget *budgets = g_new0(struct budget, header->node_count);
	times->paused_s = (double)header->paused_ticks * s_per_tick;
	budgets->own_s = (double)(table_end_ticks(table, facts->end_ticks) - header->begin_ticks) * s_per_tick -
	                 (double)header->vacant_ticks * s_per_tick - times->paused_s;
	fill_budgets(table, s_per_tick, budgets);
	times->idle_s = CLAMP(budgets->own_s, 0, (double)header->idle_ticks * s_per_tick);
	budgets->own_s -= times->idle_s;
	times->unsampled_s = CLAMP(budgets->own_s, 0, (double)header->unsampled_ticks * s_per_tick);
	budgets->own_s -= times->unsampled_s;
	for (uint32_t id = 0; id < header->node_count; id++) {
		const struct node *node = &table->nodes[id];
		const struct budget *owner = &budgets[budgets[id].owner];
		if (is_measured(node))
			times->own_s[id] = MAX(budgets[id].own_s - budgets[id].sampled_s, 0);
		/* Samples only estimate, so they give way to what was measured. */
		else if (is_sampled(node) && node->sampled_ns)
			times->own_s[id] =
			        (double)node->sampled_ns / 1e9 * CLAMP(owner->own_s / owner->sampled_s, 0, 1);
	}
	times->uncovered_s = times->own_s[0];
	times->own_s[0] = 0;
	return times;
}
