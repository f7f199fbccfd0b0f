#include "merge/profile_writer.h"

#include "common/database_writer.h"
#include "common/intern.h"
#include "common/profile.h"
#include "common/profile_schema.h"
#include "merge/times.h"

#define NO_PATH UINT32_MAX

/* The rest come from an analysis. */
#define RECORDED_METRICS PROFILE_CRITICAL_PATH

enum statement {
	LOCATION,
	FUNCTION,
	FUNCTION_KIND,
	PATH,
	METRIC,
	VALUE,
	HOT_LINE,
	MESSAGE_SIZE,
	TRAFFIC,
	STATEMENTS
};

static const char *const statements[STATEMENTS] = {
        [LOCATION] = "INSERT INTO location VALUES (?, ?, ?, ?)",
        [FUNCTION] = "INSERT INTO function VALUES (?, ?, ?, ?, ?, nullif(?, 0))",
        [FUNCTION_KIND] = "UPDATE function SET kind = ? WHERE id = ? AND kind != 'dropped'",
        [PATH] = "INSERT INTO path VALUES (?, nullif(?, -1), ?, ?, ?, ?)",
        [METRIC] = "INSERT INTO metric VALUES (?, ?, ?)",
        [VALUE] = "INSERT INTO value VALUES (?, ?, ?, ?)",
        [HOT_LINE] = PROFILE_ADD_HOT_LINE,
        [MESSAGE_SIZE] = PROFILE_ADD_MESSAGE_SIZE,
        [TRAFFIC] = PROFILE_ADD_TRAFFIC,
};

struct path_values {
	double seconds;
	int64_t counts[RECORDED_METRICS];
	bool is_touched;
};

struct profile_writer {
	struct database_writer out;
	struct names *names;
	bool has_samples;
	struct intern functions;
	struct intern paths;
	int64_t locations;
	GHashTable *process_paths; /* of the process's threads so far, by index: each node's path */
	GArray *values;            /* of the thread at hand, by path */
	GArray *touched;           /* the paths that have some */
};

struct profile_writer *profile_writer_open(const char *path, struct names *names, const struct run *run)
{
	struct profile_writer *writer = g_new(struct profile_writer, 1);
	*writer = (struct profile_writer){
	        .names = names,
	        .process_paths = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
	        .has_samples = facts_samples(run_facts(run)),
	        .values = g_array_new(FALSE, TRUE, sizeof(struct path_values)),
	        .touched = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
	intern_init(&writer->functions);
	intern_init(&writer->paths);
	database_writer_open(&writer->out, path, PROFILE_SCHEMA, statements, STATEMENTS);
	for (enum profile_metric metric = 0; metric < RECORDED_METRICS; metric++) {
		const char *unit = metric == PROFILE_TIME ? "s" : metric < PROFILE_BYTES_SENT ? "count" : "bytes";
		if (metric != PROFILE_SAMPLES || writer->has_samples)
			database_write(&writer->out, METRIC, "itt", I(metric), profile_metric_name(metric), unit);
	}
	return writer;
}

sqlite3 *profile_writer_database(const struct profile_writer *writer)
{
	return writer->out.database;
}

static uint32_t function_id(struct profile_writer *writer, const struct function *function)
{
#define KIND_NAME(id, name, paradigm) name,
	static const char *const kinds[] = {FUNCTION_KINDS(KIND_NAME)};
	uint32_t first_new = intern_count(&writer->functions);
	uint32_t id = intern_id(&writer->functions, TUPLE((uintptr_t)function));
	if (id == first_new)
		database_write(&writer->out, FUNCTION, "itttti", I(id), function->name, kinds[function->kind],
		               function->module, function->file, I(function->line));
	return id;
}

/* An instrumented function and its frames are one function in the profile, which any thread may show to be so. */
static void mark_instrumented(struct profile_writer *writer, const struct place *place, const char *kind)
{
	database_write(&writer->out, FUNCTION_KIND, "ti", kind,
	               I(function_id(writer, place->chain[0].function->sampled)));
}

static void mark_dropped(struct profile_writer *writer, const struct facts *facts)
{
	const GPtrArray *keys = facts_all(facts, FACT_DROPPED_FUNCTION);
	struct node node = {.kind = NODE_FUNCTION};
	for (guint i = 0; i < keys->len; i++)
		if (facts_read_numbers(keys->pdata[i], &node.key, 1))
			mark_instrumented(writer, names_place(writer->names, facts, &node), "dropped");
}

static uint32_t path_id(struct profile_writer *writer, uint32_t parent, const struct function *function,
                        const struct position *caller, bool is_inlined)
{
	function = function->sampled ? function->sampled : function;
	const char *site = caller ? caller->site : NULL, *caller_name = caller ? caller->function->name : NULL;
	uint32_t id = intern_id(&writer->paths, TUPLE((uintptr_t)parent << 1 | is_inlined, (uintptr_t)function,
	                                              (uintptr_t)site, (uintptr_t)caller_name));
	if (id < writer->values->len)
		return id;
	g_array_set_size(writer->values, id + 1);
	database_write(&writer->out, PATH, "iiitti", I(id), parent == NO_PATH ? I(-1) : I(parent),
	               I(function_id(writer, function)), site, caller_name, I(is_inlined));
	return id;
}

/* A worker's parallel region has the path that it has on the thread that forked. */
static uint32_t forked_path(const struct profile_writer *writer, const struct node *fork)
{
	const GArray *paths = g_hash_table_lookup(writer->process_paths, GUINT_TO_POINTER(fork->key >> 32));
	return paths && (uint32_t)fork->key < paths->len ? g_array_index(paths, uint32_t, (uint32_t)fork->key)
	                                                 : NO_PATH;
}

static uint32_t node_path(struct profile_writer *writer, const struct named_table *named, uint32_t id,
                          const uint32_t *paths)
{
	const struct place *place = named->places[id];
	if (!id)
		return path_id(writer, NO_PATH, place->chain[0].function, NULL, false);
	const struct node *node = &named->table->nodes[id], *parent = &named->table->nodes[node->parent];
	if (parent->kind == NODE_FORK && forked_path(writer, parent) != NO_PATH)
		return forked_path(writer, parent);
	uint32_t path = paths[node->parent];
	/* Without samples a frame is only a call site: its function would seem to take no time of its own. */
	if (!place || (node->kind == NODE_FRAME && !writer->has_samples))
		return path;
	for (size_t i = named_repeats(named, id); i < place->count; i++)
		path = path_id(writer, path, place->chain[i].function,
		               i ? &place->chain[i - 1] : named_caller(named, id), i > 0);
	return path;
}

static struct path_values *values_of(struct profile_writer *writer, uint32_t path)
{
	struct path_values *values = &g_array_index(writer->values, struct path_values, path);
	if (!values->is_touched)
		g_array_append_val(writer->touched, path);
	values->is_touched = true;
	return values;
}

static const struct function *path_function(const struct profile_writer *writer, uint32_t path)
{
	return (const struct function *)intern_parts(&writer->paths, path)[1];
}

static void add_peer(struct profile_writer *writer, uint32_t rank, const struct node *peer)
{
	if (peer->count || peer->bytes_sent)
		database_write(&writer->out, TRAFFIC, "iiiiii", I(rank), I(peer->key), I(peer->count),
		               I(peer->bytes_sent), I(0), I(0));
	if (peer->received)
		database_write(&writer->out, TRAFFIC, "iiiiii", I(peer->key), I(rank), I(0), I(0), I(peer->received),
		               I(peer->bytes_received));
}

static void add_node(struct profile_writer *writer, const struct named_table *named, uint32_t id, uint32_t path,
                     double seconds)
{
	const struct node *node = &named->table->nodes[id];
	if (node->kind == NODE_PEER) {
		add_peer(writer, named->process->rank, node);
		return;
	}
	if (node->kind == NODE_SIZE) {
		database_write(&writer->out, MESSAGE_SIZE, "iii", I(path), I((1ULL << node->key) >> 1), I(node->count));
		return;
	}
	if (node->kind == NODE_FUNCTION)
		mark_instrumented(writer, named->places[id], "instrumented");
	if (!named->places[id] || (!node->samples && !node->count && seconds <= 0))
		return;
	struct path_values *values = values_of(writer, path);
	values->seconds += seconds;
	values->counts[PROFILE_CALLS] += I(node->count);
	values->counts[PROFILE_SAMPLES] += writer->has_samples ? node->samples : 0;
	bool is_io = path_function(writer, path)->role == OTF2_REGION_ROLE_FILE_IO;
	values->counts[is_io ? PROFILE_BYTES_WRITTEN : PROFILE_BYTES_SENT] += I(node->bytes_sent);
	values->counts[is_io ? PROFILE_BYTES_READ : PROFILE_BYTES_RECEIVED] += I(node->bytes_received);
	const struct position *line = place_innermost(named->places[id]);
	if (node->samples && line->file)
		database_write(&writer->out, HOT_LINE, "itii", I(function_id(writer, path_function(writer, path))),
		               line->file, I(line->line), I(node->samples));
}

static void add_uncovered(struct profile_writer *writer, uint32_t root, const char *name, double seconds)
{
	if (seconds <= 0)
		return;
	uint32_t path = name ? path_id(writer, root, names_artificial(writer->names, name), NULL, false) : root;
	values_of(writer, path)->seconds += seconds;
}

static int compare_paths(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* In the order of the table's key, which makes each insert an append. */
static void write_values(struct profile_writer *writer, int64_t location)
{
	g_array_sort(writer->touched, compare_paths);
	for (guint i = 0; i < writer->touched->len; i++) {
		uint32_t path = g_array_index(writer->touched, uint32_t, i);
		struct path_values *values = &g_array_index(writer->values, struct path_values, path);
		if (values->seconds > 0)
			database_write(&writer->out, VALUE, "iiid", I(path), location, I(PROFILE_TIME),
			               values->seconds);
		for (int metric = PROFILE_CALLS; metric < RECORDED_METRICS; metric++)
			if (values->counts[metric])
				database_write(&writer->out, VALUE, "iiii", I(path), location, I(metric),
				               values->counts[metric]);
		*values = (struct path_values){0};
	}
	g_array_set_size(writer->touched, 0);
}

void profile_writer_add(struct profile_writer *writer, const struct named_table *named)
{
	uint32_t count = named->table->header.node_count;
	g_autofree struct times *times = times_divide(named->table, &named->process->facts);
	GArray *kept_paths = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), count);
	uint32_t *paths = &g_array_index(kept_paths, uint32_t, 0);
	if (!named->thread) {
		g_hash_table_remove_all(writer->process_paths);
		mark_dropped(writer, &named->process->facts);
	}
	for (uint32_t id = 0; id < count; id++) {
		paths[id] = node_path(writer, named, id, paths);
		add_node(writer, named, id, paths[id], times->own_s[id]);
	}
	g_hash_table_insert(writer->process_paths, GUINT_TO_POINTER(named->table->header.index), kept_paths);
	add_uncovered(writer, paths[0], PROFILE_PAUSED, times->paused_s);
	add_uncovered(writer, paths[0], PROFILE_IDLE, times->idle_s);
	add_uncovered(writer, paths[0], writer->has_samples ? "[before recording]" : NULL, times->unsampled_s);
	add_uncovered(writer, paths[0], writer->has_samples ? PROFILE_BLOCKED : NULL, times->uncovered_s);
	int64_t location = writer->locations++;
	database_write(&writer->out, LOCATION, "iiit", location, I(named->process->rank), I(named->thread),
	               named->process->facts.node);
	write_values(writer, location);
}

gboolean profile_writer_close(struct profile_writer *writer, GError **error)
{
	gboolean written = database_writer_close(&writer->out, error);
	intern_clear(&writer->functions);
	intern_clear(&writer->paths);
	g_hash_table_unref(writer->process_paths);
	g_array_unref(writer->values);
	g_array_unref(writer->touched);
	g_free(writer);
	return written;
}
