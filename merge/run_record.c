#include "merge/run_record.h"

#include "merge/modules.h"

#include <signal.h>

static json_t *describe_command(const struct facts *facts)
{
	json_t *command = json_array();
	for (guint i = 0; i < facts->arguments->len; i++)
		json_array_append_new(command, experiment_json_text(facts->arguments->pdata[i]));
	return command;
}

static json_t *describe_settings(const struct facts *facts)
{
	json_t *json = json_object();
	g_autoptr(GHashTable) settings = facts_settings(facts);
	g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(settings), (GCompareFunc)strcmp);
	for (const GList *key = keys; key; key = key->next)
		experiment_set_text(json, key->data, g_hash_table_lookup(settings, key->data));
	return json;
}

static json_t *describe_environment(const struct facts *facts)
{
	json_t *environment = json_object();
	for (guint i = 0; i < facts->variables->len; i++) {
		g_auto(GStrv) parts = g_strsplit(facts->variables->pdata[i], "=", 2);
		if (parts[0])
			experiment_set_text(environment, parts[0], parts[1]);
	}
	return environment;
}

static void describe_modules(json_t *json, const struct facts *facts)
{
	json_t *libraries = json_array();
	for (guint index = 0; index < facts->modules->len; index++) {
		const struct module_fact *module = facts_module(facts, index);
		if (!module)
			continue;
		json_t *library = json_object();
		experiment_set_text(library, "path", module->path);
		experiment_set_text(library, "build_id", modules_build_id(module));
		json_array_append_new(libraries, library);
		if (!g_strcmp0(module->path, facts->binary))
			experiment_set_text(json, "build_id", modules_build_id(module));
	}
	json_object_set_new(json, "libraries", libraries);
}

static json_t *describe_hosts(const struct run *run)
{
	json_t *hosts = json_array();
	g_autoptr(GHashTable) by_node = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < run->processes->len; i++) {
		const struct process *process = run_process(run, i);
		json_t *ranks = g_hash_table_lookup(by_node, process->facts.node);
		if (!ranks) {
			json_t *host = json_object();
			experiment_set_text(host, "node", process->facts.node);
			experiment_set_text(host, "cpu", process->facts.cpu_model);
			json_object_set_new(host, "ranks", ranks = json_array());
			json_array_append_new(hosts, host);
			g_hash_table_insert(by_node, (char *)process->facts.node, ranks);
		}
		json_array_append_new(ranks, json_pack("{si so*}", "rank", process->rank, "cpus",
		                                       experiment_json_text(process->facts.cpus)));
	}
	return hosts;
}

static char *describe_end(const struct process *process)
{
	const struct facts *facts = &process->facts;
	if (facts->signal > 0)
		return g_strdup_printf("was killed by signal %" PRId64 " (%s)", facts->signal,
		                       g_strsignal((int)facts->signal));
	if (facts->exec > 0)
		return g_strdup("became another program before MPI_Finalize");
	if (facts->exit_status >= 0)
		return g_strdup_printf("exited with status %" PRId64 " before MPI_Finalize", facts->exit_status);
	return g_strdup("was killed");
}

/* Open MPI 5 ends a rank with MPI_ERR_UNKNOWN as soon as its TCP connection to a dead one breaks. */
static bool lost_its_peer(const struct facts *facts)
{
	return facts->exit_status == 14 && facts->mpi_library && g_str_has_prefix(facts->mpi_library, "Open MPI");
}

/* A rank's end may be known only roughly, and launchers answer a failure with SIGTERM and then SIGKILL for the rest. */
static double blame_delay_s(const struct facts *facts)
{
	if (facts->signal == SIGTERM || (facts->signal < 0 && facts->exit_status < 0))
		return 0.6;
	if (lost_its_peer(facts))
		return 0.45;
	return facts->signal == SIGKILL ? 0.3 : 0;
}

/* The first to end is the likeliest cause of the others' ends. */
char *run_unfinished_reason(const struct run *run)
{
	const struct process *first = NULL;
	double first_end = G_MAXDOUBLE;
	guint unfinished = 0;
	for (guint i = 0; i < run->processes->len; i++) {
		const struct process *process = run_process(run, i);
		double end = facts_time_of_day(&process->facts, process->facts.end_ticks);
		end += blame_delay_s(&process->facts);
		if (process_finished(process))
			continue;
		unfinished++;
		if (!first || end < first_end) {
			first = process;
			first_end = end;
		}
	}
	if (!first)
		return NULL;
	g_autofree char *end = describe_end(first);
	if (unfinished == 1)
		return g_strdup_printf("rank %u %s", first->rank, end);
	return g_strdup_printf("rank %u %s; %u of %u ranks did not finish", first->rank, end, unfinished, run->ranks);
}

void run_record_lose(struct run_record *record, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_hash_table_add(record->losses, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

void run_record_init(struct run_record *record, const struct run *run, const char *name)
{
	const struct facts *facts = run_facts(run);
	json_t *json = json_pack("{ss so ss si si sf sf}", "name", name, "command", describe_command(facts), "mode",
	                         facts_mode(facts), "ranks", run->ranks, "ranks_recorded", run->processes->len,
	                         "start_time", run->start_time, "duration_s", run->duration_s);
	*record = (struct run_record){json, NULL, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	                              .threads = 0};
	if (run->is_mpi)
		json_object_set_new(json, "mpi_share", json_real(run->mpi_share));
	g_autofree char *reason = run_unfinished_reason(run);
	experiment_set_text(json, "reason", reason);
	experiment_set_text(json, "ending", reason);
	record->stuck = reason ? stuck_new(run) : NULL;
	experiment_set_text(json, "step", facts->step);
	experiment_set_text(json, "binary", facts->binary);
	experiment_set_text(json, "mpi_library", facts->mpi_library);
	if (facts_samples(facts))
		json_object_set_new(json, "samples",
		                    json_pack("{so*}", "source", experiment_json_text(facts->sampler)));
	json_object_set_new(json, "settings", describe_settings(facts));
	json_object_set_new(json, "environment", describe_environment(facts));
	json_object_set_new(json, "hosts", describe_hosts(run));
	describe_modules(json, facts);
	if (run->processes->len < run->ranks)
		run_record_lose(record,
		                "only %u of %u ranks left a log; the others ran without strail's library (a static "
		                "program, or LD_PRELOAD removed by one), %sor their logs were lost",
		                run->processes->len, run->ranks,
		                run->is_mpi ? "" : "ran only a shell and commands of under a second of CPU time, ");
	for (guint i = 0; i < run->processes->len; i++) {
		const GPtrArray *losses = run_process(run, i)->facts.losses;
		for (guint j = 0; j < losses->len; j++)
			run_record_lose(record, "%s", (const char *)losses->pdata[j]);
	}
}

static void add_trace_end(struct run_record *record, const struct named_table *named)
{
	const struct facts *facts = &named->process->facts;
	const GPtrArray *causes = facts_all(facts, FACT_TRACE_END);
	double seconds =
	        (double)(int64_t)(named->table->header.trace_end_ticks - facts->begin_ticks) / facts_ticks_per_s(facts);
	if (record->trace_end_cause && record->trace_end_s <= seconds)
		return;
	record->trace_end_cause = causes->len ? causes->pdata[0] : "scratch is full";
	record->trace_end_s = seconds;
}

void run_record_add(struct run_record *record, const struct named_table *named)
{
	const struct table *table = named->table;
	record->threads++;
	if (table->header.trace_end_ticks)
		add_trace_end(record, named);
	record->has_gaps |= table->header.has_gaps;
	record->lost_events += table->header.lost_events;
	record->running_ms += table->nodes->running_ms;
	record->poll_runs += table->header.poll_runs;
	guint losses_before = g_hash_table_size(record->losses);
	if (table->header.lost_nodes)
		run_record_lose(record, "a call tree outgrew its memory; later call paths are cut short");
	if (table->header.lost_counts)
		run_record_lose(record,
		                "a call tree outgrew its memory; the profile lacks later peers and message sizes");
	if (record->stuck)
		stuck_add(record->stuck, named);
	g_autofree bool *is_broken = g_new0(bool, table->header.node_count);
	for (uint32_t id = 0; id < table->header.node_count; id++) {
		const struct node *node = &table->nodes[id];
		is_broken[id] = node->kind == NODE_BROKEN || is_broken[node->parent];
		record->samples += node->samples;
		record->broken_samples += is_broken[id] ? node->samples : 0;
		if (named->places[id] && named->places[id]->missing_module)
			run_record_lose(record, "%s was changed or removed before its names were read",
			                named->places[id]->missing_module);
	}
	record->losses_beside_events += g_hash_table_size(record->losses) - losses_before;
}

static bool lacks_only(const struct run_record *record, guint losses)
{
	return g_hash_table_size(record->losses) == losses && !record->trace_end_cause &&
	       !json_object_get(record->json, "reason");
}

bool run_record_has_all_events(const struct run_record *record)
{
	return lacks_only(record, record->losses_beside_events) && !record->has_gaps;
}

json_t *run_record_finish(struct run_record *record, json_t *losses)
{
	json_t *json = record->json;
	if (record->trace_end_cause) {
		json_object_set_new(json, "trace_end_s", json_real(record->trace_end_s));
		run_record_lose(record, "from %.2f s on there is only the profile, as the trace could not go on: %s",
		                record->trace_end_s, record->trace_end_cause);
	}
	experiment_set_text(json, "state", lacks_only(record, 0) ? "complete" : "partial");
	g_autoptr(GList) texts = g_list_sort(g_hash_table_get_keys(record->losses), (GCompareFunc)strcmp);
	for (const GList *text = texts; text; text = text->next)
		json_array_append_new(losses, json_pack("{sO so}", "run", json_object_get(json, "name"), "text",
		                                        experiment_json_text(text->data)));
	if (texts && !json_object_get(json, "reason"))
		experiment_set_text(json, "reason", texts->data);
	json_object_set_new(json, "threads", json_integer((json_int_t)record->threads));
	json_object_set_new(json, "lost_events", json_integer((json_int_t)record->lost_events));
	json_t *samples = json_object_get(json, "samples");
	json_object_set_new(samples, "count", json_integer((json_int_t)record->samples));
	json_object_set_new(samples, "complete", json_integer((json_int_t)(record->samples - record->broken_samples)));
	if (!samples)
		json_object_set_new(json, "running_s", json_real((double)record->running_ms / 1e3));
	if (record->poll_runs)
		json_object_set_new(json, "poll_runs", json_integer((json_int_t)record->poll_runs));
	if (record->has_gaps)
		json_object_set_new(json, "has_gaps", json_true());
	if (record->stuck)
		stuck_describe(record->stuck, json);
	return json_incref(json);
}

void run_record_clear(struct run_record *record)
{
	json_decref(record->json);
	g_clear_pointer(&record->stuck, stuck_free);
	g_hash_table_unref(record->losses);
}
