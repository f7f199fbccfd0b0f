#include "view/index_writer.h"

#include <math.h>

static void reset_node(struct open_node *node)
{
	node->count = 0;
	node->sums = (struct node_sums){.least_depth = DEEPEST_SUMMARY, .min = INFINITY, .max = -INFINITY};
}

void writer_start(struct series_writer *writer, struct store_worker *store, uint64_t kind)
{
	writer->store = store;
	writer->stored = (struct stored_series){.kind = kind};
	writer->last = (struct mark){0};
	writer->path_bits = 0;
	for (int level = 0; level < MOST_LEVELS; level++)
		reset_node(&writer->levels[level]);
}

static void add_summary(struct open_node *parent, enum summary_kind kind, const struct node_sums *sums, int64_t length)
{
	uint8_t *at = parent->summaries + (size_t)parent->count * summary_bytes(kind);
	double scale = 1 / (double)MAX(length, 1);
	if (kind == SUMMARY_STACK)
		fixed_put(at, (uint64_t)sums->functions << 8 | sums->least_depth, STACK_SUMMARY_BYTES);
	if (kind == SUMMARY_VALUES)
		memcpy(at, &(struct value_summary){sums->min, (float)(sums->integral * scale), sums->max},
		       sizeof(struct value_summary));
	for (int group = 0; group < GROUP_COUNT; group++) {
		uint64_t ns = sums->group_ns[group];
		parent->shares[group][parent->count] =
		        ns ? CLAMP((double)ns * scale * FULL_SHARE + 0.5, 1, FULL_SHARE) : 0;
	}
}

static uint8_t *pack_shares(uint8_t *at, const struct open_node *node)
{
	uint8_t *groups = at++;
	*groups = 0;
	for (int group = 0; group < GROUP_COUNT; group++) {
		if (!node->sums.group_ns[group])
			continue;
		*groups |= 1 << group;
		at = mempcpy(at, node->shares[group], node->count);
	}
	return at;
}

/* See struct family. */
static uint8_t *pack_family(uint8_t *at, enum summary_kind kind, const struct open_node *node)
{
	unsigned last = node->count - 1, first_size = 0;
	unsigned begin_bytes = bytes_for(node->begins[last] - node->begins[0]);
	unsigned offset_bytes = bytes_for(node->offsets[last] - node->offsets[0]);
	while (first_offset_bytes(first_size) < bytes_for(node->offsets[0]))
		first_size++;
	*at++ = first_size << 6 | (offset_bytes - 1) << 3 | (begin_bytes - 1);
	at = fixed_put(at, node->offsets[0], first_offset_bytes(first_size));
	for (unsigned child = 1; child <= last; child++)
		at = fixed_put(at, node->begins[child] - node->begins[0], begin_bytes);
	for (unsigned child = 1; child <= last; child++)
		at = fixed_put(at, node->offsets[child] - node->offsets[0], offset_bytes);
	at = mempcpy(at, node->summaries, (size_t)node->count * summary_bytes(kind));
	return summary_has_shares(kind) ? pack_shares(at, node) : at;
}

static void add_sums(struct node_sums *to, const struct node_sums *from)
{
	for (int group = 0; group < GROUP_COUNT; group++)
		to->group_ns[group] += from->group_ns[group];
	to->least_depth = MIN(to->least_depth, from->least_depth);
	to->functions |= from->functions;
	to->min = MIN(to->min, from->min);
	to->max = MAX(to->max, from->max);
	to->integral += from->integral;
}

static uint64_t store_node(struct series_writer *writer, unsigned level)
{
	const struct open_node *node = &writer->levels[level];
	if (!level && writer->stored.kind == SERIES_STEPS)
		return store_put(writer->store, lane_of(SERIES_STEPS, 0), writer->bytes, writer->size);
	uint8_t bytes[INDEX_PADDING], *end = level ? pack_family(bytes, series_summary_kind(writer->stored.kind), node)
	                                           : marks_pack(bytes, writer->marks, node->count);
	return store_put(writer->store, lane_of(writer->stored.kind, level), bytes, end - bytes);
}

/* A full parent stays open until it gets another child, so that the top is never a node with one full child. */
static void close_node(struct series_writer *writer, unsigned level, int64_t end)
{
	struct open_node *node = &writer->levels[level], *parent = node + 1;
	if (parent->count == NODE_CHILDREN)
		close_node(writer, level + 1, node->begins[0]);
	parent->begins[parent->count] = node->begins[0];
	parent->offsets[parent->count] = store_node(writer, level);
	add_summary(parent, series_summary_kind(writer->stored.kind), &node->sums, end - node->begins[0]);
	parent->count++;
	add_sums(&parent->sums, &node->sums);
	reset_node(node);
}

/* Returns the time since the record before it in its leaf. */
static uint64_t open_record(struct series_writer *writer, int64_t time)
{
	struct open_node *leaf = writer->levels;
	if (leaf->count == LEAF_RECORDS)
		close_node(writer, 0, time);
	if (!leaf->count++) {
		writer->last = (struct mark){.time = time};
		leaf->begins[0] = time;
	}
	if (!writer->stored.count++)
		writer->stored.begin = time;
	uint64_t since = time - writer->last.time;
	writer->last.time = writer->stored.end = time;
	return since;
}

static enum step_code code_of(const struct step *step, bool may_return, unsigned path_bytes)
{
	if (!step->calls && may_return)
		return STEP_RETURN;
	if (step->calls > 1 || bytes_for(step->path) > path_bytes)
		return STEP_OTHER;
	return step->calls ? STEP_CALL : STEP_MOVE;
}

static void put_step(struct series_writer *writer, const struct step *step, uint64_t since, uint32_t parent)
{
	unsigned place = writer->levels[0].count - 1, path_bytes = 1 + writer->bytes[STEPS_HEADER_BYTES - 1];
	unsigned time_size = MIN(bytes_for(since) - 1, LONG_TIME);
	enum step_code code = code_of(step, place && step->path == parent, path_bytes);
	writer->bytes[place / 2] |= (time_size << STEP_CODE_BITS | code) << 4 * (place % 2);
	uint8_t *at = fixed_put(writer->bytes + writer->size, since, step_time_bytes(time_size));
	if (code == STEP_OTHER)
		at = varint_put(varint_put(at, step->path), step->calls);
	else if (code != STEP_RETURN)
		at = fixed_put(at, step->path, path_bytes);
	writer->size = at - writer->bytes;
}

void writer_add_step(struct series_writer *writer, const struct step *step, const struct stored_path *from,
                     unsigned kept_depth)
{
	struct open_node *leaf = writer->levels;
	if (from->depth) {
		leaf->sums.group_ns[from->group] += step->time - writer->last.time;
		leaf->sums.functions |= function_bit(from->function);
	}
	/* The depth counts in the leaves on both sides of a step, as searches come from either. */
	leaf->sums.least_depth = MIN(leaf->sums.least_depth, kept_depth);
	uint64_t since = open_record(writer, step->time);
	leaf->sums.least_depth = MIN(leaf->sums.least_depth, kept_depth);
	writer->path_bits |= step->path;
	if (leaf->count == 1) {
		*fixed_put(writer->bytes, 0, STEPS_HEADER_BYTES - 1) = bytes_for(writer->path_bits) - 1;
		writer->size = STEPS_HEADER_BYTES;
	}
	put_step(writer, step, since, from->parent);
}

void writer_add_mark(struct series_writer *writer, struct mark *mark)
{
	mark->time = MAX(index_time(mark->time), writer->stored.end);
	open_record(writer, mark->time);
	writer->last = writer->marks[writer->levels[0].count - 1] = *mark;
}

void writer_add_interval(struct series_writer *writer, struct mark *mark)
{
	int64_t end = index_time(mark_end(mark));
	mark->time = MAX(mark->time, writer->stored.end);
	if (end <= mark->time)
		return;
	mark->fields[MARK_LENGTH] = end - mark->time;
	writer_add_mark(writer, mark);
	writer->levels[0].sums.group_ns[0] += end - mark->time;
	writer->stored.end = end;
}

void writer_add_value(struct series_writer *writer, int64_t from, int64_t to, float value)
{
	struct mark mark = {.time = from, .fields[COUNTER_BITS] = (union counter_value){.number = value}.bits};
	if (!writer->stored.count || mark.fields[COUNTER_BITS] != writer->last.fields[COUNTER_BITS])
		writer_add_mark(writer, &mark);
	struct node_sums *sums = &writer->levels[0].sums;
	sums->min = MIN(sums->min, value);
	sums->max = MAX(sums->max, value);
	sums->integral += (double)value * (double)(to - from);
	writer->stored.end = index_time(to);
}

void writer_finish(struct series_writer *writer)
{
	if (!writer->stored.count)
		return;
	unsigned level = 0;
	do
		close_node(writer, level++, writer->stored.end);
	while (writer->levels[level + 1].count);
	writer->stored.top = store_node(writer, level);
	store_add_series(writer->store, &writer->stored);
}
