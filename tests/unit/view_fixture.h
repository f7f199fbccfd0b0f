/* What the tests of the viewer's index share: a private directory, generated traces, and queries. */
#pragma once

#include "common/files.h"
#include "view/digest.h"

#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

#define REFERENCES "../shared/traces"

static char *directory;

static inline int make_directory(G_GNUC_UNUSED void **state)
{
	directory = g_dir_make_tmp("view.XXXXXX", NULL);
	return !directory || !g_setenv("XDG_CACHE_HOME", directory, TRUE);
}

static inline int remove_directory(G_GNUC_UNUSED void **state)
{
	return !files_remove_tree(directory);
}

static inline char *new_trace_directory(void)
{
	static int count;
	return g_strdup_printf("%s/trace-%d", directory, count++);
}

/* Returns the anchor's path. */
static inline char *generate(const char *options)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL), *beside = g_path_get_dirname(self);
	g_autofree char *place = new_trace_directory();
	g_autofree char *command = g_strdup_printf("'%s/../programs/generate_trace' '%s' %s", beside, place, options);
	int status;
	assert_true(g_spawn_command_line_sync(command, NULL, NULL, &status, NULL));
	assert_int_equal(status, 0);
	return g_build_filename(place, "traces.otf2", NULL);
}

static inline struct view_index *open_index(const char *anchor, enum index_level level)
{
	GError *error = NULL;
	struct crew crew = {.threads = 3, .tasks = 1};
	struct view_index *index = index_open(anchor, &error);
	if (!index || !index_build(index, &crew, level, &error))
		fail_msg("%s", error->message);
	return index;
}

static inline const char *find_parameter(const char *key, void *parameters)
{
	return g_hash_table_lookup(parameters, key);
}

/* `request` is `name?key=value&key=value`. With index->digests_all, the answer comes from a digest if there is any. */
static inline enum query_outcome send_request(struct view_index *index, const char *request, json_t **answer)
{
	g_auto(GStrv) parts = g_strsplit(request, "?", 2);
	g_autoptr(GHashTable) parameters = g_uri_parse_params(parts[1] ?: "", -1, "&", G_URI_PARAMS_NONE, NULL);
	g_autoptr(GBytes) bytes = NULL;
	for (int i = 0; i < REQUESTS_FOR_A_DIGEST && index->digests_all; i++) {
		query_answer(index, parts[0], find_parameter, parameters, &bytes);
		g_bytes_unref(bytes);
		digests_wait();
	}
	enum query_outcome outcome = query_answer(index, parts[0], find_parameter, parameters, &bytes);
	*answer = json_loadb(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), JSON_REJECT_DUPLICATES, NULL);
	if (!json_is_object(*answer))
		fail_msg("%s gives no JSON object", request);
	return outcome;
}

static char last_request[256];

static inline G_GNUC_PRINTF(2, 3) json_t *ask(struct view_index *index, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_vsnprintf(last_request, sizeof(last_request), format, arguments);
	va_end(arguments);
	json_t *answer;
	if (send_request(index, last_request, &answer) != QUERY_ANSWERED)
		fail_msg("%s: %s", last_request, json_string_value(json_object_get(answer, "error")));
	return answer;
}

static inline int64_t number(const json_t *object, const char *key)
{
	assert_true(json_is_integer(json_object_get(object, key)));
	return json_integer_value(json_object_get(object, key));
}

static inline int64_t item(const json_t *array, size_t index)
{
	assert_true(json_is_number(json_array_get(array, index)));
	const json_t *value = json_array_get(array, index);
	return json_is_integer(value) ? json_integer_value(value) : (int64_t)json_real_value(value);
}

#define expect_near(got, wanted, margin)                                                                               \
	do {                                                                                                           \
		long double got_ = (got), wanted_ = (wanted);                                                          \
		if (!(ABS(got_ - wanted_) <= (margin)))                                                                \
			fail_msg("%s: %s is %.18Lg, not %.18Lg", last_request, #got, got_, wanted_);                   \
	} while (0)
#define expect_equal(got, wanted) expect_near(got, wanted, 0)
