/* Runs the stages of an analysis, and checks stored ones. */
#include "analyze/channels.h"
#include "analyze/result.h"
#include "common/database.h"
#include "common/headroom.h"

#include <unistd.h>

/* The default limit of memory, which leaves room for what comes in between two checks. */
#define MEMORY_BYTES_AN_EVENT 11.7
#define LEAST_MEMORY_BYTES (64ULL << 20)
#define MOST_MEMORY_BYTES (960ULL << 20)
/* Enough for that and for the tables in files. */
#define ALL_BYTES_AN_EVENT 40

/* The kernel kills at a cgroup's limit, such as that of a job whose script asks for a report. */
static uint64_t default_memory_bytes(const struct trace *trace, const struct crew *crew)
{
	double wanted = (double)trace->events / crew->tasks * MEMORY_BYTES_AN_EVENT;
	uint64_t share = headroom_now_bytes() / 4 * 3 / (1 + crew->neighbours);
	return MIN((uint64_t)CLAMP(wanted, LEAST_MEMORY_BYTES, MOST_MEMORY_BYTES), MAX(share, 1 << 20));
}

static const char *usable_tmpdir(const struct trace *trace, const struct crew *crew)
{
	const char *tmpdir = g_getenv("TMPDIR");
	if (!tmpdir || crew->spans_nodes || access(tmpdir, W_OK))
		return NULL;
	return path_is_memory(tmpdir) && headroom_now_bytes() / ALL_BYTES_AN_EVENT < trace->events ? NULL : tmpdir;
}

/* Repaired clocks run ahead, so a step has room for twice the time. */
static unsigned unit_bits_for(int64_t length_ns)
{
	return MAX((int)g_bit_storage(length_ns) + 1 - (64 - NODE_BITS), 0);
}

static void forget_pass(struct analysis *analysis)
{
	for (enum table_name name = 0; name < TABLES; name++)
		stage_drop(analysis, name);
	g_clear_pointer(&analysis->groups, groups_free);
	g_clear_pointer(&analysis->paths, paths_free);
	g_clear_pointer(&analysis->minor_delays, g_free);
	memset(analysis->process_sizes, 0, analysis->trace->process_count * sizeof(uint64_t));
	analysis->node_count = analysis->op_count = analysis->wait_count = analysis->instance_count =
	        analysis->chunk_count = 0;
	analysis->totals = (struct totals){0};
}

/* Events that go far past the declared length need a larger unit of time. */
static gboolean read_in_fitting_unit(struct analysis *analysis, GError **error)
{
	forget_pass(analysis);
	if (!read_timelines(analysis, error))
		return FALSE;
	int64_t last_ns = 0;
	for (uint32_t location = 0; location < analysis->trace->location_count; location++)
		last_ns = MAX(last_ns, analysis->timelines[location].outline->last_ns);
	if (unit_bits_for(last_ns / 2) <= analysis->unit_bits)
		return TRUE;
	analysis->unit_bits = unit_bits_for(last_ns);
	forget_pass(analysis);
	return read_timelines(analysis, error);
}

static void *unify_paths(void *analysis)
{
	return paths_unify(analysis);
}

/* One thread joins the call trees, which matching does not need. */
static gboolean match_and_unify(struct analysis *analysis, GError **error)
{
	GThread *unifier = analysis->crew->threads > 1 ? g_thread_try_new("unify", unify_paths, analysis, NULL) : NULL;
	gboolean ok =
	        index_channels(analysis, error) && link_ops(analysis, error) && summarise_collectives(analysis, error);
	analysis->paths = unifier ? g_thread_join(unifier) : paths_unify(analysis);
	stage_drop(analysis, TABLE_NODE_PLACES);
	return ok;
}

static gboolean find_all_waits(struct analysis *analysis, GError **error)
{
	return read_in_fitting_unit(analysis, error) && match_and_unify(analysis, error) && find_waits(analysis, error);
}

/* Repairing needs the whole trace. Once it has moved any time, the trace is read again through the repaired clocks. */
static gboolean find_waits_on_true_clocks(struct analysis *analysis, GError **error)
{
	const struct analysis_options *options = analysis->options;
	bool is_part = options->from_ns || options->to_ns;
	if (!options->keeps_clocks) {
		if (!find_all_waits(analysis, error))
			return FALSE;
		analysis->violations = analysis->totals.violations;
		if (analysis->violations && !repair_clocks(analysis, error))
			return FALSE;
		if (!analysis->trace->jumps && !is_part)
			return TRUE;
	}
	analysis->from_ns = options->from_ns;
	analysis->to_ns = options->to_ns ? MAX(options->to_ns, options->from_ns) : INT64_MAX;
	gboolean ok = find_all_waits(analysis, error);
	if (options->keeps_clocks)
		analysis->violations = analysis->totals.violations;
	return ok;
}

static gboolean finish(struct analysis *analysis, const char *path, GError **error)
{
	stage_drop_details(analysis);
	stage_make(analysis, TABLE_SCRATCH, 0);
	return crew_agree(analysis->crew, analysis->crew->task || write_result(analysis, path, error), error);
}

static gboolean run_stages(struct analysis *analysis, const char *path, GError **error)
{
	return find_waits_on_true_clocks(analysis, error) && find_causes(analysis, error) &&
	       (!analysis->options->visitor || visit_details(analysis, error)) && finish(analysis, path, error);
}

gboolean analysis_run(struct trace *trace, const struct crew *crew, const struct analysis_options *options,
                      const char *path, GError **error)
{
	g_autofree char *beside = g_path_get_dirname(path);
	const char *scratch = options->scratch ?: usable_tmpdir(trace, crew) ?: beside;
	uint64_t memory_bytes = options->memory_bytes ?: default_memory_bytes(trace, crew);
	g_autofree struct timeline *timelines = g_new0(struct timeline, trace->location_count);
	g_autofree uint64_t *location_sizes = g_new0(uint64_t, trace->location_count),
	                    *process_sizes = g_new0(uint64_t, trace->process_count);
	struct analysis analysis = {.trace = trace,
	                            .crew = crew,
	                            .options = options,
	                            .store = store_new(crew, memory_bytes, scratch, error),
	                            .unit_bits = unit_bits_for(trace->length_ns),
	                            .to_ns = INT64_MAX,
	                            .timelines = timelines,
	                            .location_sizes = location_sizes,
	                            .process_sizes = process_sizes,
	                            .trusts_clocks = !g_strcmp0(trace->creator, "strail")};
	if (!analysis.store)
		return FALSE;
	if (!crew->task)
		analysis.archive_state = trace_state(trace->path);
	trace_clear_jumps(trace);
	gboolean ok = run_stages(&analysis, path, error);
	forget_pass(&analysis);
	store_free(analysis.store);
	return ok;
}

static gboolean is_current(void *anchor_path, sqlite3_stmt *row)
{
	struct trace_state then = {.anchor_changed_ns = sqlite3_column_int64(row, 2),
	                           .files_changed = sqlite3_column_int64(row, 3)};
	g_strlcpy(then.fingerprint, (const char *)sqlite3_column_text(row, 1) ?: "", sizeof(then.fingerprint));
	struct trace_state now = trace_state(anchor_path);
	return sqlite3_column_int(row, 0) == ANALYSIS_VERSION && trace_state_holds(&then, &now);
}

gboolean analysis_is_current(const char *path, const char *anchor_path)
{
#define FACT(name) "(SELECT value FROM fact WHERE name = '" name "')"
	static const struct database_query query = {"fact",
	                                            "SELECT " FACT("version") ", " FACT("fingerprint") ", " FACT(
	                                                    "anchor_changed_ns") ", " FACT("files_changed"),
	                                            is_current};
	g_autoptr(sqlite3) database = database_open(path, NULL, NULL);
	return database && database_read(database, &query, 1, 0, (char *)anchor_path, NULL);
}
