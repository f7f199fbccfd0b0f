/* Writes analysis.sqlite. */
#include "analyze/result.h"

#include "analyze/analysis_schema.h"
#include "analyze/leftovers.h"
#include "common/files.h"
#include "common/profile.h"
#include "common/profile_schema.h"

#include <unistd.h>

static const char *const statements[STATEMENTS] = {
        [INSERT_LOCATION] = "INSERT INTO location VALUES (?, ?, ?, ?)",
        [INSERT_FUNCTION] = "INSERT INTO function VALUES (?, ?, ?, NULL, ?, nullif(?, 0))",
        [INSERT_PATH] = "INSERT INTO path VALUES (?, nullif(?, -1), ?, ?, ?, ?)",
        [INSERT_METRIC] = "INSERT INTO metric VALUES (?, ?, ?)",
        [INSERT_HOT_LINE] = (PROFILE_ADD_HOT_LINE),
        [INSERT_MESSAGE_SIZE] = (PROFILE_ADD_MESSAGE_SIZE),
        [INSERT_FACT] = "INSERT INTO fact VALUES (?, ?)",
        [INSERT_FLAW] = "INSERT INTO flaw VALUES (?)",
        [INSERT_ACTIVITY] = "INSERT INTO activity VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [INSERT_DELAY_LINE] = "INSERT INTO delay_line VALUES (?, ?, ?, ?)",
        [INSERT_WORST_WAIT] = "INSERT INTO worst_wait VALUES (?, ?, ?, ?, ?, nullif(?, -1))",
        [INSERT_LONGEST_CALL] = "INSERT INTO longest_call VALUES (?, ?, ?, ?)",
};

static int64_t or_null(uint32_t index)
{
	return index == TRACE_NONE ? -1 : I(index);
}

static void write_metrics(struct result *result)
{
	static const struct {
		enum profile_metric name;
		const char *unit;
	} metrics[METRIC_FIRST_WAIT] = {[COUNT_CALLS] = {PROFILE_CALLS, "count"},
	                                [COUNT_SENT] = {PROFILE_BYTES_SENT, "bytes"},
	                                [COUNT_RECEIVED] = {PROFILE_BYTES_RECEIVED, "bytes"},
	                                [COUNT_WRITTEN] = {PROFILE_BYTES_WRITTEN, "bytes"},
	                                [COUNT_READ] = {PROFILE_BYTES_READ, "bytes"},
	                                [METRIC_SAMPLES] = {PROFILE_SAMPLES, "count"},
	                                [METRIC_TIME] = {PROFILE_TIME, "s"},
	                                [METRIC_CRITICAL_PATH] = {PROFILE_CRITICAL_PATH, "s"},
	                                [METRIC_DELAY_COST] = {PROFILE_DELAY_COST, "s"}};
	for (int metric = 0; metric < METRIC_FIRST_WAIT; metric++)
		if (metric != METRIC_SAMPLES || result->analysis->trace->context_count)
			database_write(&result->out, INSERT_METRIC, "itt", I(metric),
			               profile_metric_name(metrics[metric].name), metrics[metric].unit);
	for (int kind = 0; kind < WAIT_KIND_COUNT; kind++)
		database_write(&result->out, INSERT_METRIC, "itt", I(METRIC_FIRST_WAIT + kind),
		               profile_metric_name(PROFILE_WAITS + kind), "s");
}

static uint64_t call_key(uint32_t function, uint32_t site)
{
	return (uint64_t)function << 32 | site;
}

static struct index_map find_inlined_calls(const struct path_tree *tree)
{
	struct index_map calls = {0};
	const struct trace_context *contexts = tree->trace->contexts;
	for (const struct trace_context *frame = contexts; frame < contexts + tree->trace->context_count; frame++)
		if (frame->is_inlined && tree->region_functions[frame->region])
			*index_map_at(&calls, call_key(tree->region_functions[frame->region],
			                               contexts[frame->parent].site)) = 1;
	return calls;
}

/* Those that have neither a value nor a descendant with one are left out, and so are their functions. */
static void write_paths(struct result *result)
{
	const struct path_tree *tree = result->analysis->paths;
	g_autofree bool *is_called = g_new0(bool, tree->functions->len);
	struct index_map inlined = find_inlined_calls(tree);
	for (uint32_t i = tree->paths->len; --i;)
		if (path_at(tree, i)->is_used)
			paths_use(result->analysis->paths, path_at(tree, i)->parent);
	for (uint32_t i = 0; i < tree->paths->len; i++) {
		const struct path *path = path_at(tree, i);
		if (i && !path->is_used)
			continue;
		const struct function *caller = i ? function_at(tree, path_at(tree, path->parent)->function) : NULL;
		is_called[path->function] = true;
		database_write(&result->out, INSERT_PATH, "iiitti", I(i), or_null(path->parent), I(path->function),
		               path->site == TRACE_NONE ? NULL : tree->trace->sites[path->site].text,
		               caller && caller->kind != REGION_PROGRAM ? caller->name : NULL,
		               *index_map_at(&inlined, call_key(path->function, path->site)));
	}
	index_map_clear(&inlined);
	for (uint32_t i = 0; i < tree->functions->len; i++) {
		const struct function *function = function_at(tree, i);
		if (is_called[i])
			database_write(&result->out, INSERT_FUNCTION, "ittti", I(i), function->name,
			               trace_kind_name(function->kind), function->file, I(function->line));
	}
}

static void write_location(struct result *result, uint32_t location)
{
	const struct analysis *analysis = result->analysis;
	const struct trace_location *place = &analysis->trace->locations[location];
	database_write(&result->out, INSERT_LOCATION, "iiit", I(location), I(place->rank), I(place->thread),
	               analysis->trace->processes[place->rank].node);
	const struct activities *activities = table_rows(analysis->tables[TABLE_ACTIVITIES], location, NULL);
	double seconds[ACTIVITIES];
	for (int activity = 0; activity < ACTIVITIES; activity++)
		seconds[activity] = (double)activities->times[activity] * result->unit_s;
	const struct timeline *line = &analysis->timelines[location];
	/* A process that only computes has no calls. */
	if (place->kind == LOCATION_THREAD && (line->step_count > 2 || (!place->thread && line->outline->flaws.events)))
		database_write(&result->out, INSERT_ACTIVITY, "iddddddd", I(location), seconds[ACTIVITY_USEFUL],
		               seconds[ACTIVITY_MPI], seconds[ACTIVITY_IO], seconds[ACTIVITY_DEVICE],
		               seconds[ACTIVITY_OPENMP], seconds[ACTIVITY_IDLE],
		               (double)activities->in_teams * result->unit_s);
}

struct placed_extreme {
	uint32_t path, location;
	struct extreme extreme;
};

static void write_extremes(struct result *result)
{
	const struct analysis *analysis = result->analysis;
	g_autoptr(GArray) longest = g_array_new(FALSE, TRUE, sizeof(struct placed_extreme));
	struct index_map indexes = {0};
	for (uint32_t location = 0, count; location < analysis->trace->location_count; location++) {
		const struct extreme *extremes = table_rows(analysis->tables[TABLE_EXTREMES], location, &count);
		table_pass(analysis->tables[TABLE_EXTREMES], count);
		for (uint32_t i = 0; i < count; i++) {
			uint32_t path =
			        analysis->paths->of_nodes[analysis->timelines[location].first_node + extremes[i].node];
			struct placed_extreme *known = index_map_row(&indexes, (uint64_t)path << 32 | extremes[i].kind,
			                                             longest, sizeof(*known));
			if (extremes[i].end - extremes[i].begin > known->extreme.end - known->extreme.begin)
				*known = (struct placed_extreme){path, location, extremes[i]};
		}
	}
	index_map_clear(&indexes);
	for (guint i = 0; i < longest->len; i++) {
		const struct placed_extreme *found = &g_array_index(longest, struct placed_extreme, i);
		double begin_s = (double)found->extreme.begin * result->unit_s,
		       end_s = (double)found->extreme.end * result->unit_s;
		paths_use(analysis->paths, found->path);
		if (found->extreme.kind == WAIT_KIND_COUNT)
			database_write(&result->out, INSERT_LONGEST_CALL, "iidd", I(found->path), I(found->location),
			               begin_s, end_s);
		else
			database_write(&result->out, INSERT_WORST_WAIT, "iiiddi", I(found->path),
			               I(METRIC_FIRST_WAIT + found->extreme.kind), I(found->location), begin_s, end_s,
			               or_null(found->extreme.cause));
	}
}

static void write_clock_facts(struct result *result)
{
	const struct trace *trace = result->analysis->trace;
	int64_t largest_ns = 0;
	for (uint32_t location = 0; trace->jumps && location < trace->location_count; location++)
		for (guint i = 0; trace->jumps[location] && i < trace->jumps[location]->len; i++)
			largest_ns =
			        MAX(largest_ns, g_array_index(trace->jumps[location], struct clock_jump, i).shift_ns);
	database_write(&result->out, INSERT_FACT, "ti", "clock_violations", I(result->analysis->violations));
	database_write(&result->out, INSERT_FACT, "ti", "clock_repaired", I(trace->jumps != NULL));
	database_write(&result->out, INSERT_FACT, "td", "largest_shift_s", (double)largest_ns / 1e9);
}

static void write_facts(struct result *result)
{
	const struct analysis *analysis = result->analysis;
	const struct totals *totals = &analysis->totals;
	struct database_writer *out = &result->out;
	int64_t events = 0, first_ns = INT64_MAX, last_ns = 0;
	for (uint32_t location = 0; location < analysis->trace->location_count; location++) {
		const struct outline *outline = analysis->timelines[location].outline;
		events += I(outline->flaws.events);
		first_ns = outline->flaws.events ? MIN(first_ns, outline->first_ns) : first_ns;
		last_ns = MAX(last_ns, outline->last_ns);
	}
	database_write(out, INSERT_FACT, "ti", "version", I(ANALYSIS_VERSION));
	database_write(out, INSERT_FACT, "tt", "fingerprint", analysis->archive_state.fingerprint);
	database_write(out, INSERT_FACT, "ti", "anchor_changed_ns", analysis->archive_state.anchor_changed_ns);
	database_write(out, INSERT_FACT, "ti", "files_changed", analysis->archive_state.files_changed);
	if (analysis->trace->creator)
		database_write(out, INSERT_FACT, "tt", "creator", analysis->trace->creator);
	database_write(out, INSERT_FACT, "tt", "program", function_at(analysis->paths, 0)->name);
	database_write(out, INSERT_FACT, "ti", "events", events);
	database_write(out, INSERT_FACT, "ti", "messages", I(totals->messages));
	database_write(out, INSERT_FACT, "ti", "unmatched_messages",
	               I(totals->unmatched_sends + totals->unmatched_receives));
	database_write(out, INSERT_FACT, "ti", "has_gaps", I(analysis->has_gaps));
	database_write(out, INSERT_FACT, "td", "duration_s",
	               (double)MAX(MIN(last_ns, analysis->to_ns) - MAX(first_ns, analysis->from_ns), 0) / 1e9);
	database_write(out, INSERT_FACT, "td", "critical_path_s", (double)totals->critical * result->unit_s);
	database_write(out, INSERT_FACT, "td", "begin_s", (double)analysis->begin * result->unit_s);
	database_write(out, INSERT_FACT, "td", "end_s", (double)analysis->end * result->unit_s);
	database_write(out, INSERT_FACT, "td", "ideal_s", (double)totals->ideal * result->unit_s);
	write_clock_facts(result);
}

static gboolean write_large_tables(struct result *result, const char *path, GError **error)
{
	database_writer_open(&result->out, path, BULK_PRAGMAS PROFILE_SCHEMA ANALYSIS_SCHEMA, NULL, 0);
	if (!database_writer_close(&result->out, error))
		return FALSE;
	struct bulk_file *file = bulk_open(path);
	result_write_rows(result, file);
	return bulk_close(file, error);
}

static gboolean write_small_tables(struct result *result, const char *path, GError **error)
{
	database_writer_open(&result->out, path, "", statements, STATEMENTS);
	write_metrics(result);
	for (uint32_t location = 0; location < result->analysis->trace->location_count; location++)
		write_location(result, location);
	result_write_sums(result);
	write_extremes(result);
	write_paths(result);
	write_facts(result);
	result_write_flaws(result);
	return database_writer_close(&result->out, error);
}

gboolean write_result(const struct analysis *analysis, const char *path, GError **error)
{
	g_autofree char *directory = g_path_get_dirname(path), *temporary = files_temporary(directory);
	struct result result = {analysis, .unit_s = (double)(1LL << analysis->unit_bits) / 1e9};
	leftovers_set_file(temporary);
	gboolean ok = write_large_tables(&result, temporary, error) && write_small_tables(&result, temporary, error) &&
	              files_publish(temporary, path, error);
	index_map_clear(&result.line_samples);
	index_map_clear(&result.line_costs_ns);
	index_map_clear(&result.sizes);
	if (!ok)
		unlink(temporary);
	leftovers_set_file(NULL);
	return ok;
}
