/* The index's files, and what queries refuse. */
#include "analyze/derived.h"
#include "tests/unit/view_odd_trace.h"
#include "view/index.h"
#include "view/index_series.h"
#include "view/index_store.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define TASKS 3

static const char *const requests[] = {
        "timeline?rows=0,1-2&critical=1&width=300",
        "timeline?rows=0-2/1&from=2e6&to=3e6&width=300",
        "summary?functions=1-3&width=100",
        "stack?location=1&width=50",
        "stack?location=2&from=2e6&to=3e6",
        "functions?from=1.5e6&to=2e7",
        "spread?function=2&from=3e6",
        "at?location=1&time=2.5e6",
        "search?function=3&time=5e6",
        "search?function=2&direction=previous",
        "matrix?from=2e6&to=4e7",
        "sizes",
        "summary?width=60",
        "counter?counter=1&width=20",
};

static json_t *all_answers(struct view_index *index)
{
	json_t *answers = json_array(), *answer;
	for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
		send_request(index, requests[i], &answer);
		json_array_append_new(answers, answer);
	}
	return answers;
}

static json_t *answers_at(const char *anchor, enum index_level level)
{
	g_autoptr(ViewIndex) index = open_index(anchor, level);
	return all_answers(index);
}

static enum index_level level_on_opening(const char *anchor)
{
	g_autoptr(ViewIndex) index = open_index(anchor, INDEX_DEFINITIONS);
	return index_status(index).level;
}

static char *derived_path(const char *anchor, const char *name)
{
	g_autofree char *place = derived_directory(anchor, NULL);
	return g_build_filename(place, name, NULL);
}

static off_t size_of(const char *path)
{
	struct stat status;
	assert_int_equal(stat(path, &status), 0);
	return status.st_size;
}

static void expect_outcome(struct view_index *index, const char *request, enum query_outcome outcome, const char *word)
{
	json_auto_t *answer = NULL;
	if (send_request(index, request, &answer) != outcome || json_object_size(answer) != 1 ||
	    !strstr(json_string_value(json_object_get(answer, "error")), word))
		fail_msg("%s gives %.200s", request, json_dumps(answer, 0));
}

static void queries_wait_for_their_level(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = generate("");
	g_autoptr(ViewIndex) index = open_index(anchor, INDEX_DEFINITIONS);
	json_auto_t *definitions = ask(index, "definitions");
	assert_int_equal(json_array_size(json_object_get(definitions, "ranks")), 4);
	expect_outcome(index, "summary", QUERY_NOT_READY, "being indexed");
	assert_true(index_build(index, &(struct crew){.threads = 1, .tasks = 1}, INDEX_TIMELINE, NULL));
	json_auto_t *timeline = ask(index, "timeline?rows=0-1_3,2");
	assert_true(json_is_false(json_object_get(timeline, "overlay")));
	assert_int_equal(json_array_size(json_object_get(timeline, "rows")), 2);
	expect_outcome(index, "matrix", QUERY_NOT_READY, "being indexed");
	assert_int_equal(level_on_opening(anchor), INDEX_TIMELINE);
}

static void bad_parameters_are_refused_by_name(G_GNUC_UNUSED void **state)
{
	static const char *const bad[][2] = {
	        {"timeline", "rows"},
	        {"timeline?rows=4", "rows"},
	        {"timeline?rows=0,", "rows"},
	        {"timeline?rows=2-1", "rows"},
	        {"timeline?rows=0-3/0", "rows"},
	        {"timeline?rows=0-3/1-2", "rows"},
	        {"timeline?rows=0-2,1", "twice"},
	        {"timeline?rows=0;1", "rows"},
	        {"timeline?rows=4294967296", "rows"},
	        {"timeline?rows=0&messages=20001", "messages"},
	        {"timeline?rows=0&critical=yes", "critical"},
	        {"summary?width=0", "width"},
	        {"summary?width=8193", "width"},
	        {"summary?from=nan", "from"},
	        {"summary?to=1e19", "to"},
	        {"summary?from=5s", "from"},
	        {"summary?from=5&to=5", "later"},
	        {"summary?ranks=-1", "ranks"},
	        {"summary?ranks=0-4", "ranks"},
	        {"summary?functions=99999", "functions"},
	        {"stack", "location"},
	        {"stack?location=4", "location"},
	        {"stack?location=0&depth=257", "depth"},
	        {"counter?counter=0", "no counter"},
	        {"functions?sort=name", "exclusive, inclusive, calls"},
	        {"spread?function=0&bins=0", "bins"},
	        {"matrix?bins=513", "bins"},
	        {"sizes?senders=9", "senders"},
	        {"at?location=0", "time"},
	        {"search?function=x", "function"},
	        {"search?function=0&direction=%22%0A", "direction"},
	        {"search?function=0&location=7", "location"},
	};
	g_autofree char *anchor = generate("");
	g_autoptr(ViewIndex) index = open_index(anchor, INDEX_OVERLAY);
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		expect_outcome(index, bad[i][0], QUERY_REFUSED, bad[i][1]);
	expect_outcome(index, "everything", QUERY_UNKNOWN, "everything");
	json_decref(ask(index, "timeline?rows=0-3/1&from=-1e18&to=1e18&width=1"));
	json_decref(ask(index, "stack?location=0&from=1e18"));
}

static void a_truncated_or_stale_index_is_rebuilt(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = generate("--events 20000 --ranks-per-node 2 --clock-offset-us 50");
	json_auto_t *wanted = answers_at(anchor, INDEX_OVERLAY);
	const char *const names[] = {"view-timeline", "view-overlay", "view-bands", "analysis.sqlite"};
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(names); i++) {
		g_autofree char *path = derived_path(anchor, names[i / 2]);
		assert_int_equal(level_on_opening(anchor), INDEX_OVERLAY);
		assert_int_equal(truncate(path, i % 2 && i < 6 ? size_of(path) - 1 : 0), 0);
		assert_int_equal(level_on_opening(anchor), i < 2 ? INDEX_DEFINITIONS : INDEX_TIMELINE);
		json_auto_t *again = answers_at(anchor, INDEX_OVERLAY);
		assert_true(json_equal(again, wanted));
	}
	g_autofree char *other = generate("--events 30000 --seed 2");
	g_autofree char *place = g_path_get_dirname(anchor), *other_place = g_path_get_dirname(other);
	assert_true(files_remove_tree(place));
	assert_int_equal(rename(other_place, place), 0);
	assert_int_equal(level_on_opening(anchor), INDEX_DEFINITIONS);
}

static void the_analysis_is_kept_if_only_the_bands_are_missing(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = generate("--events 20000 --ranks-per-node 2 --clock-offset-us 50");
	json_auto_t *wanted = answers_at(anchor, INDEX_OVERLAY);
	g_autofree char *bands = derived_path(anchor, "view-bands"),
	                *analysis = derived_path(anchor, "analysis.sqlite"),
	                *second_name = derived_path(anchor, "kept");
	assert_int_equal(link(analysis, second_name), 0);
	assert_int_equal(unlink(bands), 0);
	json_auto_t *again = answers_at(anchor, INDEX_OVERLAY);
	assert_true(json_equal(again, wanted));
	struct stat status;
	assert_int_equal(stat(analysis, &status), 0);
	assert_int_equal(status.st_nlink, 2);
}

/* The sanitizers are the judges. */
static void survive_damage(const char *anchor, const char *name)
{
	json_auto_t *sound = answers_at(anchor, INDEX_OVERLAY);
	g_autofree char *path = derived_path(anchor, name), *bytes = NULL;
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	gsize size;
	int spoilt = 0;
	assert_true(g_file_get_contents(path, &bytes, &size, NULL));
	for (int round = 0; round < 40; round++) {
		g_autofree char *copy = g_memdup2(bytes, size);
		for (int hits = 1 << round % 10; hits--;)
			copy[g_rand_int_range(dice, 0, (gint32)size)] = (char)(round % 3 ? g_rand_int(dice) : 0xff);
		assert_true(g_file_set_contents_full(path, copy, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
		g_autoptr(ViewIndex) index = open_index(anchor, INDEX_DEFINITIONS);
		index->digests_all = round % 8 == 7;
		json_auto_t *answers = all_answers(index);
		spoilt += !json_equal(answers, sound);
	}
	assert_true(spoilt > 0);
	assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
}

static void a_damaged_index_crashes_nothing(G_GNUC_UNUSED void **state)
{
	g_autofree char *regular = generate("--events 30000 --ranks 3"), *odd = write_odd_trace(random_calls, "other");
	survive_damage(regular, "view-timeline");
	survive_damage(regular, "view-overlay");
	survive_damage(odd, "view-timeline");
	g_autofree char *wide = generate("--events 80000 --ranks 40 --functions 2");
	survive_damage(wide, "view-bands");
}

static void a_failed_write_is_told_and_leaves_nothing(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = generate(""), *place = derived_directory(anchor, NULL);
	g_autoptr(ViewIndex) index = open_index(anchor, INDEX_DEFINITIONS);
	struct rlimit usual;
	getrlimit(RLIMIT_FSIZE, &usual);
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max});
	gboolean ok = index_build(index, &(struct crew){.threads = 2, .tasks = 1}, INDEX_OVERLAY, NULL);
	setrlimit(RLIMIT_FSIZE, &usual);
	assert_false(ok);
	expect_outcome(index, "summary", QUERY_NOT_READY, "view-timeline: File too large");
	g_autoptr(GPtrArray) left = files_list(place, "");
	assert_int_equal(left->len, 0);
}

static off_t size_of_all(const char *place, const char *prefix)
{
	g_autoptr(GPtrArray) names = files_list(place, "");
	off_t sum = 0;
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = g_build_filename(place, names->pdata[i], NULL);
		sum += g_str_has_prefix(names->pdata[i], prefix) ? size_of(path) : 0;
	}
	return sum;
}

static void the_index_takes_at_most_half_the_archive(G_GNUC_UNUSED void **state)
{
	const char *const traces[] = {"--events 100000 --ranks 2 --pattern halo",
	                              "--events 100000 --ranks 2 --pattern pingpong",
	                              "--events 100000 --ranks 2 --pattern allreduce",
	                              "--events 100000 --ranks 2 --pattern alltoall",
	                              "--events 8000 --ranks 64",
	                              "--events 16000 --ranks 64",
	                              "--events 47000 --ranks 64",
	                              "--events 130000 --ranks 64"};
	for (size_t i = 0; i < G_N_ELEMENTS(traces); i++) {
		g_autofree char *anchor = generate(traces[i]), *place = g_path_get_dirname(anchor);
		g_autofree char *events = g_build_filename(place, "traces", NULL),
		                *derived = derived_directory(anchor, NULL);
		g_autoptr(ViewIndex) index = open_index(anchor, INDEX_DEFINITIONS);
		/* With more threads, the room that they leave unused depends on how they share the locations. */
		assert_true(index_build(index, &(struct crew){.threads = 1, .tasks = 1}, INDEX_OVERLAY, NULL));
		assert_in_range(size_of_all(derived, "view-"), 1, size_of_all(events, "") / 2);
	}
}

static void ruin_series(const char *anchor, const char *name, const struct index_file *file, enum series_kind kind)
{
	g_autofree char *path = derived_path(anchor, name);
	int fd = open(path, O_WRONLY);
	struct series series;
	for (uint32_t location = 0; location < file->header->location_count; location++) {
		assert_true(index_file_series(file, location, kind, &series));
		off_t top = series_top(&series).data - (const uint8_t *)file->header;
		assert_int_equal(pwrite(fd, (char[8]){0}, 8, top), 8);
	}
	close(fd);
}

static void digests_answer_any_range_without_the_index(G_GNUC_UNUSED void **state)
{
	static const char *const subjects[] = {"spread?function=18", "matrix?bins=3", "sizes?ranks=1-6",
	                                       "summary?functions=18"};
	g_autofree char *anchor = generate("--events 80000 --ranks 8 --functions 2");
	g_autoptr(ViewIndex) index = open_index(anchor, INDEX_OVERLAY);
	json_auto_t *sound = json_array();
	for (size_t i = 0; i < G_N_ELEMENTS(subjects); i++) {
		json_array_append_new(sound, ask(index, "%s&from=7e6&to=7.9e6", subjects[i]));
		index->digests_all = true;
		json_decref(ask(index, "%s", subjects[i]));
		index->digests_all = false;
	}
	ruin_series(anchor, "view-timeline", index->timeline, SERIES_STEPS);
	ruin_series(anchor, "view-overlay", index->overlay, SERIES_SENDS);
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(subjects); i++) {
		index->digests_all = i % 2;
		json_auto_t *answer = ask(index, "%s&from=7e6&to=7.9e6", subjects[i / 2]);
		assert_int_equal(json_equal(answer, json_array_get(sound, i / 2)), index->digests_all);
	}
}

static const char *function_18(const char *key, G_GNUC_UNUSED void *context)
{
	return g_str_equal(key, "function") ? "18" : NULL;
}

/* The sanitizers are the judges. */
static void an_index_may_be_closed_while_it_is_digested(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = generate("--events 80000");
	for (int round = 0; round < 2; round++) {
		g_autoptr(ViewIndex) index = open_index(anchor, INDEX_OVERLAY);
		index->digests_all = true;
		for (int i = 0; i < REQUESTS_FOR_A_DIGEST; i++) {
			g_autoptr(GBytes) answer = NULL;
			assert_int_equal(query_answer(index, "spread", function_18, NULL, &answer), QUERY_ANSWERED);
		}
	}
}

/* As with 4,096 ranks of two calls each, which take too long to write here. */
static void a_grid_may_have_fewer_bytes_than_locations(G_GNUC_UNUSED void **state)
{
	g_autofree char *path = g_build_filename(directory, "bands", NULL);
	struct crew crew = {.threads = 1, .tasks = 1};
	g_autoptr(IndexStore) store = index_store_create(path, 1, &crew, NULL);
	store_add_series(store_worker(store, 0), &(struct stored_series){.kind = SERIES_GRID, .count = 4096});
	assert_true(store_end_location(store_worker(store, 0), 0, 0, NULL));
	assert_true(index_store_publish(store, "archive", false, NULL));
	struct index_file *file = index_file_open(path, &(struct index_expectation){"archive", 1, 1});
	struct series grid;
	assert_true(index_file_series(file, 0, SERIES_GRID, &grid));
	assert_true(grid.size < grid.stored->count);
	index_file_unref(file);
}

/* Their locations' own steps are ruined, so only the bands can give these answers. */
static void views_from_afar_do_not_read_each_location(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = generate("--events 300000 --ranks 128 --functions 2");
	g_autoptr(ViewIndex) index = open_index(anchor, INDEX_OVERLAY);
	static const char *const wide[] = {"summary?width=50", "timeline?rows=0-127/32&width=50", "functions"};
	json_auto_t *sound = json_array(), *own = ask(index, "timeline?rows=5");
	for (size_t i = 0; i < G_N_ELEMENTS(wide); i++)
		json_array_append_new(sound, ask(index, "%s", wide[i]));
	ruin_series(anchor, "view-timeline", index->timeline, SERIES_STEPS);
	json_auto_t *ruined = ask(index, "timeline?rows=5");
	assert_false(json_equal(ruined, own));
	for (size_t i = 0; i < G_N_ELEMENTS(wide); i++) {
		json_auto_t *answer = ask(index, "%s", wide[i]);
		assert_true(json_equal(answer, json_array_get(sound, i)));
	}
}

/* Threads stand in for the tasks. */
static pthread_barrier_t barrier;
static uint64_t *contributions[TASKS];
static __thread unsigned own_task;
static const char *shared_anchor;

static void sum_over_tasks(uint64_t *values, size_t count)
{
	contributions[own_task] = g_memdup2(values, count * sizeof(*values));
	pthread_barrier_wait(&barrier);
	for (unsigned task = 0; task < TASKS; task++)
		for (size_t i = 0; i < count && task != own_task; i++)
			values[i] += contributions[task][i];
	pthread_barrier_wait(&barrier);
	g_free(contributions[own_task]);
}

static void *run_task(void *task)
{
	own_task = GPOINTER_TO_UINT(task);
	struct crew crew = {.threads = 2, .task = own_task, .tasks = TASKS, .spans_nodes = true, .sum = sum_over_tasks};
	g_autoptr(ViewIndex) index = index_open(shared_anchor, NULL);
	return GINT_TO_POINTER(index_build(index, &crew, INDEX_OVERLAY, NULL));
}

static void tasks_build_the_same_index_as_threads(G_GNUC_UNUSED void **state)
{
	const char *options = "--events 40000 --ranks 7 --threads 2 --ranks-per-node 4 --clock-offset-us 50";
	g_autofree char *alone = generate(options), *together = generate(options);
	GThread *tasks[TASKS];
	shared_anchor = together;
	pthread_barrier_init(&barrier, NULL, TASKS);
	for (unsigned task = 0; task < TASKS; task++)
		tasks[task] = g_thread_new("task", run_task, GUINT_TO_POINTER(task));
	for (unsigned task = 0; task < TASKS; task++)
		assert_non_null(g_thread_join(tasks[task]));
	json_auto_t *wanted = answers_at(alone, INDEX_OVERLAY), *got = answers_at(together, INDEX_DEFINITIONS);
	assert_true(json_equal(got, wanted));
	g_autofree char *place = derived_directory(together, NULL);
	g_autoptr(GPtrArray) left = files_list(place, ".tmp");
	assert_int_equal(left->len, 0);
}

static void *build_alone(void *index)
{
	return GINT_TO_POINTER(index_build(index, &(struct crew){.threads = 2, .tasks = 1}, INDEX_OVERLAY, NULL));
}

static void queries_are_answered_while_the_index_is_replaced(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = generate("--events 100000 --ranks-per-node 2 --clock-offset-us 50");
	g_autoptr(ViewIndex) index = open_index(anchor, INDEX_TIMELINE);
	GThread *builder = g_thread_new("build", build_alone, index);
	for (int round = 0; round < 2000 && index_status(index).level < INDEX_OVERLAY; round++)
		json_decref(ask(index, "timeline?rows=0-3/1"));
	assert_non_null(g_thread_join(builder));
	json_auto_t *got = all_answers(index), *reopened = answers_at(anchor, INDEX_DEFINITIONS);
	assert_true(json_equal(got, reopened));
}

/* The analysis cannot be stored, so a timeline that waited for it would never come. */
static void the_first_timeline_comes_before_the_analysis(G_GNUC_UNUSED void **state)
{
	g_autofree char *anchor = generate("--events 10000");
	g_autoptr(ViewIndex) index = index_open(anchor, NULL);
	assert_int_equal(g_mkdir_with_parents(index_analysis_path(index), 0700), 0);
	assert_null(build_alone(index));
	assert_int_equal(index_status(index).level, INDEX_TIMELINE);
	json_auto_t *answer = ask(index, "timeline?rows=0-3/1");
	assert_int_equal(json_array_size(json_object_get(answer, "rows")), 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(queries_wait_for_their_level),
	        cmocka_unit_test(the_first_timeline_comes_before_the_analysis),
	        cmocka_unit_test(bad_parameters_are_refused_by_name),
	        cmocka_unit_test(a_truncated_or_stale_index_is_rebuilt),
	        cmocka_unit_test(the_analysis_is_kept_if_only_the_bands_are_missing),
	        cmocka_unit_test(a_damaged_index_crashes_nothing),
	        cmocka_unit_test(a_failed_write_is_told_and_leaves_nothing),
	        cmocka_unit_test(the_index_takes_at_most_half_the_archive),
	        cmocka_unit_test(a_grid_may_have_fewer_bytes_than_locations),
	        cmocka_unit_test(views_from_afar_do_not_read_each_location),
	        cmocka_unit_test(digests_answer_any_range_without_the_index),
	        cmocka_unit_test(an_index_may_be_closed_while_it_is_digested),
	        cmocka_unit_test(tasks_build_the_same_index_as_threads),
	        cmocka_unit_test(queries_are_answered_while_the_index_is_replaced),
	};
	return cmocka_run_group_tests(tests, make_directory, remove_directory);
}
