/* Lists the instrumented functions that were dropped. */
#include "merge/domain.h"

#define DROPPED_FUNCTIONS                                                                                              \
	"SELECT function.name, file, line, sum(value) FROM value JOIN path ON path.id = value.path "                   \
	"JOIN function ON function.id = path.function "                                                                \
	"WHERE kind = 'dropped' AND metric = (SELECT id FROM metric WHERE name = 'calls') "                            \
	"GROUP BY function.id ORDER BY sum(value) DESC, function.name"

struct dropped {
	const struct run_outputs *outputs;
	bool any;
};

static void *open_list(const struct run_outputs *outputs)
{
	return g_memdup2(&(struct dropped){.outputs = outputs}, sizeof(struct dropped));
}

static void add_thread(void *state, const struct named_table *named, OTF2_DefWriter *local G_GNUC_UNUSED)
{
	((struct dropped *)state)->any |= facts_all(&named->process->facts, FACT_DROPPED_FUNCTION)->len > 0;
}

static json_t *function_json(sqlite3_stmt *row)
{
	json_t *function = json_object();
	experiment_set_text(function, "name", (const char *)sqlite3_column_text(row, 0));
	experiment_set_text(function, "file", (const char *)sqlite3_column_text(row, 1));
	if (sqlite3_column_int(row, 2))
		json_object_set_new(function, "line", json_integer(sqlite3_column_int(row, 2)));
	json_object_set_new(function, "calls_recorded", json_integer(sqlite3_column_int64(row, 3)));
	return function;
}

static void close_list(void *state)
{
	g_autofree struct dropped *dropped = state;
	sqlite3_stmt *rows;
	if (!dropped->any || sqlite3_prepare_v2(dropped->outputs->profile, DROPPED_FUNCTIONS, -1, &rows, NULL))
		return;
	json_t *list = json_array();
	while (sqlite3_step(rows) == SQLITE_ROW)
		json_array_append_new(list, function_json(rows));
	sqlite3_finalize(rows);
	json_object_set_new(dropped->outputs->record->json, "dropped_functions", list);
}

const struct domain functions_domain = {.open = open_list, .add_thread = add_thread, .close = close_list};
