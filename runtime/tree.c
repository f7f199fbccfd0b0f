#include "runtime/tree.h"

#include "common/log_sums.h"
#include "runtime/describe.h"
#include "runtime/sparse.h"
#include "runtime/stage.h"

#include <errno.h>

/* Each thread has some nodes of its own; beyond them all draw on one pool, which bounds the process's memory. */
#define OWN_NODES 2048U
#define POOL_NODES 32768
#define SAMPLING_POOL_NODES 180224
/* Kept from frames, so that calls and messages are still counted exactly when the stacks no longer fit. */
#define SPARE_NODES 256U
#define FIRST_SLOT_BITS 10

static atomic_int pool_nodes_taken;

static uint32_t *find_slot(const struct thread *thread, uint32_t parent, enum node_kind kind, uint64_t key)
{
	uint32_t mask = (1U << thread->slot_bits) - 1;
	uint32_t slot = tree_slot(thread, parent, kind, key);
	while (thread->slots[slot] && !node_is(&thread->nodes[thread->slots[slot]], parent, kind, key))
		slot = (slot + 1) & mask;
	return &thread->slots[slot];
}

static bool resize_slots(struct thread *thread, uint32_t bits)
{
	uint32_t *slots = sparse_map(sizeof(*slots) << bits);
	if (!slots)
		return false;
	sparse_unmap(thread->slots, sizeof(*slots) << thread->slot_bits);
	thread->slots = slots;
	thread->slot_bits = bits;
	for (uint32_t id = 1; id < thread->header->node_count; id++) {
		const struct node *node = &thread->nodes[id];
		*find_slot(thread, node->parent, node->kind, node->key) = id;
	}
	return true;
}

static uint32_t add_node(const struct thread *thread, struct node node)
{
	uint32_t id = thread->header->node_count;
	node.sum = node_sum(thread->header, &node, id);
	*(struct node *)&thread->nodes[id] = node;
	tally_header(thread)->tally += wide_sum(&node, 0, sizeof(node));
	keep_order();
	HEADER_SET(thread, node_count, id + 1);
	return id;
}

int tree_init(struct thread *thread)
{
	add_node(thread, (struct node){0});
	thread->node_capacity = TREE_CHUNK_NODES;
	return resize_slots(thread, FIRST_SLOT_BITS) ? 0 : -ENOMEM;
}

static bool take_from_pool(void)
{
	int pool_nodes = process.samples ? SAMPLING_POOL_NODES : POOL_NODES;
	return pool_nodes_taken < pool_nodes && atomic_fetch_add(&pool_nodes_taken, TREE_CHUNK_NODES) < pool_nodes;
}

static bool grow(struct thread *thread)
{
	uint32_t capacity = thread->node_capacity + TREE_CHUNK_NODES;
	if (capacity > NODES_MAX || (capacity > OWN_NODES && !take_from_pool()) ||
	    stage_reserve(thread->index, thread_nodes_offset() + capacity * sizeof(struct node)) ||
	    (2 * capacity > 1U << thread->slot_bits && !resize_slots(thread, thread->slot_bits + 1)))
		return false;
	thread->node_capacity = capacity;
	return true;
}

static bool has_room(struct thread *thread, uint32_t parent, enum node_kind kind)
{
	uint32_t left = thread->node_capacity - thread->header->node_count;
	if (left > SPARE_NODES)
		return true;
	int saved_errno = errno;
	bool grown = !thread->header->lost_nodes && grow(thread);
	errno = saved_errno;
	bool is_last_resort = (kind == NODE_CALL || kind == NODE_BROKEN) && parent == thread->context;
	return grown || (left > SPARE_NODES / 2 && !node_kind_has_address(kind)) || (left && is_last_resort);
}

uint32_t tree_find(const struct thread *thread, uint32_t parent, enum node_kind kind, uint64_t key)
{
	return *find_slot(thread, parent, kind, key);
}

uint32_t tree_find_or_add(struct thread *thread, uint32_t parent, enum node_kind kind, uint64_t key)
{
	uint32_t id = tree_find(thread, parent, kind, key);
	if (id)
		return id;
	if (!has_room(thread, parent, kind)) {
		tally_add(thread, &thread->header->lost_nodes, 1);
		tally_add(thread, &thread->header->lost_counts, kind == NODE_PEER || kind == NODE_SIZE);
		return 0;
	}
	id = add_node(thread,
	              (struct node){.key = key, .parent = parent, .kind = kind, .function_distance = NO_FUNCTION});
	*find_slot(thread, parent, kind, key) = id;
	return id;
}

uint32_t tree_add_code(struct thread *thread, uint32_t parent, enum node_kind kind, const struct frame *frame)
{
	const struct module *module = frame->module;
	uint32_t first_new = thread->header->node_count;
	uint64_t key = module ? frame_key(module->index, frame->pc - module->bias) : frame_key(NO_MODULE, 0);
	uint32_t id = tree_child(thread, parent, kind, key);
	if (id >= first_new && module) {
		describe_module_in_use(module);
		if (frame->function)
			TALLY_SET(thread, &thread->nodes[id], function_distance, frame->pc - frame->function);
	}
	return id;
}

uint32_t tree_add_stack(struct thread *thread, const struct frame *frames, uint32_t count, bool complete)
{
	static const struct module *runtime;
	if (!runtime)
		runtime = module_find((uintptr_t)tree_add_stack);
	uint32_t broken = complete ? 0 : tree_child(thread, thread->context, NODE_BROKEN, 0);
	uint32_t node = broken ? broken : thread->context;
	while (count--) {
		const struct module *module = frames[count].module;
		/* OpenMP's runtime reaches a region's code by other frames on a primary than on a worker. */
		if (module == runtime ||
		    (module && module == process.openmp_runtime && node && node == thread->context))
			continue;
		uint32_t child = tree_add_code(thread, node, NODE_FRAME, &frames[count]);
		if (!child)
			break;
		node = child;
	}
	return node;
}
