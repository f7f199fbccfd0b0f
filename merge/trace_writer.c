#include "merge/trace_writer.h"

#include "common/error.h"
#include "common/files.h"
#include "merge/archive.h"
#include "merge/clocks.h"
#include "merge/contexts.h"

#include <stdio.h>
#include <unistd.h>

enum {
	MACHINE_NODE
};

static OTF2_StringRef text(struct trace_writer *writer, const char *string)
{
	return define_string(&writer->definitions, string);
}

static void define_clock(struct trace_writer *writer)
{
	uint64_t begin = UINT64_MAX, end = 0;
	for (guint i = 0; i < writer->run->processes->len; i++) {
		const struct facts *facts = &run_process(writer->run, i)->facts;
		begin = MIN(begin,
		            (uint64_t)facts->begin_ticks + clocks_offset(&writer->clocks, facts, facts->begin_ticks));
		end = MAX(end, (uint64_t)facts->end_ticks + clocks_offset(&writer->clocks, facts, facts->end_ticks));
	}
	OTF2_GlobalDefWriter_WriteClockProperties(writer->definitions.writer, (uint64_t)writer->clocks.ticks_per_s,
	                                          begin, end - begin + 1, (uint64_t)(writer->run->start_time * 1e9));
}

static void define_generator(struct trace_writer *writer)
{
	g_autoptr(GHashTable) settings = facts_settings(run_facts(writer->run));
	const char *rate = g_hash_table_lookup(settings, "sample_rate");
	uint64_t rate_hz = rate ? g_ascii_strtoull(rate, NULL, 10) : 0;
	OTF2_GlobalDefWriter_WriteInterruptGenerator(writer->definitions.writer, SAMPLE_GENERATOR,
	                                             text(writer, "CPU time"), OTF2_INTERRUPT_GENERATOR_MODE_TIME,
	                                             OTF2_BASE_DECIMAL, -9, 1000000000 / MAX(rate_hz, 1));
}

static void define_preamble(struct trace_writer *writer)
{
	OTF2_GlobalDefWriter *out = writer->definitions.writer;
	define_clock(writer);
	if (writer->run->is_mpi)
		OTF2_GlobalDefWriter_WriteParadigm(out, OTF2_PARADIGM_MPI, text(writer, "MPI"),
		                                   OTF2_PARADIGM_CLASS_PROCESS);
	OTF2_GlobalDefWriter_WriteAttribute(out, ATTRIBUTE_SITE, text(writer, "SOURCE_CODE_LOCATION"),
	                                    text(writer, "Call site"), OTF2_TYPE_SOURCE_CODE_LOCATION);
	OTF2_GlobalDefWriter_WriteAttribute(out, ATTRIBUTE_CALLS, text(writer, "strail::calls"),
	                                    text(writer, "Number of calls folded into this one"), OTF2_TYPE_UINT64);
	OTF2_GlobalDefWriter_WriteSystemTreeNode(out, MACHINE_NODE, text(writer, "cluster"), text(writer, "machine"),
	                                         OTF2_UNDEFINED_SYSTEM_TREE_NODE);
	OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(out, MACHINE_NODE, OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
	if (facts_samples(run_facts(writer->run)))
		define_generator(writer);
}

static uint32_t longest_list(const struct run *run)
{
	uint32_t longest = run->ranks, locations = 0;
	for (guint i = 0; i < run->processes->len; i++) {
		const struct facts *facts = &run_process(run, i)->facts;
		uint32_t comms = facts->comms->len + COMM_FIRST_DERIVED + facts_all(facts, FACT_TEAM_MEMBER)->len + 1;
		longest = MAX(longest, MAX(comms, CLAMP(facts->nodes, 0, NODES_MAX)));
		locations += CLAMP(facts->threads, 0, NODES_MAX);
	}
	return MAX(longest, locations);
}

struct trace_writer *trace_writer_open(const char *directory, const char *raw_directory, const struct run *run,
                                       GError **error)
{
	OTF2_Archive *archive = archive_open(directory, longest_list(run), error);
	if (!archive)
		return NULL;
	struct trace_writer *writer = g_new(struct trace_writer, 1);
	*writer = (struct trace_writer){.directory = directory,
	                                .run = run,
	                                .archive = archive,
	                                .missing_ranks = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	                                .nodes = g_hash_table_new(g_str_hash, g_str_equal)};
	OTF2_Archive_SetCreator(archive, "strail");
	OTF2_Archive_OpenEvtFiles(archive);
	OTF2_Archive_OpenDefFiles(archive);
	definitions_init(&writer->definitions, OTF2_Archive_GetGlobalDefWriter(archive));
	clocks_init(&writer->clocks, run, raw_directory);
	comms_init(&writer->comms, run);
	define_preamble(writer);
	return writer;
}

static OTF2_SystemTreeNodeRef define_node(struct trace_writer *writer, const char *name)
{
	OTF2_SystemTreeNodeRef node = GPOINTER_TO_UINT(g_hash_table_lookup(writer->nodes, name));
	if (node)
		return node;
	node = g_hash_table_size(writer->nodes) + 1;
	g_hash_table_insert(writer->nodes, (char *)name, GUINT_TO_POINTER(node));
	OTF2_GlobalDefWriter_WriteSystemTreeNode(writer->definitions.writer, node, text(writer, name),
	                                         text(writer, "node"), MACHINE_NODE);
	OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(writer->definitions.writer, node,
	                                               OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
	return node;
}

static OTF2_LocationRef define_location(struct trace_writer *writer, const char *node, uint32_t rank, uint32_t thread,
                                        uint64_t events)
{
	OTF2_GlobalDefWriter *out = writer->definitions.writer;
	if (!thread) {
		g_autofree char *name = g_strdup_printf(writer->run->is_mpi ? "MPI Rank %u" : "Process %u", rank);
		OTF2_GlobalDefWriter_WriteLocationGroup(out, rank, text(writer, name), OTF2_LOCATION_GROUP_TYPE_PROCESS,
		                                        define_node(writer, node), OTF2_UNDEFINED_LOCATION_GROUP);
	}
	g_autofree char *name = thread ? g_strdup_printf("Thread %u", thread) : g_strdup("Master thread");
	OTF2_LocationRef location = (uint64_t)thread << 32 | rank;
	OTF2_GlobalDefWriter_WriteLocation(out, location, text(writer, name), OTF2_LOCATION_TYPE_CPU_THREAD, events,
	                                   rank);
	return location;
}

static char *location_path(const char *directory, OTF2_LocationRef location, const char *suffix)
{
	return g_strdup_printf("%s/traces/%" PRIu64 "%s", directory, location, suffix);
}

/* Messages name every rank, so those without a log are there too, with no events. */
static void add_missing_ranks(struct trace_writer *writer, uint32_t limit)
{
	for (; writer->next_rank < limit; writer->next_rank++) {
		OTF2_LocationRef location = define_location(writer, "unknown", writer->next_rank, 0, 0);
		if (g_array_append_val(writer->missing_ranks, writer->next_rank)->len > 1)
			continue;
		OTF2_Archive_CloseEvtWriter(writer->archive, OTF2_Archive_GetEvtWriter(writer->archive, location));
		OTF2_Archive_CloseDefWriter(writer->archive, OTF2_Archive_GetDefWriter(writer->archive, location));
	}
}

/* File systems allow only so many links to a file, and some none. */
static gboolean link_empty_files(const struct trace_writer *writer, const char *suffix, GError **error)
{
	g_autofree char *model =
	        location_path(writer->directory, g_array_index(writer->missing_ranks, uint32_t, 0), suffix);
	for (guint i = 1; i < writer->missing_ranks->len; i++) {
		g_autofree char *path =
		        location_path(writer->directory, g_array_index(writer->missing_ranks, uint32_t, i), suffix);
		if (!link(model, path))
			continue;
		if (!files_copy(model, path))
			return fail_errno(error, "cannot create %s", path);
		if (!files_sync(path, error))
			return FALSE;
		g_free(model);
		model = g_steal_pointer(&path);
	}
	return TRUE;
}

/* Empty files are all alike. The links come last, so that each does not wait for the disk. */
static gboolean make_durable(const struct trace_writer *writer, GError **error)
{
	g_autofree char *traces = g_build_filename(writer->directory, "traces", NULL);
	if (!files_sync_tree(writer->directory, error))
		return FALSE;
	return !writer->missing_ranks->len || (link_empty_files(writer, ".evt", error) &&
	                                       link_empty_files(writer, ".def", error) && files_sync(traces, error));
}

static void map_calls(struct trace_writer *writer, OTF2_DefWriter *out, const struct named_table *named)
{
	uint32_t count = named->table->header.node_count;
	g_autofree uint32_t *regions = g_new0(uint32_t, count), *sites = g_new0(uint32_t, count);
	for (uint32_t id = 0; id < count; id++)
		if (!id || named->table->nodes[id].kind == NODE_CALL) {
			regions[id] = define_region(&writer->definitions, named->places[id]->chain[0].function);
			sites[id] = define_site(&writer->definitions, named_caller(named, id));
		}
	write_map(out, OTF2_MAPPING_REGION, regions, count);
	write_map(out, OTF2_MAPPING_SOURCE_CODE_LOCATION, sites, count);
}

static const struct function *context_function(const struct named_table *named, uint32_t id)
{
	const struct node *node = &named->table->nodes[id];
	bool is_its_region = node->kind == NODE_FRAME && contexts_parent(named->table, id) != node->parent;
	return named->places[is_its_region ? node->parent : id]->chain[0].function;
}

/* The unwind distances in the events leave no room for inlined functions, so those form a stack of their own. */
static OTF2_CallingContextRef define_inlined(struct trace_writer *writer, const struct named_table *named, uint32_t id)
{
	const struct place *place = named->places[id];
	OTF2_CallingContextRef context = OTF2_UNDEFINED_CALLING_CONTEXT;
	if (place->count == 1)
		return context;
	const struct function *host = context_function(named, id);
	for (size_t i = MAX(named_repeats(named, id), 1) - 1; i < place->count; i++) {
		const struct position *position = &place->chain[i];
		bool is_host =
		        context == OTF2_UNDEFINED_CALLING_CONTEXT && position->function->mangled == host->mangled;
		context = define_context(&writer->definitions, context, is_host ? host : position->function, position,
		                         OTF2_UNDEFINED_CALLING_CONTEXT);
	}
	return context;
}

static void map_contexts(struct trace_writer *writer, OTF2_DefWriter *out, const struct named_table *named)
{
	uint32_t count = named->table->header.node_count;
	g_autofree uint32_t *contexts = g_new0(uint32_t, count);
	for (uint32_t id = named->table->header.lost_nodes ? 0 : 1; id < count; id++) {
		const struct place *place = named->places[id];
		if (!place)
			continue;
		uint32_t parent = contexts_parent(named->table, id);
		contexts[id] = define_context(
		        &writer->definitions, parent ? contexts[parent] : OTF2_UNDEFINED_CALLING_CONTEXT,
		        context_function(named, id), place_innermost(place), define_inlined(writer, named, id));
	}
	write_map(out, OTF2_MAPPING_CALLING_CONTEXT, contexts, count);
}

static void write_local_definitions(struct trace_writer *writer, OTF2_DefWriter *out, const struct named_table *named)
{
	const struct facts *facts = &named->process->facts;
	OTF2_StringRef program = text(writer, facts_program(facts));
	write_map(out, OTF2_MAPPING_STRING, &program, 1);
	g_autoptr(GArray) comms = comms_map(&writer->comms, facts);
	write_map(out, OTF2_MAPPING_COMM, (const void *)comms->data, comms->len);
	(facts_samples(facts) ? map_contexts : map_calls)(writer, out, named);
	uint64_t ends[] = {facts->begin_ticks, (uint64_t)facts->end_ticks + 1};
	int64_t offsets[] = {clocks_offset(&writer->clocks, facts, ends[0]),
	                     clocks_offset(&writer->clocks, facts, ends[1])};
	for (int i = 0; i < 2 && (offsets[0] || offsets[1]); i++)
		OTF2_DefWriter_WriteClockOffset(out, ends[i], offsets[i], 0);
}

OTF2_DefWriter *trace_writer_add(struct trace_writer *writer, const struct named_table *named, const char *events_path,
                                 uint64_t events, GError **error)
{
	uint32_t rank = named->process->rank;
	add_missing_ranks(writer, rank);
	writer->next_rank = rank + 1;
	OTF2_LocationRef location = define_location(writer, named->process->facts.node, rank, named->thread, events);
	g_autofree char *path = location_path(writer->directory, location, ".evt");
	if (rename(events_path, path)) {
		fail_errno(error, "cannot move %s into the trace", events_path);
		return NULL;
	}
	if (writer->local)
		OTF2_Archive_CloseDefWriter(writer->archive, writer->local);
	writer->local = OTF2_Archive_GetDefWriter(writer->archive, location);
	write_local_definitions(writer, writer->local, named);
	return writer->local;
}

void trace_writer_end_locations(struct trace_writer *writer)
{
	if (writer->local)
		OTF2_Archive_CloseDefWriter(writer->archive, writer->local);
	add_missing_ranks(writer, writer->run->ranks);
	comms_define(&writer->comms, writer->run, &writer->definitions);
}

gboolean trace_writer_close(struct trace_writer *writer, bool is_complete, GError **error)
{
	static const char *const properties[] = {
	        "OTF2::MPI_COMMUNICATION_COMPLETE", "OTF2::THREAD_FORK_JOIN_EVENT_COMPLETE",
	        "OTF2::THREAD_CREATE_WAIT_EVENT_COMPLETE", "OTF2::THREAD_LOCK_EVENT_COMPLETE"};
	/* Only `full` has the events of threads. */
	for (size_t i = 0; i < (facts_samples(run_facts(writer->run)) ? G_N_ELEMENTS(properties) : 1); i++)
		OTF2_Archive_SetBoolProperty(writer->archive, properties[i], is_complete, false);
	OTF2_Archive_CloseEvtFiles(writer->archive);
	OTF2_Archive_CloseDefFiles(writer->archive);
	gboolean closed = archive_close(writer->archive, writer->directory, error) && make_durable(writer, error);
	g_array_unref(writer->missing_ranks);
	comms_clear(&writer->comms);
	clocks_clear(&writer->clocks);
	definitions_clear(&writer->definitions);
	g_hash_table_unref(writer->nodes);
	g_free(writer);
	return closed;
}
