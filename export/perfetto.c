#include "common/error.h"
#include "export/perfetto_parts.h"

#include <inttypes.h>

static void describe(const struct perfetto *perfetto, GString *text, uint32_t location, enum perfetto_track track,
                     const char *what, const char *name, uint64_t order)
{
	g_autofree char *quoted = perfetto_quote(name);
	perfetto_open(perfetto, text, 'M', location, track, 0);
	g_string_append_printf(text, ",\"name\":\"%s_name\",\"args\":{\"name\":%s}", what, quoted);
	perfetto_close(perfetto, text);
	perfetto_open(perfetto, text, 'M', location, track, 0);
	g_string_append_printf(text, ",\"name\":\"%s_sort_index\",\"args\":{\"sort_index\":%" PRIu64 "}", what, order);
	perfetto_close(perfetto, text);
}

static void describe_track(const struct perfetto *perfetto, GString *text, uint32_t index, enum perfetto_track track)
{
	const struct trace_location *location = &perfetto->trace->locations[index];
	g_autofree char *name =
	        g_strconcat(*location->name ? location->name : "Thread", track == TRACK_WAITS ? ": waiting" : "", NULL);
	describe(perfetto, text, index, track, "thread", name, (uint64_t)location->thread * TRACKS + track);
}

static bool is_kept(const struct perfetto *perfetto, uint32_t location)
{
	return excerpt_has_rank(perfetto->excerpt, perfetto->trace->locations[location].rank);
}

static void begin_details(uint32_t location, unsigned index, void *context)
{
	struct perfetto *perfetto = context;
	struct perfetto_worker *worker = &perfetto->workers[index];
	perfetto->shares[location] = (struct perfetto_share){index, worker->spooled, worker->spooled};
	worker->location = location;
	worker->has_waits = false;
}

static void add_message(const struct detail_message *message, unsigned index, void *context)
{
	struct perfetto *perfetto = context;
	struct perfetto_worker *worker = &perfetto->workers[index];
	if (!is_kept(perfetto, worker->location))
		return;
	fwrite(message, sizeof(*message), 1, worker->spool);
	perfetto->shares[worker->location].end = ++worker->spooled;
}

static void add_wait(const struct detail_wait *wait, unsigned index, void *context)
{
	struct perfetto *perfetto = context;
	struct perfetto_worker *worker = &perfetto->workers[index];
	int64_t begin_ns = MAX(wait->begin_ns, perfetto->from_ns), end_ns = MIN(wait->end_ns, perfetto->to_ns);
	if (begin_ns >= end_ns || !is_kept(perfetto, worker->location))
		return;
	if (!worker->has_waits)
		describe_track(perfetto, worker->text, worker->location, TRACK_WAITS);
	worker->has_waits = true;
	perfetto_open(perfetto, worker->text, 'B', worker->location, TRACK_WAITS, begin_ns);
	g_string_append(g_string_append(worker->text, ",\"cat\":\"wait\",\"name\":\""), wait_kinds[wait->kind].title);
	g_string_append_c(worker->text, '"');
	if (wait->cause < perfetto->trace->location_count) {
		const struct trace_location *cause = &perfetto->trace->locations[wait->cause];
		perfetto_add_number(worker->text, ",\"args\":{\"for_rank\":", cause->rank);
		perfetto_add_number(worker->text, ",\"for_thread\":", cause->thread);
		g_string_append_c(worker->text, '}');
	}
	perfetto_close(perfetto, worker->text);
	perfetto_open(perfetto, worker->text, 'E', worker->location, TRACK_WAITS, end_ns);
	perfetto_close(perfetto, worker->text);
}

static void skip_critical_path(G_GNUC_UNUSED int64_t begin_ns, G_GNUC_UNUSED int64_t end_ns,
                               G_GNUC_UNUSED unsigned worker, G_GNUC_UNUSED void *context)
{
}

static gboolean end_location(G_GNUC_UNUSED uint32_t location, unsigned index, void *context, GError **error)
{
	const struct perfetto *perfetto = context;
	perfetto_flush(perfetto, perfetto->workers[index].text);
	return !ferror(perfetto->out) || fail_errno(error, "cannot write the events");
}

static gboolean write_location(uint32_t index, unsigned worker, void *context, GError **error)
{
	const struct perfetto *perfetto = context;
	const struct trace_location *location = &perfetto->trace->locations[index];
	GString *text = perfetto->workers[worker].text;
	if (!is_kept(perfetto, index))
		return TRUE;
	if (!location->thread) {
		g_autofree char *name = g_strdup_printf("Rank %u (%s)", location->rank,
		                                        perfetto->trace->processes[location->rank].node);
		describe(perfetto, text, index, TRACK_CALLS, "process", name, location->rank);
	}
	describe_track(perfetto, text, index, TRACK_CALLS);
	return perfetto_write_events(perfetto, index, text, error) && end_location(index, worker, context, error);
}

static gboolean open_spool(struct perfetto_worker *worker, const char *scratch, unsigned index, GError **error)
{
	g_autofree char *path = g_strdup_printf("%s/messages-%u", scratch, index);
	worker->spool = fopen(path, "w+e");
	return worker->spool || fail_errno(error, "cannot create %s", path);
}

static gboolean map_spool(struct perfetto_worker *worker, GError **error)
{
	if (fflush(worker->spool) || ferror(worker->spool))
		return fail_errno(error, "cannot write the messages");
	worker->messages = g_mapped_file_new_from_fd(fileno(worker->spool), FALSE, error);
	return worker->messages != NULL;
}

static void clear_worker(struct perfetto_worker *worker)
{
	g_string_free(worker->text, TRUE);
	g_clear_pointer(&worker->messages, g_mapped_file_unref);
	if (worker->spool)
		fclose(worker->spool);
}

/* This comes first, as it repairs the clocks. */
static gboolean write_details(struct perfetto *perfetto, struct trace *trace, const struct crew *crew,
                              const char *scratch, GError **error)
{
	const struct analysis_visitor visitor = {begin_details,      add_message,  add_wait,
	                                         skip_critical_path, end_location, perfetto};
	g_autofree char *path = g_build_filename(scratch, ANALYSIS_FILE, NULL);
	const struct analysis_options options = {.visitor = &visitor, .scratch = scratch};
	gboolean ok = TRUE;
	for (unsigned i = 0; ok && i < crew->threads; i++)
		ok = open_spool(&perfetto->workers[i], scratch, i, error);
	ok = ok && analysis_run(trace, crew, &options, path, error);
	for (unsigned i = 0; ok && i < crew->threads; i++)
		ok = map_spool(&perfetto->workers[i], error);
	return ok;
}

gboolean perfetto_write(FILE *out, struct trace *trace, const struct crew *crew, const struct excerpt *excerpt,
                        const char *scratch, GError **error)
{
	g_auto(GStrv) regions = g_new0(char *, trace->region_count + 1), sites = g_new0(char *, trace->site_count + 1);
	g_autofree uint64_t *sizes = g_new(uint64_t, trace->location_count);
	g_autofree struct perfetto_share *shares = g_new0(struct perfetto_share, trace->location_count);
	struct perfetto perfetto = {
	        out,     trace,          excerpt,         excerpt->from_ns, excerpt->to_ns ?: INT64_MAX,
	        regions, .sites = sites, .shares = shares};
	for (uint32_t i = 0; i < trace->region_count; i++)
		regions[i] = perfetto_quote(trace->regions[i].name);
	for (uint32_t i = 0; i < trace->site_count; i++)
		sites[i] = perfetto_quote(trace->sites[i].text);
	for (uint32_t i = 0; i < trace->location_count; i++)
		sizes[i] = is_kept(&perfetto, i) ? trace->locations[i].size : 1;
	for (unsigned i = 0; i < crew->threads; i++)
		perfetto.workers[i].text = g_string_new(NULL);
	/* Every other event follows a comma. */
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"creator\",\"args\":{\"name\":"
	      "\"strail\"}}",
	      out);
	const struct crew_work work = {"writing events", trace->location_count, sizes, write_location, &perfetto};
	gboolean ok =
	        (!scratch || write_details(&perfetto, trace, crew, scratch, error)) && crew_run(crew, &work, error);
	if (ok)
		fputs("\n]}\n", out);
	for (unsigned i = 0; i < crew->threads; i++)
		clear_worker(&perfetto.workers[i]);
	return ok;
}
