/* Single calls: the one at an instant, and the next one of a function. */
#include "common/wait_kinds.h"
#include "view/index_totals.h"
#include "view/query_parameters.h"

#define MOST_FRAMES 256
#define MOST_MESSAGES 32

static bool is_within(const struct series *series, uint32_t path, uint32_t frame)
{
	while (path > frame)
		path = series->paths[path].parent;
	return path == frame;
}

struct edge_search {
	const struct series *series;
	uint64_t record; /* of a step inside the frame */
	uint32_t frame;
	bool goes_back;
	int64_t edge;
};

static bool find_edge_in_leaf(struct edge_search *search, const struct series_node *leaf)
{
	struct step steps[LEAF_RECORDS + 1];
	unsigned count = series_steps(search->series, leaf, steps);
	for (unsigned n = 0; n < count; n++) {
		unsigned i = search->goes_back ? count - 1 - n : n;
		if ((leaf->first + i < search->record) != search->goes_back ||
		    is_within(search->series, steps[i].path, search->frame))
			continue;
		search->edge = steps[i + search->goes_back].time;
		return true;
	}
	return false;
}

/* Looks for the nearest step outside the frame, and passes over nodes in which the stack stays deeper. */
static bool find_edge(struct edge_search *search, const struct series_node *node)
{
	if (!node->level)
		return find_edge_in_leaf(search, node);
	struct series_node children[NODE_CHILDREN];
	unsigned count = series_children(search->series, node, children);
	for (unsigned n = 0; n < count; n++) {
		unsigned i = search->goes_back ? count - 1 - n : n;
		bool is_behind = search->goes_back ? children[i].first >= search->record
		                                   : i + 1 < count && children[i + 1].first <= search->record;
		if (!is_behind && children[i].summary[0] < search->series->paths[search->frame].depth &&
		    find_edge(search, &children[i]))
			return true;
	}
	return false;
}

static int64_t edge_of(const struct series *series, uint64_t record, uint32_t frame, bool goes_back)
{
	struct edge_search search = {series, record, frame, goes_back,
	                             goes_back ? series->stored->begin : series->stored->end};
	struct series_node top = series_top(series);
	find_edge(&search, &top);
	return search.edge;
}

static void put_site(GString *out, const struct trace *trace, uint32_t site)
{
	if (site >= trace->site_count)
		return put_null(out, "site");
	put_open(out, "site", '{');
	put_text(out, "text", trace->sites[site].text);
	put_text(out, "file", trace->sites[site].file);
	put_integer(out, "line", trace->sites[site].line);
	put_close(out, '}');
}

struct span {
	int64_t begin, end;
};

/* Returns the span of the innermost frame. */
static struct span put_stack(struct query *query, uint32_t location, int64_t time)
{
	struct span span = {time, time};
	struct series series;
	struct step_position here = {0};
	uint32_t frames[MOST_FRAMES], count = 0;
	if (index_file_series(query->timeline, location, SERIES_STEPS, &series))
		here = series_step_at(&series, time);
	for (uint32_t path = here.path; path && count < MOST_FRAMES; path = series.paths[path].parent)
		frames[count++] = path;
	put_open(query->out, "stack", '[');
	while (count--) {
		span = (struct span){edge_of(&series, here.record, frames[count], true),
		                     edge_of(&series, here.record, frames[count], false)};
		put_open(query->out, NULL, '{');
		put_integer(query->out, "function", series.paths[frames[count]].function);
		put_integer(query->out, "begin", span.begin);
		put_integer(query->out, "end", span.end);
		put_site(query->out, query->trace, series.paths[frames[count]].site);
		put_close(query->out, '}');
	}
	put_close(query->out, ']');
	return span;
}

static bool mark_at(const struct index_file *file, uint32_t location, enum series_kind kind, int64_t time,
                    struct mark *mark)
{
	struct series_cursor cursor;
	uint64_t count = cursor_open(&cursor, file, location, kind) ? marks_before(&cursor, time + 1) : 0;
	if (count)
		*mark = marks_read(&cursor, count - 1);
	return count && mark_end(mark) > time;
}

/* Returns false, having put null, if there is none. */
static bool open_mark(struct query *query, const char *key, bool exists, const struct mark *mark)
{
	if (!exists) {
		put_null(query->out, key);
		return false;
	}
	put_open(query->out, key, '{');
	put_integer(query->out, "begin", mark->time);
	put_integer(query->out, "end", mark_end(mark));
	return true;
}

static void put_index(GString *out, const char *key, uint64_t index, uint32_t count)
{
	if (index < count)
		put_integer(out, key, (int64_t)index);
	else
		put_null(out, key);
}

static void put_wait(struct query *query, uint32_t location, int64_t time)
{
	struct mark mark;
	if (!open_mark(query, "wait", mark_at(query->overlay, location, SERIES_WAITS, time, &mark), &mark))
		return;
	put_index(query->out, "kind", mark.fields[WAIT_FIELD_KIND], WAIT_KIND_COUNT);
	put_index(query->out, "cause", mark.fields[WAIT_FIELD_CAUSE], query->trace->location_count);
	put_close(query->out, '}');
}

static const struct trace_group *comm_of(const struct trace *trace, uint64_t comm)
{
	static const struct trace_group unknown = {0};
	return comm < trace->comm_count ? &trace->comms[comm] : &unknown;
}

static void put_collective(struct query *query, uint32_t location, int64_t time)
{
	struct mark mark;
	if (!open_mark(query, "collective", mark_at(query->timeline, location, SERIES_COLLECTIVES, time, &mark), &mark))
		return;
	const struct trace_group *comm = comm_of(query->trace, mark.fields[COLLECTIVE_COMM]);
	put_text(query->out, "communicator", comm->name);
	put_integer(query->out, "size", comm->size);
	put_index(query->out, "root", mark.fields[COLLECTIVE_ROOT] - 1, query->trace->process_count);
	put_integer(query->out, "sent", (int64_t)mark.fields[COLLECTIVE_SENT]);
	put_integer(query->out, "received", (int64_t)mark.fields[COLLECTIVE_RECEIVED]);
	put_close(query->out, '}');
}

static void put_message(struct query *query, uint32_t location, const struct mark *mark, bool is_send)
{
	GString *out = query->out;
	put_open(out, NULL, '{');
	put_integer(out, is_send ? "sender" : "receiver", location);
	put_index(out, is_send ? "receiver" : "sender", mark->fields[MESSAGE_PEER], query->trace->location_count);
	put_integer(out, "send", is_send ? mark->time : mark->time - mark_length(mark));
	put_integer(out, "receive", is_send ? mark_end(mark) : mark->time);
	put_integer(out, "bytes", (int64_t)mark->fields[MESSAGE_BYTES]);
	put_integer(out, "tag", (int64_t)mark->fields[MESSAGE_TAG]);
	put_text(out, "communicator", comm_of(query->trace, mark->fields[MESSAGE_COMM])->name);
	put_close(out, '}');
}

/* Adds to *count those at `time`, and lists them while there is room. */
static void put_messages_at(struct query *query, uint32_t location, enum series_kind kind, int64_t time,
                            uint64_t *count)
{
	struct series_cursor cursor;
	if (!cursor_open(&cursor, query->overlay, location, kind))
		return;
	uint64_t first = marks_before(&cursor, time), end = marks_before(&cursor, time + 1);
	end = MAX(first, end);
	for (uint64_t record = first; record < end && *count + record - first < MOST_MESSAGES; record++) {
		struct mark mark = marks_read(&cursor, record);
		put_message(query, location, &mark, kind == SERIES_SENDS);
	}
	*count += end - first;
}

void answer_at(struct query *query)
{
	uint32_t location = query_number(query, "location", REQUIRED, 0, query->trace->location_count - 1LL);
	int64_t time = query_time(query, "time", REQUIRED);
	if (query->refusal)
		return;
	put_integer(query->out, "location", location);
	put_integer(query->out, "time", time);
	struct span call = put_stack(query, location, time);
	put_wait(query, location, time);
	put_collective(query, location, time);
	put_boolean(query->out, "critical",
	            mark_at(query->overlay, location, SERIES_CRITICAL, time, &(struct mark){0}));
	uint64_t count = 0;
	put_open(query->out, "messages", '[');
	put_messages_at(query, location, SERIES_SENDS, call.begin, &count);
	/* A call of no length, or one with calls inside it, is not the innermost at its own start. */
	if (time != call.begin)
		put_messages_at(query, location, SERIES_SENDS, time, &count);
	put_messages_at(query, location, SERIES_RECEIVES, call.end, &count);
	put_close(query->out, ']');
	put_integer(query->out, "message_count", (int64_t)count);
}

struct call_search {
	const struct series *series;
	uint32_t function, place; /* the latter among the keys of the series */
	int64_t time;
	bool goes_back;
};

static uint64_t entries_at(const struct call_search *search, uint32_t index)
{
	struct stored_checkpoint checkpoint = checkpoint_get(search->series, index);
	struct totals_table table = checkpoint_totals(search->series, &checkpoint);
	return totals_get(&table, search->place, TOTAL_ENTRIES);
}

/* Returns the frame of the function that a step enters, or 0. */
static uint32_t entered_frame(const struct call_search *search, uint32_t from, uint32_t to)
{
	const struct stored_path *paths = search->series->paths;
	while (from != to) {
		if (to > from && paths[to].function == search->function)
			return to;
		*(from > to ? &from : &to) = paths[MAX(from, to)].parent;
	}
	return 0;
}

/* Looks from one checkpoint to the next. The path of the result is the call's frame, or 0. */
static struct step_position scan_after(const struct call_search *search, uint32_t index)
{
	const struct series *series = search->series;
	struct stored_checkpoint start = checkpoint_get(series, index);
	uint64_t end = index < series->stored->checkpoint_count ? checkpoint_get(series, index + 1).record : UINT64_MAX;
	struct step_position found = {0};
	struct step steps[LEAF_RECORDS + 1];
	struct series_walk walk;
	uint32_t path = start.path;
	series_walk_start(&walk, series, start.time, search->goes_back ? search->time : INT64_MAX, LEAVES_ONLY);
	for (const struct series_node *leaf; (leaf = series_walk_next(&walk)) && leaf->first < end;) {
		unsigned count = series_steps(series, leaf, steps);
		for (unsigned i = 0; i < count && leaf->first + i < end; path = steps[i++].path) {
			bool is_beyond =
			        search->goes_back ? steps[i].time < search->time : steps[i].time > search->time;
			uint32_t frame = is_beyond && steps[i].time >= start.time
			                         ? entered_frame(search, path, steps[i].path)
			                         : 0;
			if (frame)
				found = (struct step_position){leaf->first + i, steps[i].time, frame};
			if (frame && !search->goes_back)
				return found;
		}
	}
	return found;
}

/* The last checkpoint that has fewer entries of the function. */
static uint32_t checkpoint_below(const struct call_search *search, uint64_t entries)
{
	uint32_t low = 0, high = search->series->stored->checkpoint_count;
	while (low < high) {
		uint32_t middle = high - (high - low) / 2;
		if (entries_at(search, middle) < entries)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

static struct step_position find_call(struct call_search *search)
{
	const struct stored_series *stored = search->series->stored;
	for (search->place = 0;
	     search->place < stored->key_count && series_keys(search->series)[search->place] != search->function;)
		search->place++;
	if (stored->checkpoint_count && search->place == stored->key_count)
		return (struct step_position){0};
	uint32_t index = checkpoint_before(search->series, search->time + !search->goes_back);
	struct step_position found = scan_after(search, index);
	if (found.path || index == (search->goes_back ? 0 : search->series->stored->checkpoint_count))
		return found;
	uint64_t entries = search->goes_back ? entries_at(search, index) : entries_at(search, index + 1) + 1;
	return entries ? scan_after(search, checkpoint_below(search, entries)) : found;
}

void answer_search(struct query *query)
{
	static const char *const directions[] = {"next", "previous", NULL};
	struct series series, best_series;
	struct call_search search = {
	        .series = &series,
	        .function = query_number(query, "function", REQUIRED, 0, query->functions->count - 1LL),
	        .goes_back = query_choice(query, "direction", directions),
	};
	search.time = query_time(query, "time", search.goes_back ? query_length(query) : -1);
	uint32_t first, end, best_location = 0;
	query_locations(query, &first, &end);
	struct step_position best = {0};
	for (uint32_t location = first; location < end && !query->refusal; location++) {
		if (!query_shows(query, location) ||
		    !index_file_series(query->timeline, location, SERIES_STEPS, &series))
			continue;
		struct step_position found = find_call(&search);
		if (!found.path ||
		    (best.path && (search.goes_back ? found.time <= best.time : found.time >= best.time)))
			continue;
		best = found;
		best_series = series;
		best_location = location;
	}
	if (!best.path)
		return put_null(query->out, "found");
	put_open(query->out, "found", '{');
	put_integer(query->out, "location", best_location);
	put_integer(query->out, "begin", best.time);
	put_integer(query->out, "end", edge_of(&best_series, best.record, best.path, false));
	put_close(query->out, '}');
}
