/* Random queries against a plain pass over the trace. */
#include "tests/unit/view_model.h"
#include "tests/unit/view_odd_trace.h"

#include <inttypes.h>
#include <math.h>

#define RANGE "from=%" PRId64 "&to=%" PRId64 "&ranks=%u-%u"
#define RANGE_OF(view) (view)->from, (view)->to, (view)->first_rank, (view)->last_rank

struct view {
	struct model *model;
	const struct location_model *own;
	int64_t from, to;
	uint32_t first_rank, last_rank, location, function, width;
};

static GRand *dice;

static uint32_t below(uint32_t count)
{
	return g_rand_int_range(dice, 0, (gint32)count);
}

/* Often exactly on an event. */
static int64_t random_time(const struct view *view)
{
	const GArray *calls = view->own->calls;
	if (!calls->len || !below(4))
		return (int64_t)(g_rand_double_range(dice, -0.1, 1.1) *
		                 (double)number(view->model->definitions, "length"));
	const struct call *call = &g_array_index(calls, struct call, below(calls->len));
	return (below(2) ? call->begin : call->end) + (below(2) ? 0 : (int)below(3) - 1);
}

static struct view random_view(struct model *model, bool is_whole)
{
	const struct trace *trace = model->trace;
	struct view view = {model, .location = below(trace->location_count), .width = 1 + below(below(2) ? 20 : 300)};
	uint32_t rank = trace->locations[view.location].rank;
	view.own = &model->locations[view.location];
	view.first_rank = is_whole ? 0 : below(rank + 1);
	view.last_rank = trace->process_count - 1 - (is_whole ? 0 : below(trace->process_count - rank));
	view.function = view.own->calls->len
	                        ? g_array_index(view.own->calls, struct call, below(view.own->calls->len)).function
	                        : 0;
	int64_t one = random_time(&view), other = below(2) ? random_time(&view) : one + (1LL << below(26));
	view.from = is_whole ? 0 : MIN(one, other);
	view.to = is_whole ? number(model->definitions, "length") : MAX(one, other) + (one == other);
	return view;
}

static bool shows(const struct view *view, uint32_t location)
{
	uint32_t rank = view->model->trace->locations[location].rank;
	return rank >= view->first_rank && rank <= view->last_rank;
}

static bool in_range(const struct view *view, int64_t time)
{
	return time >= view->from && time < view->to;
}

static int64_t overlap(const struct view *view, const struct call *call)
{
	return MAX(MIN(call->end, view->to) - MAX(call->begin, view->from), 0);
}

static int group_of(const struct view *view, uint32_t function)
{
	return (int)number(json_array_get(json_object_get(view->model->definitions, "functions"), function), "group");
}

struct sums {
	int64_t inclusive, exclusive, calls;
};

static void add_sums(const struct view *view, uint32_t location, struct sums *sums)
{
	EACH (struct call, call, view->model->locations[location].calls) {
		sums[call->function].inclusive += call->is_outermost ? overlap(view, call) : 0;
		sums[call->function].calls += in_range(view, call->begin) ? (int64_t)call->calls : 0;
	}
	EACH (struct call, stretch, view->model->locations[location].stretches)
		sums[stretch->function].exclusive += overlap(view, stretch);
	sums[view->model->outside].inclusive = sums[view->model->outside].exclusive;
	sums[view->model->paused].inclusive = sums[view->model->paused].exclusive;
}

static void check_functions(const struct view *view)
{
	g_autofree struct sums *sums = g_new0(struct sums, view->model->function_count);
	for (uint32_t location = 0; location < view->model->trace->location_count; location++)
		if (shows(view, location))
			add_sums(view, location, sums);
	json_auto_t *answer = ask(view->model->index, "functions?limit=1000000&" RANGE, RANGE_OF(view));
	int64_t last = INT64_MAX;
	size_t i;
	json_t *row;
	json_array_foreach (json_object_get(answer, "functions"), i, row) {
		struct sums *wanted = &sums[number(row, "function")];
		expect_equal(number(row, "inclusive"), wanted->inclusive);
		expect_equal(number(row, "exclusive"), wanted->exclusive);
		expect_equal(number(row, "calls"), wanted->calls);
		assert_true(wanted->exclusive <= last);
		last = wanted->exclusive;
		*wanted = (struct sums){0};
	}
	for (uint32_t function = 0; function < view->model->function_count; function++)
		expect_equal(sums[function].inclusive + sums[function].calls, 0);
}

/* `offset` is that of `key` in struct sums. */
static void check_spread_of(const struct view *view, const json_t *answer, const char *key, size_t offset)
{
	const json_t *firsts = json_object_get(answer, "first_ranks"), *lasts = json_object_get(answer, "last_ranks");
	const json_t *total = json_object_get(answer, key);
	g_autofree struct sums *sums = g_new0(struct sums, view->model->function_count);
	int64_t rank = view->first_rank;
	for (size_t bin = 0; bin < json_array_size(firsts); bin++) {
		int64_t min = INT64_MAX, max = 0;
		expect_equal(item(firsts, bin), rank);
		for (; rank <= item(lasts, bin); rank++) {
			const struct trace_process *process = &view->model->trace->processes[rank];
			sums[view->function] = (struct sums){0};
			for (uint32_t i = 0; i < process->location_count; i++)
				add_sums(view, process->first_location + i, sums);
			min = MIN(min, G_STRUCT_MEMBER(int64_t, &sums[view->function], offset));
			max = MAX(max, G_STRUCT_MEMBER(int64_t, &sums[view->function], offset));
		}
		expect_near(item(json_object_get(total, "min"), bin), min, min / 1e14);
		expect_near(item(json_object_get(total, "max"), bin), max, max / 1e14);
	}
	expect_equal(rank, view->last_rank + 1);
}

static void check_spread(const struct view *view)
{
	json_auto_t *answer =
	        ask(view->model->index, "spread?bins=3&function=%u&" RANGE, view->function, RANGE_OF(view));
	check_spread_of(view, answer, "inclusive", offsetof(struct sums, inclusive));
	check_spread_of(view, answer, "exclusive", offsetof(struct sums, exclusive));
	check_spread_of(view, answer, "calls", offsetof(struct sums, calls));
}

/* Adds each one's share to the pixels; `group` and `function` may be -1 for any. */
static void add_shares(const struct view *view, const GArray *parts, int group, int64_t function, double *shares)
{
	double scale = view->width / (double)(view->to - view->from);
	EACH (struct call, part, parts) {
		if (!overlap(view, part) || (function >= 0 && part->function != function) ||
		    (group >= 0 && group_of(view, part->function) != group))
			continue;
		double left = (double)(MAX(part->begin, view->from) - view->from) * scale,
		       right = (double)(MIN(part->end, view->to) - view->from) * scale;
		for (uint32_t x = (uint32_t)left; x < right && x < view->width; x++)
			shares[x] += MIN(right, x + 1) - MAX(left, x);
	}
}

/* Time may move by `blur` pixels, also over the edges, and is rounded; but none of it may vanish. */
static void check_plane(const struct view *view, const json_t *plane, const double *shares, double locations, int blur)
{
	gsize size = view->width;
	g_autofree guchar *bytes =
	        json_is_null(plane) ? g_malloc0(size) : g_base64_decode(json_string_value(plane), &size);
	expect_equal(size, view->width);
	for (int x = 0; x < (int)size; x++) {
		double drawn = 0, actual = 0;
		bool is_at_edge = x < blur || x + blur >= (int)size;
		for (int near = MAX(x - blur, 0); near <= MIN(x + blur, (int)size - 1); near++) {
			drawn += bytes[near] / 255.0;
			actual += shares[near] / locations;
		}
		if (shares[x] > 0)
			expect_equal(drawn > 0, true);
		if (!is_at_edge)
			expect_near(MAX(bytes[x] / 255.0 - actual, 0), 0, 0.01);
		if (!is_at_edge)
			expect_near(MAX(shares[x] / locations - drawn, 0), 0, 0.01 * (blur + 1));
	}
	double difference = 0;
	for (gsize x = 0; x < size; x++) {
		difference += bytes[x] / 255.0 - shares[x] / locations;
		expect_near(difference, 0, blur / 2.0 + 0.005 * (x + 2));
	}
}

/* `only` is a location, or -1 for all that are shown. */
static void check_row(const struct view *view, const json_t *row, int64_t only, int64_t function, int blur)
{
	for (int plane = 0; plane < 10; plane++) {
		g_autofree double *shares = g_new0(double, view->width);
		int count = 0;
		for (uint32_t i = 0; i < view->model->trace->location_count; i++) {
			const struct location_model *own = &view->model->locations[i];
			if (only >= 0 ? i != only : !shows(view, i))
				continue;
			count += own->stretches->len || own->calls->len;
			if (plane < 8)
				add_shares(view, own->stretches, plane, function, shares);
			else if (plane == 8 || only >= 0)
				add_shares(view, plane == 8 ? own->waits : own->critical, -1, -1, shares);
		}
		const json_t *drawn = plane < 8 ? json_array_get(json_object_get(row, "groups"), plane)
		                                : json_object_get(row, plane == 8 ? "wait" : "critical");
		check_plane(view, drawn, shares, MAX(count, 1), blur);
	}
}

/* Each is true, and they cover every long stretch. */
static void check_named(const struct view *view, const json_t *list, const GArray *stretches, int64_t function,
                        int blur)
{
	double long_ns = (blur + 1.0) * (double)(view->to - view->from) / view->width + 1;
	size_t at = 0;
	assert_true(json_array_size(list) / 3 <= view->width / 3 + 2);
	EACH (struct call, stretch, stretches) {
		while (at < json_array_size(list) && item(list, at + 1) <= stretch->begin)
			at += 3;
		if (at < json_array_size(list) && item(list, at) < stretch->end && stretch->end > stretch->begin)
			expect_equal(item(list, at + 2), stretch->function);
		else if (overlap(view, stretch) && (function < 0 || stretch->function == function))
			expect_equal(stretch->end - stretch->begin > long_ns, false);
	}
}

static void check_timelines(const struct view *view)
{
	int64_t function = below(3) ? -1 : (int64_t)view->function;
	g_autofree char *filter = function < 0 ? g_strdup("") : g_strdup_printf("%u", view->function);
	json_auto_t *one = ask(view->model->index, "timeline?critical=1&rows=%u&width=%u&functions=%s&" RANGE,
	                       view->location, view->width, filter, RANGE_OF(view));
	const json_t *row = json_array_get(json_object_get(one, "rows"), 0);
	int blur = (int)number(one, "blur");
	check_row(view, row, view->location, function, blur);
	check_named(view, json_object_get(row, "calls"), view->own->stretches, function, blur);
	check_named(view, json_object_get(row, "waits"), view->own->waits, -1, blur);
	if (view->from <= 0 && view->to > view->own->end)
		expect_equal(number(one, "collective_count"), view->own->collectives);
	json_auto_t *all =
	        ask(view->model->index, "summary?width=%u&functions=%s&" RANGE, view->width, filter, RANGE_OF(view));
	check_row(view, all, -1, function, (int)number(all, "blur"));
}

static bool is_arrow(const struct view *view, const json_t *list, size_t at)
{
	EACH (struct detail_message, send, view->model->locations[item(list, at)].sends)
		if (send->send_ns == item(list, at + 1) && send->peer == item(list, at + 2) &&
		    send->receive_ns == item(list, at + 3) && (int64_t)send->bytes == item(list, at + 4))
			return shows(view, send->peer) && send->send_ns <= send->receive_ns;
	return false;
}

static void check_arrows(const struct view *view)
{
	uint32_t limit = below(2) ? 20000 : below(60);
	json_auto_t *answer = ask(view->model->index, "timeline?rows=0-%u&messages=%u&" RANGE,
	                          view->model->trace->location_count - 1, limit, RANGE_OF(view));
	const json_t *list = json_object_get(answer, "messages");
	int64_t sent = 0, touching = 0, crossing = 0;
	for (uint32_t i = 0; i < view->model->trace->location_count; i++)
		EACH (struct detail_message, send, view->model->locations[i].sends) {
			bool is_shown = shows(view, i) && shows(view, send->peer);
			sent += is_shown && in_range(view, send->send_ns);
			touching += is_shown && (in_range(view, send->send_ns) || in_range(view, send->receive_ns));
			crossing += is_shown && send->send_ns < view->from && send->receive_ns >= view->to;
		}
	expect_equal(number(answer, "message_count"), sent);
	assert_in_range(json_array_size(list) / 5, limit == 20000 ? touching : 0, MIN(limit, touching + crossing));
	for (size_t at = 0; at < json_array_size(list); at += 5 * (size_t)(1 + json_array_size(list) / 200))
		expect_equal(is_arrow(view, list, at), true);
}

static void check_traffic(const struct view *view)
{
	const struct trace *trace = view->model->trace;
	uint32_t bins = 1 + below(8), per_bin = (view->last_rank - view->first_rank) / bins + 1;
	int64_t cells[8][8][3] = {0}, sizes[65] = {0};
	for (uint32_t i = 0; i < trace->location_count; i++)
		EACH (struct detail_message, send, view->model->locations[i].sends) {
			if (!shows(view, i) || !shows(view, send->peer) || !in_range(view, send->send_ns))
				continue;
			int64_t *cell = cells[(trace->locations[i].rank - view->first_rank) / per_bin]
			                     [(trace->locations[send->peer].rank - view->first_rank) / per_bin];
			cell[0]++;
			cell[1] += (int64_t)send->bytes;
			cell[2] += send->receive_ns - send->send_ns;
			sizes[send->bytes ? g_bit_storage(send->bytes) : 0]++;
		}
	json_auto_t *matrix = ask(view->model->index, "matrix?bins=%u&" RANGE, bins, RANGE_OF(view));
	const json_t *list = json_object_get(matrix, "cells");
	for (size_t at = 0; at < json_array_size(list); at += 5)
		for (int i = 0; i < 3; i++)
			cells[item(list, at)][item(list, at + 1)][i] -= item(list, at + 2 + i);
	assert_memory_equal(cells, (int64_t[8][8][3]){0}, sizeof(cells));
	json_auto_t *histogram = ask(view->model->index, "sizes?" RANGE, RANGE_OF(view));
	size_t i;
	json_t *bucket;
	json_array_foreach (json_object_get(histogram, "sizes"), i, bucket)
		sizes[number(bucket, "min_bytes") ? g_bit_storage(number(bucket, "min_bytes")) : 0] -=
		        number(bucket, "count");
	assert_memory_equal(sizes, (int64_t[65]){0}, sizeof(sizes));
}

/* The first pixel of a stretch has a call of its function. */
static void check_sampled_level(const struct view *view, const json_t *level, uint32_t depth)
{
	double pixel_ns = (double)(view->to - view->from) / view->width;
	for (size_t at = 0; at < json_array_size(level); at += 3 * (1 + json_array_size(level) / 60)) {
		int64_t begin = item(level, at), end = begin + (int64_t)pixel_ns + 2;
		bool is_true = false;
		EACH (struct call, call, view->own->calls)
			is_true |= call->depth == depth && call->function == item(level, at + 2) && call->begin < end &&
			           call->end > begin;
		expect_equal(is_true, true);
	}
}

static void check_stack(const struct view *view)
{
	uint32_t depth = 1 + below(3);
	json_auto_t *answer = ask(view->model->index, "stack?location=%u&first_depth=%u&depth=1&width=%u&" RANGE,
	                          view->location, depth, view->width, RANGE_OF(view));
	const json_t *level = json_array_get(json_object_get(answer, "levels"), 0);
	size_t at = 0;
	assert_true(json_array_size(level) / 3 <= 2 * view->width + 32);
	if (!json_is_true(json_object_get(answer, "exact")))
		return check_sampled_level(view, level, depth);
	EACH (struct call, call, view->own->calls) {
		if (call->depth != depth || !overlap(view, call))
			continue;
		expect_equal(item(level, at++), MAX(call->begin, view->from));
		expect_equal(item(level, at++), MIN(call->end, view->to));
		expect_equal(item(level, at++), call->function);
	}
	expect_equal(at, json_array_size(level));
}

static const struct call *part_at(const GArray *parts, int64_t time)
{
	EACH (struct call, part, parts)
		if (part->begin <= time && time < part->end)
			return part;
	return NULL;
}

static void check_at(const struct view *view)
{
	json_auto_t *answer = ask(view->model->index, "at?location=%u&time=%" PRId64, view->location, view->from);
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	EACH (struct call, call, view->own->calls)
		if (call->begin <= view->from && view->from < call->end)
			g_ptr_array_add(open, (void *)call);
	const json_t *stack = json_object_get(answer, "stack"), *wait = json_object_get(answer, "wait");
	expect_equal(json_array_size(stack),
	             open->len ? MIN(open->len, 256) : !!part_at(view->own->stretches, view->from));
	for (guint i = 1; i <= MIN(open->len, 256); i++) {
		const struct call *call = open->pdata[open->len - i];
		const json_t *frame = json_array_get(stack, json_array_size(stack) - i);
		expect_equal(number(frame, "function"), call->function);
		expect_equal(number(frame, "begin"), call->begin);
		expect_equal(number(frame, "end"), call->end);
	}
	const struct call *waiting = part_at(view->own->waits, view->from);
	expect_equal(json_is_null(wait) ? -1 : number(wait, "kind"), waiting ? (int)waiting->function : -1);
	expect_equal(json_is_true(json_object_get(answer, "critical")), !!part_at(view->own->critical, view->from));
}

static void check_search(const struct view *view)
{
	int sign = below(2) ? 1 : -1;
	uint32_t function = below(3) ? view->function : below(view->model->outside);
	const struct call *best = NULL;
	for (uint32_t i = 0; i < view->model->trace->location_count; i++)
		EACH (struct call, call, view->model->locations[i].calls)
			if (shows(view, i) && call->function == function && sign * call->begin > sign * view->from &&
			    (!best || sign * call->begin < sign * best->begin))
				best = call;
	json_auto_t *answer = ask(view->model->index, "search?function=%u&time=%" PRId64 "&direction=%s&" RANGE,
	                          function, view->from, sign > 0 ? "next" : "previous", RANGE_OF(view));
	const json_t *found = json_object_get(answer, "found");
	expect_equal(json_is_null(found) ? -1 : number(found, "begin"), best ? best->begin : -1);
}

/* As one pixel, in which nothing is averaged over the edges of a range that has the whole trace. */
static void check_counter(const struct view *view, uint32_t counter)
{
	bool is_rate = view->model->trace->counters[counter].accumulates;
	double max = -INFINITY, sum = 0, weight = 0;
	struct reading last = {.time = -1}, end = {.counter = counter};
	g_autoptr(GArray) readings = g_array_copy(view->own->readings);
	EACH (struct reading, reading, readings)
		end.time = reading->counter == counter ? MAX(reading->time + 1, view->own->end) : end.time;
	g_array_append_vals(readings, &end, !is_rate && end.time);
	EACH (struct reading, reading, readings) {
		if (reading->counter != counter || (is_rate && reading->time == last.time))
			continue;
		double length = (double)(reading->time - last.time);
		if (last.time >= 0 && length > 0) {
			double value = is_rate ? (reading->value - last.value) * 1e9 / length : last.value;
			max = MAX(max, value);
			sum += value * length;
			weight += length;
		}
		last = *reading;
	}
	json_auto_t *answer =
	        ask(view->model->index, "counter?width=1&counter=%u&location=%u", counter, view->location);
	expect_equal(number(answer, "locations"), weight > 0);
	if (weight > 0) {
		expect_near(json_number_value(json_array_get(json_object_get(answer, "max"), 0)), max, fabs(max) / 1e5);
		expect_near(json_number_value(json_array_get(json_object_get(answer, "mean"), 0)), sum / weight,
		            fabs(sum / weight) / 1e5);
	}
}

static void check_trace(const char *anchor, int rounds)
{
	struct model model;
	model_load(&model, anchor);
	dice = g_rand_new_with_seed(1);
	for (int round = 0; round < rounds; round++) {
		struct view view = random_view(&model, !round);
		if (round % 3 == 1) {
			view.first_rank = 0;
			view.last_rank = model.trace->process_count - 1;
		}
		check_functions(&view);
		model.index->digests_all = round % 4 == 2;
		check_spread(&view);
		check_timelines(&view);
		check_traffic(&view);
		model.index->digests_all = false;
		check_arrows(&view);
		check_stack(&view);
		check_at(&view);
		check_search(&view);
		if (model.trace->counter_count)
			check_counter(&view, below(model.trace->counter_count));
	}
	g_rand_free(dice);
	model_clear(&model);
}

static void generated_traces_match_a_plain_pass(G_GNUC_UNUSED void **state)
{
	static const char *const options[] = {
	        "--events 40000 --ranks 2 --functions 3",
	        "--events 12000 --ranks 5 --threads 2 --ranks-per-node 2 --clock-offset-us 40",
	        "--events 20000 --ranks 1 --functions 200 --pattern halo",
	        "--events 10000 --ranks 70 --pattern alltoall --slow-rank 3",
	        "--events 150000 --ranks 22 --functions 2", /* has tiles */
	        "--events 60000 --ranks 130 --functions 2", /* has a grid */
	};
	for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
		g_autofree char *anchor = generate(options[i]);
		check_trace(anchor, 30);
	}
}

static void ties_recursion_and_gaps_of_days_match_a_plain_pass(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = write_odd_trace(random_calls, "other");
	check_trace(anchor, 150);
}

/* The first has tiles with quiet bins and finer ones for its bursts, the second a grid with idle locations. */
static void bursts_and_turns_match_a_plain_pass(G_GNUC_UNUSED void **state)
{
	g_autofree char *bursts = write_odd_locations(calls_in_bursts, "other", 5);
	g_autofree char *turns = write_odd_locations(calls_in_turns, "other", 130);
	check_trace(bursts, 60);
	check_trace(turns, 30);
}

static void other_tools_traces_match_a_plain_pass(G_GNUC_UNUSED void **state)
{
	if (!g_file_test(REFERENCES, G_FILE_TEST_IS_DIR))
		skip();
	g_autoptr(GPtrArray) folders = files_list(REFERENCES, "");
	for (guint i = 0; i < folders->len; i++) {
		g_autofree char *folder = g_build_filename(REFERENCES, folders->pdata[i], NULL);
		g_autoptr(GPtrArray) anchors = files_list(folder, ".otf2");
		if (!anchors->len)
			continue;
		g_autofree char *anchor = g_build_filename(folder, anchors->pdata[0], NULL);
		check_trace(anchor, 8);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(generated_traces_match_a_plain_pass),
	        cmocka_unit_test(ties_recursion_and_gaps_of_days_match_a_plain_pass),
	        cmocka_unit_test(bursts_and_turns_match_a_plain_pass),
	        cmocka_unit_test(other_tools_traces_match_a_plain_pass),
	};
	return cmocka_run_group_tests(tests, make_directory, remove_directory);
}
