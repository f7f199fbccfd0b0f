/* The answers to chosen queries, on traces that show one thing each. */
#include "tests/unit/view_odd_trace.h"

#include <inttypes.h>

static void expect_json(const json_t *got, const char *wanted)
{
	g_autofree char *text = json_dumps(got, JSON_COMPACT);
	assert_string_equal(text, wanted);
}

/* Functions 5 to 8 are main, solve, output and MPI_Wait. */
static void samples_fill_the_gaps_between_calls(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = write_odd_trace(sampled_calls, "other");
	g_autoptr(ViewIndex) index = open_index(anchor, INDEX_TIMELINE);
	json_auto_t *stack = ask(index, "stack?location=0");
	expect_json(
	        json_object_get(stack, "levels"),
	        "[[900,4000,5],[900,1000,8,1900,2000,8,2000,2300,7,2300,2900,6,2900,3000,8,3000,3900,6,3900,4000,8]]");
	json_auto_t *at = ask(index, "at?location=0&time=1950");
	expect_json(json_array_get(json_object_get(at, "stack"), 1),
	            "{\"function\":8,\"begin\":1900,\"end\":2000,\"site\":{\"text\":\"app.c:88\",\"file\":\"app.c\","
	            "\"line\":88}}");
	json_auto_t *search = ask(index, "search?function=6&time=2300");
	expect_json(search, "{\"found\":{\"location\":0,\"begin\":3000,\"end\":3900}}");
}

static int64_t exclusive_of(struct view_index *index, uint32_t rank, uint32_t function)
{
	json_auto_t *answer = ask(index, "functions?ranks=%u&functions=%u", rank, function);
	return number(json_array_get(json_object_get(answer, "functions"), 0), "exclusive");
}

/* Function 11 is [kernel or blocked]. The margins are what 3,600 samples leave open. */
static void sampled_functions_get_only_their_cpu_time(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = write_odd_trace(interrupted_calls, "strail");
	g_autoptr(ViewIndex) index = open_index(anchor, INDEX_TIMELINE);
	for (uint32_t rank = 0; rank < ODD_LOCATIONS; rank++) {
		expect_near(exclusive_of(index, rank, 6), 700 * ODD_ROUNDS, 50 * ODD_ROUNDS);
		expect_near(exclusive_of(index, rank, 7), 200 * ODD_ROUNDS, 50 * ODD_ROUNDS);
	}
	expect_near(exclusive_of(index, 1, 11), 1500 * ODD_ROUNDS, 50 * ODD_ROUNDS);
	json_auto_t *asleep = ask(index, "at?location=2&time=16e6");
	const json_t *frame = json_array_get(json_object_get(asleep, "stack"), 0);
	expect_equal(number(frame, "function"), 11);
	expect_near(number(frame, "end") - number(frame, "begin"), 10e6, 0.5e6);
}

static void a_kernel_is_not_the_function_that_launches_it(G_GNUC_UNUSED void **state)
{
	if (!g_file_test(REFERENCES, G_FILE_TEST_IS_DIR))
		skip();
	g_autoptr(ViewIndex) index = open_index(REFERENCES "/casita-cuda/traces.otf2", INDEX_TIMELINE);
	json_auto_t *answer = ask(index, "timeline?rows=2");
	const json_t *groups = json_object_get(json_array_get(json_object_get(answer, "rows"), 0), "groups");
	for (int group = 0; group < GROUP_COUNT; group++)
		assert_int_equal(json_is_null(json_array_get(groups, group)), group != GROUP_DEVICE);
}

static void hidden_groups_leave_only_their_totals(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = write_odd_trace(sampled_calls, "other");
	g_autoptr(ViewIndex) index = open_index(anchor, INDEX_TIMELINE);
	json_auto_t *timeline = ask(index, "timeline?rows=0&groups=1-7"),
	            *functions = ask(index, "functions?groups=1&ranks=0");
	const json_t *row = json_array_get(json_object_get(timeline, "rows"), 0);
	expect_json(json_object_get(row, "calls"), "[900,1000,8,1900,2000,8,2900,3000,8,3900,4000,8]");
	assert_true(json_is_null(json_array_get(json_object_get(row, "groups"), 0)));
	expect_json(json_object_get(functions, "functions"),
	            "[{\"function\":8,\"inclusive\":400,\"exclusive\":400,\"calls\":4}]");
	expect_json(json_object_get(functions, "groups"), "[2700,400,0,0,0,0,0,0]");
}

static void messages_to_hidden_ranks_neither_count_nor_take_room(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = generate("--events 30000 --ranks 8 --pattern alltoall");
	g_autoptr(ViewIndex) index = open_index(anchor, INDEX_OVERLAY);
	json_auto_t *matrix = ask(index, "matrix?ranks=2-3");
	json_auto_t *timeline =
	        ask(index, "timeline?rows=0-7/1&ranks=2-3&messages=%" PRId64, 2 * number(matrix, "count"));
	assert_true(number(matrix, "count") > 10);
	expect_equal(number(timeline, "message_count"), number(matrix, "count"));
	expect_equal(json_array_size(json_object_get(timeline, "messages")), 5 * number(matrix, "count"));
}

static void thinned_arrows_reach_every_rank_and_stay_while_panning(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = generate("--events 60000 --ranks 8 --pattern halo");
	g_autoptr(ViewIndex) index = open_index(anchor, INDEX_OVERLAY);
	json_auto_t *first = ask(index, "timeline?rows=0-7/1&messages=400&from=0&to=20e6");
	json_auto_t *panned = ask(index, "timeline?rows=0-7/1&messages=400&from=1e6&to=21e6");
	const json_t *list = json_object_get(first, "messages"), *moved = json_object_get(panned, "messages");
	int counts[8][8] = {0}, kept = 0;
	for (size_t at = 0; at < json_array_size(list); at += 5) {
		counts[item(list, at)][item(list, at + 2)]++;
		for (size_t other = 0; other < json_array_size(moved); other += 5)
			kept += item(list, at) == item(moved, other) && item(list, at + 1) == item(moved, other + 1);
	}
	for (int rank = 0; rank < 8; rank++) {
		assert_in_range(counts[rank][(rank + 1) % 8], 4, 50);
		assert_in_range(counts[rank][(rank + 7) % 8], 4, 50);
	}
	assert_in_range(kept, json_array_size(list) / 5 * 8 / 10, 400);
}

/* They are so many that helpers paint some. */
static void rows_are_the_same_together_and_alone(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = generate("--events 100000 --ranks 100");
	g_autoptr(ViewIndex) index = open_index(anchor, INDEX_OVERLAY);
	for (int round = 0; round < 3; round++) {
		const char *filter = round ? "18" : "";
		index->digests_all = round == 2;
		json_auto_t *all = ask(index, "timeline?rows=0-99/1&critical=1&functions=%s", filter);
		expect_equal(json_array_size(json_object_get(all, "rows")), 100);
		for (int row = 0; row < 100; row += 3) {
			json_auto_t *one = ask(index, "timeline?rows=%d&critical=1&functions=%s", row, filter);
			expect_equal(json_equal(json_array_get(json_object_get(one, "rows"), 0),
			                        json_array_get(json_object_get(all, "rows"), row)),
			             true);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(samples_fill_the_gaps_between_calls),
	        cmocka_unit_test(sampled_functions_get_only_their_cpu_time),
	        cmocka_unit_test(a_kernel_is_not_the_function_that_launches_it),
	        cmocka_unit_test(hidden_groups_leave_only_their_totals),
	        cmocka_unit_test(messages_to_hidden_ranks_neither_count_nor_take_room),
	        cmocka_unit_test(thinned_arrows_reach_every_rank_and_stay_while_panning),
	        cmocka_unit_test(rows_are_the_same_together_and_alone),
	};
	return cmocka_run_group_tests(tests, make_directory, remove_directory);
}
