#include "view/index_totals.h"

static void take_leaf(struct replay *replay, const struct series_node *leaf)
{
	replay->leaf_first = leaf->first;
	replay->count = series_steps(replay->series, leaf, replay->steps);
	replay->next = 0;
}

static bool take_next_leaf(struct replay *replay)
{
	uint64_t record = replay->leaf_first + replay->count;
	if (record >= replay->series->stored->count)
		return false;
	struct series_node leaf = series_leaf_near(replay->series, &replay->twig, record);
	take_leaf(replay, &leaf);
	return true;
}

void replay_start(struct replay *replay, struct series_cursor *cursor, int64_t time)
{
	cursor_seek(cursor, time);
	replay->series = &cursor->series;
	replay->twig.level = 0;
	take_leaf(replay, &cursor->leaf);
	for (unsigned i = 0; i < replay->count; i++)
		replay->next += replay->steps[i].time < time;
	replay->last = (struct step){.time = time, .path = replay->next ? replay->steps[replay->next - 1].path : 0};
}

int64_t replay_next_time(const struct replay *replay)
{
	bool has_ended = replay->leaf_first + replay->next >= replay->series->stored->count;
	return has_ended ? INT64_MAX : replay->steps[replay->next].time;
}

void replay_until(struct replay *replay, int64_t time, struct totals *by_function, uint64_t sign)
{
	const struct stored_path *paths = replay->series->paths;
	struct step last = replay->last;
	totals_take_step(by_function, paths, &(struct step){0}, &last, sign);
	while (replay->steps[replay->next].time < time) {
		if (replay->next < replay->count) {
			totals_take_step(by_function, paths, &last, &replay->steps[replay->next], sign);
			last = replay->steps[replay->next++];
		} else if (!take_next_leaf(replay)) {
			break;
		}
	}
	totals_take_step(by_function, paths, &last, &(struct step){.time = time}, sign);
	replay->last = (struct step){.time = time, .path = last.path};
}

/* Puts the ends in order, and cuts them to the series. Returns whether anything lies between them. */
static bool arrange(const struct series *series, int64_t *from, int64_t *to, uint64_t *sign)
{
	int64_t earlier = MIN(*from, *to), later = MAX(*from, *to);
	*sign = *from <= *to ? 1 : -1;
	*from = MAX(earlier, series->stored->begin);
	*to = MIN(later, series->stored->end + 1);
	return *from < *to;
}

void totals_by_replay(struct series_cursor *cursor, int64_t from, int64_t to, struct totals *by_function)
{
	struct replay replay;
	uint64_t sign;
	if (!arrange(&cursor->series, &from, &to, &sign))
		return;
	replay_start(&replay, cursor, from);
	replay_until(&replay, to, by_function, sign);
}

void totals_of_checkpoint(const struct series *series, const struct stored_checkpoint *checkpoint,
                          const struct function_totals *sums, uint64_t sign)
{
	struct totals_table table = checkpoint_totals(series, checkpoint);
	const uint32_t *keys = series_keys(series);
	for (uint32_t place = 0; place < table.count; place++)
		for (int total = 0; total < TOTAL_ENTRIES && keys[place] < sums->count; total++)
			sums->by_function[keys[place]].values[total] += sign * totals_get(&table, place, total);
	if (checkpoint->path)
		totals_take_step(sums->by_function, series->paths,
		                 &(struct step){checkpoint->time, 0, checkpoint->path},
		                 &(struct step){.time = checkpoint->time}, sign);
}

void totals_of_steps(const struct series *series, int64_t from, int64_t to, const struct function_totals *sums)
{
	const struct stored_series *stored = series->stored;
	struct stored_checkpoint ends[2];
	struct series_cursor cursor = {.series = *series};
	struct replay replay;
	from = MAX(from, stored->begin);
	to = MIN(to, stored->end + 1);
	if (from >= to)
		return;
	/* Finding checkpoints would take longer than a range that seems to lie in one leaf. */
	if ((double)(to - from) * (double)stored->count < LEAF_RECORDS * (double)(stored->end - stored->begin)) {
		replay_start(&replay, &cursor, from);
		if (replay.steps[replay.count].time >= to)
			return replay_until(&replay, to, sums->by_function, 1);
	}
	if (!checkpoints_shorten(series, from, to, ends))
		return totals_by_replay(&cursor, from, to, sums->by_function);
	totals_by_replay(&cursor, from, ends[0].time, sums->by_function);
	totals_of_checkpoint(series, &ends[0], sums, -1);
	totals_of_checkpoint(series, &ends[1], sums, 1);
	totals_by_replay(&cursor, ends[1].time, to, sums->by_function);
}

static void consume_checkpoint(const struct series *series, const struct stored_checkpoint *checkpoint, uint64_t sign,
                               totals_consumer consume, void *context)
{
	struct totals_table table = checkpoint_totals(series, checkpoint);
	for (uint32_t place = 0; place < table.count; place++) {
		struct totals totals;
		for (int total = 0; total < TOTAL_COUNT; total++)
			totals.values[total] = sign * totals_get(&table, place, total);
		consume(series_keys(series)[place], &totals, context);
	}
}

static void replay_sends(const struct series *series, int64_t from, int64_t to, totals_consumer consume, void *context)
{
	struct mark_leaf leaf;
	struct series_walk walk;
	uint64_t sign;
	if (!arrange(series, &from, &to, &sign))
		return;
	series_walk_start(&walk, series, from, to, LEAVES_ONLY);
	for (const struct series_node *node; (node = series_walk_next(&walk));) {
		marks_open(&leaf, series, node);
		for (unsigned i = 0; i < leaf.count && marks_time(&leaf, i) < to; i++) {
			if (marks_time(&leaf, i) < from)
				continue;
			struct mark mark = marks_get(&leaf, i);
			uint64_t bytes = mark.fields[MESSAGE_BYTES];
			struct totals totals = {{sign, sign * bytes, sign * mark.fields[MARK_LENGTH]}};
			consume(message_key(mark.fields[MESSAGE_PEER], bytes), &totals, context);
		}
	}
}

void totals_of_sends(const struct series *series, int64_t from, int64_t to, totals_consumer consume, void *context)
{
	struct stored_checkpoint ends[2];
	if (!checkpoints_shorten(series, from, to, ends))
		return replay_sends(series, from, to, consume, context);
	replay_sends(series, from, ends[0].time, consume, context);
	consume_checkpoint(series, &ends[0], -1, consume, context);
	consume_checkpoint(series, &ends[1], 1, consume, context);
	replay_sends(series, ends[1].time, to, consume, context);
}
