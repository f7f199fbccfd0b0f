#include "view/query_marks.h"

#include "common/hash.h"
#include "view/index_totals.h"

#define RECEIVES_AHEAD 8
/* To find an arrow among messages to hidden ranks, at most so many are looked at. */
#define MOST_TRIES 16
#define THINNEST_CHOICE 8

/* One location's marks of a kind in the range. */
struct source {
	struct series series;
	uint32_t location;
	uint64_t first, count;
	uint64_t weight; /* those of them that will not be left out, as far as that is known */
};

struct choice {
	struct query *query;
	const bool *is_drawn;
	GArray *sources;
	uint32_t room;
	/* Returns false if it leaves the mark out. */
	bool (*put)(const struct choice *choice, const struct source *source, const struct mark *mark);
};

static void add_collective_under_way(struct source *source, struct series_cursor *cursor, int64_t from)
{
	struct mark before = source->first ? marks_read(cursor, source->first - 1) : (struct mark){.time = from};
	if (mark_end(&before) > from) {
		source->first--;
		source->count++;
	}
}

/* Zooming into the middle of an arrow must not lose it. */
static void add_receives_under_way(struct source *source, struct series_cursor *cursor, int64_t from)
{
	uint64_t next = source->first + source->count, end = MIN(next + RECEIVES_AHEAD, source->series.stored->count);
	for (; next < end; next++) {
		struct mark mark = marks_read(cursor, next);
		if (mark.time - mark_length(&mark) < from)
			source->count = next + 1 - source->first;
	}
}

struct shown_sends {
	const struct query *query;
	uint64_t count;
};

static void count_if_shown(uint64_t key, const struct totals *totals, void *context)
{
	struct shown_sends *shown = context;
	shown->count += query_shows(shown->query, key / SIZE_BUCKETS) ? totals->values[TOTAL_MESSAGES] : 0;
}

/* Takes those to hidden ranks out of the sources' weights, and returns how many remain. */
static uint64_t weigh_sends(const struct choice *choice)
{
	uint64_t total = 0;
	for (guint i = 0; i < choice->sources->len; i++) {
		struct source *source = &g_array_index(choice->sources, struct source, i);
		struct shown_sends shown = {.query = choice->query};
		totals_of_sends(&source->series, choice->query->from, choice->query->to, count_if_shown, &shown);
		source->weight = shown.count ? CLAMP(shown.count, source->count / MOST_TRIES, source->count) : 0;
		total += shown.count;
	}
	return total;
}

/* Takes up to BAND_LOCATIONS. Returns how many of their marks begin in the range. */
static uint64_t add_some_sources(struct choice *choice, struct series_cursor *cursors, struct source *sources,
                                 unsigned count)
{
	const struct query *query = choice->query;
	uint64_t total = 0;
	series_seek_together(cursors, count, query->from);
	for (unsigned i = 0; i < count; i++) {
		sources[i].first = marks_before(&cursors[i], query->from);
		if (cursors[i].series.stored->kind == SERIES_COLLECTIVES)
			add_collective_under_way(&sources[i], &cursors[i], query->from);
	}
	series_seek_together(cursors, count, query->to);
	for (unsigned i = 0; i < count; i++) {
		struct source *source = &sources[i];
		uint64_t begun = source->first + source->count, end = marks_before(&cursors[i], query->to);
		source->count += MAX(begun, end) - begun;
		total += MAX(begun, end) - begun;
		if (cursors[i].series.stored->kind == SERIES_RECEIVES)
			add_receives_under_way(source, &cursors[i], query->from);
		source->weight = source->count;
		if (source->count)
			g_array_append_val(choice->sources, *source);
	}
	return total;
}

/* Returns how many begin in the range. */
static uint64_t add_sources(struct choice *choice, const struct index_file *file, enum series_kind kind)
{
	struct series_cursor cursors[BAND_LOCATIONS];
	struct source sources[BAND_LOCATIONS];
	uint64_t total = 0;
	for (uint32_t location = 0, end = choice->query->trace->location_count; location < end;) {
		unsigned count = 0;
		for (; location < end && count < BAND_LOCATIONS; location++)
			if (choice->is_drawn[location] && cursor_open(&cursors[count], file, location, kind)) {
				sources[count] = (struct source){cursors[count].series, .location = location};
				count++;
			}
		total += add_some_sources(choice, cursors, sources, count);
	}
	return total;
}

/* The most for a source, such that quiet ones keep all of theirs and the others share the rest. */
static double fair_quota(const GArray *sources, uint32_t room)
{
	double quota = (double)room / MAX(sources->len, 1);
	for (guint busy = sources->len, before = 0; busy && busy != before;) {
		uint64_t taken = 0;
		before = busy;
		busy = 0;
		for (guint i = 0; i < sources->len; i++) {
			uint64_t weight = g_array_index(sources, struct source, i).weight;
			bool is_quiet = (double)weight <= quota;
			taken += is_quiet ? weight : 0;
			busy += !is_quiet;
		}
		quota = busy ? MAX(quota, ((double)room - (double)taken) / busy) : room;
	}
	return quota;
}

static void put_records(struct choice *choice, const struct source *source, const uint64_t *records, unsigned count,
                        uint64_t stride)
{
	struct series_cursor cursor = {.series = source->series};
	struct series_node leaves[LEAVES_AT_ONCE];
	bool are_apart = stride >= LEAF_RECORDS && count > 1;
	if (are_apart)
		series_leaves_of(&source->series, records, count, leaves);
	for (unsigned i = 0; i < count && choice->room; i++) {
		if (are_apart)
			cursor.leaf = leaves[i];
		struct mark mark = marks_read(&cursor, records[i]);
		choice->room -= choice->put(choice, source, &mark);
	}
}

/*
 * One from each run of `stride` marks. Runs count from the trace's start, so that panning keeps the choice, and the
 * place in a run is random, so that a program's rhythm cannot hide a partner.
 */
static void put_some(struct choice *choice, const struct source *source, double quota)
{
	uint64_t stride = 1, end = source->first + source->count;
	while ((double)source->weight > (double)stride * (quota + 1e-6))
		stride *= 2;
	for (uint64_t run = source->first / stride * stride; run < end && source->weight && choice->room;) {
		uint64_t records[LEAVES_AT_ONCE];
		unsigned count = 0;
		for (; run < end && count < LEAVES_AT_ONCE; run += stride) {
			uint64_t record = records[count] = run + (hash_combine(source->location, run) & (stride - 1));
			count += record >= source->first && record < end;
		}
		put_records(choice, source, records, count, stride);
	}
}

static void put_choice(struct choice *choice)
{
	double quota = fair_quota(choice->sources, choice->room);
	for (guint i = 0; i < choice->sources->len && choice->room; i++)
		put_some(choice, &g_array_index(choice->sources, struct source, i), quota);
	g_array_set_size(choice->sources, 0);
}

static bool put_send(const struct choice *choice, const struct source *source, const struct mark *mark)
{
	uint64_t peer = mark->fields[MESSAGE_PEER];
	if (!query_shows(choice->query, peer))
		return false;
	PUT_FLAT(choice->query->out, source->location, mark->time, peer, mark_end(mark), mark->fields[MESSAGE_BYTES]);
	return true;
}

/* Only those that are not among the sends. */
static bool put_receive(const struct choice *choice, const struct source *source, const struct mark *mark)
{
	const struct query *query = choice->query;
	uint64_t peer = mark->fields[MESSAGE_PEER];
	int64_t sent = mark->time - mark_length(mark);
	if (!query_shows(query, peer) || sent >= query->to || (choice->is_drawn[peer] && sent >= query->from))
		return false;
	PUT_FLAT(query->out, peer, sent, source->location, mark->time, mark->fields[MESSAGE_BYTES]);
	return true;
}

static bool draws_all(const struct query *query, const bool *is_drawn)
{
	for (uint32_t location = 0; location < query->trace->location_count; location++)
		if (!is_drawn[location] && query_shows(query, location))
			return false;
	return true;
}

void put_messages(struct query *query, const bool *is_drawn, uint32_t limit)
{
	g_autoptr(GArray) sends = g_array_new(FALSE, FALSE, sizeof(struct source));
	g_autoptr(GArray) receives = g_array_new(FALSE, FALSE, sizeof(struct source));
	struct choice sent = {query, is_drawn, sends, limit, put_send},
	              received = {query, is_drawn, receives, 0, put_receive};
	uint64_t send_count = add_sources(&sent, query->overlay, SERIES_SENDS);
	if (!query_shows_all(query))
		send_count = weigh_sends(&sent);
	/* If all senders are drawn, receives add only the arrows that cross the left edge, which so thin a choice
	 * misses. */
	bool needs_receives = limit && (send_count <= THINNEST_CHOICE * (uint64_t)limit || !draws_all(query, is_drawn));
	uint64_t receive_count = needs_receives ? add_sources(&received, query->overlay, SERIES_RECEIVES) : 0;
	/* A quarter is kept for receives, or rows that only receive could get no arrow. */
	if (send_count > limit)
		received.room = MIN(receive_count, limit / 4);
	sent.room -= received.room;
	put_open(query->out, "messages", '[');
	put_choice(&sent);
	received.room += sent.room;
	put_choice(&received);
	put_close(query->out, ']');
	put_integer(query->out, "message_count", (int64_t)send_count);
}

static bool put_collective(const struct choice *choice, const struct source *source, const struct mark *mark)
{
	PUT_FLAT(choice->query->out, source->location, mark->time, mark_end(mark), mark->fields[COLLECTIVE_COMM]);
	return true;
}

void put_collectives(struct query *query, const bool *is_drawn, uint32_t limit)
{
	g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(struct source));
	struct choice choice = {query, is_drawn, sources, limit, put_collective};
	put_integer(query->out, "collective_count", (int64_t)add_sources(&choice, query->timeline, SERIES_COLLECTIVES));
	put_open(query->out, "collectives", '[');
	put_choice(&choice);
	put_close(query->out, ']');
}
