#include "common/profile.h"

#include "common/error.h"

#include <errno.h>
#include <sqlite3.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

static const char *const metric_names[PROFILE_METRICS] = {"time",           "calls",         "samples",   "bytes_sent",
                                                          "bytes_received", "bytes_written", "bytes_read"};

/* Builds a spread from values that come rank by rank, without a cell for each rank. */
struct tally {
	guint ranks; /* those seen, the current one included */
	int rank;
	double rank_s;
};

/* The public part comes first, so that a pointer to it is also one to the whole. */
struct function {
	struct profile_function public;
	struct tally tally;
	guint open_calls;
};

struct site {
	struct profile_site public;
	struct tally tally;
};

struct reader {
	sqlite3 *database;
	struct profile *profile;
	guint max_pairs;
	GHashTable *functions, *paths, *metrics; /* by id */
	GHashTable *sites;                       /* a set */
};

/* Returns FALSE for a row that refers to nothing. */
typedef gboolean row_reader(struct reader *reader, sqlite3_stmt *row);

const char *profile_metric_name(enum profile_metric metric)
{
	return metric_names[metric];
}

gboolean profile_is_kind(const struct profile_function *function, const char *kind)
{
	return g_str_equal(function->kind, kind);
}

static gboolean has_calls(const struct profile_function *function)
{
	return !profile_is_kind(function, "program") && !profile_is_kind(function, "sampled") &&
	       !profile_is_kind(function, "artificial") && !profile_is_kind(function, "dropped");
}

static gboolean is_file_io(const struct profile_function *function)
{
	return profile_is_kind(function, "io") ||
	       (profile_is_kind(function, "mpi") && g_str_has_prefix(function->name, "MPI_File_"));
}

gboolean profile_gives(const struct profile *profile, const struct profile_function *function,
                       enum profile_metric metric)
{
	if (!profile->has[metric])
		return FALSE;
	if (metric == PROFILE_CALLS)
		return has_calls(function);
	if (metric == PROFILE_BYTES_SENT || metric == PROFILE_BYTES_RECEIVED)
		return profile_is_kind(function, "mpi") && !is_file_io(function);
	if (metric == PROFILE_BYTES_WRITTEN || metric == PROFILE_BYTES_READ)
		return is_file_io(function);
	return TRUE;
}

static void tally_close_rank(const struct tally *tally, struct profile_spread *spread)
{
	if (tally->ranks == 1 || tally->rank_s < spread->min_s)
		spread->min_s = tally->rank_s;
	if (tally->ranks == 1 || tally->rank_s > spread->max_s) {
		spread->max_s = tally->rank_s;
		spread->max_rank = tally->rank;
	}
}

static void tally_add(struct tally *tally, struct profile_spread *spread, int rank, double seconds)
{
	if (!tally->ranks || tally->rank != rank) {
		tally_close_rank(tally, spread);
		*tally = (struct tally){.ranks = tally->ranks + 1, .rank = rank};
	}
	tally->rank_s += seconds;
}

static void tally_finish(const struct tally *tally, struct profile_spread *spread, double total_s, guint ranks)
{
	tally_close_rank(tally, spread);
	if (tally->ranks < ranks)
		spread->min_s = 0;
	spread->mean_s = ranks ? total_s / ranks : 0;
}

/* Equal texts give equal pointers. */
static const char *column_text(const struct reader *reader, sqlite3_stmt *row, int column)
{
	const char *text = (const char *)sqlite3_column_text(row, column);
	return text ? g_string_chunk_insert_const(reader->profile->strings, text) : NULL;
}

static gpointer column_id(sqlite3_stmt *row, int column)
{
	return GSIZE_TO_POINTER(sqlite3_column_int64(row, column));
}

static gboolean read_rank_count(struct reader *reader, sqlite3_stmt *row)
{
	reader->profile->ranks = sqlite3_column_int(row, 0);
	return TRUE;
}

static gboolean read_metric(struct reader *reader, sqlite3_stmt *row)
{
	for (int metric = 0; metric < PROFILE_METRICS; metric++) {
		if (g_strcmp0(column_text(reader, row, 1), metric_names[metric]) != 0)
			continue;
		reader->profile->has[metric] = TRUE;
		g_hash_table_insert(reader->metrics, column_id(row, 0), (gpointer)&metric_names[metric]);
	}
	return TRUE;
}

static gboolean read_function(struct reader *reader, sqlite3_stmt *row)
{
	struct function *function = g_new0(struct function, 1);
	function->public = (struct profile_function){
	        .name = column_text(reader, row, 1),
	        .kind = column_text(reader, row, 2),
	        .module = column_text(reader, row, 3),
	        .file = column_text(reader, row, 4),
	        .line = sqlite3_column_int(row, 5),
	};
	g_ptr_array_add(reader->profile->functions, function);
	g_hash_table_insert(reader->functions, column_id(row, 0), function);
	return function->public.name && function->public.kind;
}

static guint site_hash(gconstpointer key)
{
	const struct profile_site *site = key;
	return (g_direct_hash(site->function) * 31 + g_direct_hash(site->site)) * 31 + g_direct_hash(site->caller);
}

static gboolean site_equal(gconstpointer left, gconstpointer right)
{
	const struct profile_site *a = left, *b = right;
	return a->function == b->function && a->site == b->site && a->caller == b->caller;
}

static struct profile_site *intern_site(struct reader *reader, const struct profile_path *path, const char *caller)
{
	struct profile_site key = {.function = path->function, .site = path->site, .caller = caller};
	struct site *site = g_hash_table_lookup(reader->sites, &key);
	if (!site) {
		site = g_new0(struct site, 1);
		site->public = key;
		site->public.sizes = g_array_new(FALSE, FALSE, sizeof(struct profile_size));
		g_hash_table_add(reader->sites, site);
		g_ptr_array_add(reader->profile->sites, site);
	}
	return &site->public;
}

static gboolean read_path(struct reader *reader, sqlite3_stmt *row)
{
	gboolean is_root = sqlite3_column_type(row, 1) == SQLITE_NULL;
	struct profile_path *path = g_new(struct profile_path, 1);
	*path = (struct profile_path){
	        .id = sqlite3_column_int64(row, 0),
	        .index = reader->profile->paths->len,
	        .parent = is_root ? NULL : g_hash_table_lookup(reader->paths, column_id(row, 1)),
	        .function = g_hash_table_lookup(reader->functions, column_id(row, 2)),
	        .site = column_text(reader, row, 3),
	        .inlined = sqlite3_column_int(row, 5),
	};
	g_ptr_array_add(reader->profile->paths, path);
	g_hash_table_insert(reader->paths, column_id(row, 0), path);
	if (!path->function || (!is_root && !path->parent))
		return FALSE;
	if (has_calls(path->function))
		path->call_site = intern_site(reader, path, column_text(reader, row, 4));
	return TRUE;
}

static void add_rank_time(const struct profile_path *path, int rank, double seconds)
{
	tally_add(&((struct function *)path->function)->tally, &path->function->spread, rank, seconds);
	if (path->call_site)
		tally_add(&((struct site *)path->call_site)->tally, &path->call_site->spread, rank, seconds);
}

static gboolean read_value(struct reader *reader, sqlite3_stmt *row)
{
	struct profile_path *path = g_hash_table_lookup(reader->paths, column_id(row, 1));
	const char *const *name = g_hash_table_lookup(reader->metrics, column_id(row, 2));
	/* A metric that is not known here is no fault. */
	if (!path || !name)
		return path != NULL;
	double value = sqlite3_column_double(row, 3);
	path->values[name - metric_names] += value;
	if (name - metric_names == PROFILE_TIME)
		add_rank_time(path, sqlite3_column_int(row, 0), value);
	return TRUE;
}

/* Sizes come smallest first. */
static void add_size(GArray *sizes, struct profile_size size)
{
	struct profile_size *last = sizes->len ? &g_array_index(sizes, struct profile_size, sizes->len - 1) : NULL;
	if (last && last->min_bytes == size.min_bytes)
		last->count += size.count;
	else
		g_array_append_val(sizes, size);
}

static gboolean read_size(struct reader *reader, sqlite3_stmt *row)
{
	const struct profile_path *path = g_hash_table_lookup(reader->paths, column_id(row, 0));
	struct profile_size size = {sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2)};
	add_size(reader->profile->messages.sizes, size);
	if (path && path->call_site)
		add_size(path->call_site->sizes, size);
	return path != NULL;
}

static gboolean read_traffic_totals(struct reader *reader, sqlite3_stmt *row)
{
	struct profile_messages *messages = &reader->profile->messages;
	messages->count = sqlite3_column_int64(row, 0);
	messages->bytes = sqlite3_column_int64(row, 1);
	messages->unmatched = sqlite3_column_int64(row, 2);
	messages->pair_count = sqlite3_column_int64(row, 3);
	return TRUE;
}

static gboolean read_pair(struct reader *reader, sqlite3_stmt *row)
{
	struct profile_pair pair = {sqlite3_column_int(row, 0), sqlite3_column_int(row, 1),
	                            sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3)};
	g_array_append_val(reader->profile->messages.pairs, pair);
	return TRUE;
}

static gboolean read_file(struct reader *reader, sqlite3_stmt *row)
{
	struct profile_file file = {
	        column_text(reader, row, 0),  sqlite3_column_int(row, 1),   sqlite3_column_int64(row, 2),
	        sqlite3_column_int64(row, 3), sqlite3_column_int64(row, 4), sqlite3_column_int64(row, 5),
	        sqlite3_column_int64(row, 6), sqlite3_column_int64(row, 7), sqlite3_column_double(row, 8)};
	g_array_append_val(reader->profile->files, file);
	return file.name != NULL;
}

static gboolean read_last_reading(struct reader *reader, sqlite3_stmt *row)
{
	struct profile_counters *counters = &reader->profile->counters;
	gint64 peak_bytes = sqlite3_column_int64(row, 2);
	if (peak_bytes > counters->max_peak_bytes) {
		counters->max_peak_bytes = peak_bytes;
		counters->max_peak_rank = sqlite3_column_int(row, 0);
	}
	counters->elapsed_s += sqlite3_column_double(row, 1);
	counters->peak_bytes += peak_bytes;
	counters->cpu_s += sqlite3_column_double(row, 3);
	counters->voluntary_switches += sqlite3_column_int64(row, 4);
	counters->involuntary_switches += sqlite3_column_int64(row, 5);
	counters->instructions += sqlite3_column_int64(row, 6);
	counters->cycles += sqlite3_column_int64(row, 7);
	counters->has_hardware = (!counters->ranks || counters->has_hardware) && sqlite3_column_int64(row, 7);
	counters->ranks++;
	return TRUE;
}

static const struct query {
	const char *table, *sql;
	row_reader *read;
} queries[] = {
        {"location", "SELECT count(DISTINCT rank) FROM location", read_rank_count},
        {"metric", "SELECT id, name FROM metric", read_metric},
        {"function", "SELECT id, name, kind, module, file, line FROM function", read_function},
        {"path", "SELECT id, parent, function, site, caller, inlined FROM path ORDER BY id", read_path},
        /* SQLite takes each location's values from the primary key, and sorts the locations alone. */
        {"value",
         "SELECT rank, path, metric, value FROM (SELECT id, rank FROM location ORDER BY rank LIMIT -1) AS ranked"
         " CROSS JOIN value ON location = ranked.id",
         read_value},
        {"message_size", "SELECT path, min_bytes, count FROM message_size ORDER BY min_bytes", read_size},
        {"traffic", "SELECT sum(sent), sum(sent_bytes), sum(abs(sent - received)), sum(sent > 0) FROM traffic",
         read_traffic_totals},
        {"traffic",
         "SELECT sender, receiver, sent, sent_bytes FROM traffic WHERE sent > 0"
         " ORDER BY sent_bytes DESC, sender, receiver LIMIT ?1",
         read_pair},
        {"file_io",
         "SELECT name, count(DISTINCT rank), sum(calls * (operation = 'open')), sum(calls * (operation = 'read')),"
         " sum(calls * (operation = 'write')), sum(calls * (operation = 'sync')), sum(bytes * (operation = 'read')),"
         " sum(bytes * (operation = 'write')), sum(time) FROM file_io LEFT JOIN file ON file.id = file"
         " LEFT JOIN location ON location.id = location GROUP BY file ORDER BY 9 DESC, name",
         read_file},
        {"counter",
         "SELECT rank, max(time) - min(time), max(peak_bytes), max(cpu_time), max(voluntary_switches),"
         " max(involuntary_switches), max(instructions), max(cycles) FROM counter GROUP BY rank",
         read_last_reading},
};

static gboolean run_query(struct reader *reader, const struct query *query, GError **error)
{
	g_autoptr(sqlite3_stmt) row = NULL;
	if (sqlite3_prepare_v2(reader->database, query->sql, -1, &row, NULL) != SQLITE_OK)
		return fail(error, "%s", sqlite3_errmsg(reader->database));
	if (sqlite3_bind_parameter_count(row))
		sqlite3_bind_int64(row, 1, reader->max_pairs);
	int status;
	while ((status = sqlite3_step(row)) == SQLITE_ROW)
		if (!query->read(reader, row))
			return fail(error, "a row of the table %s refers to one that is missing", query->table);
	return status == SQLITE_DONE || fail(error, "%s", sqlite3_errmsg(reader->database));
}

/* "immutable" takes no lock, which shared file systems may lack; a profile never changes once it has its name. */
static gboolean open_database(struct reader *reader, const char *file, GError **error)
{
	if (access(file, R_OK) != 0)
		return fail(error, "%s", g_strerror(errno));
	g_autofree char *escaped = g_uri_escape_string(file, NULL, FALSE);
	g_autofree char *uri = g_strconcat("file:", escaped, "?immutable=1", NULL);
	int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
	return sqlite3_open_v2(uri, &reader->database, flags, NULL) == SQLITE_OK ||
	       fail(error, "%s", sqlite3_errmsg(reader->database));
}

static gboolean read_tables(struct profile *profile, const char *file, guint max_pairs, GError **error)
{
	g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) metrics = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) sites = g_hash_table_new(site_hash, site_equal);
	struct reader reader = {NULL, profile, max_pairs, functions, paths, metrics, sites};
	gboolean ok = open_database(&reader, file, error);
	for (size_t i = 0; ok && i < G_N_ELEMENTS(queries); i++)
		ok = run_query(&reader, &queries[i], error);
	sqlite3_close(reader.database);
	return ok;
}

static void sum_paths(struct profile *profile)
{
	for (guint i = profile->paths->len; i-- > 0;) {
		struct profile_path *path = profile->paths->pdata[i];
		path->inclusive_s += path->values[PROFILE_TIME];
		*(path->parent ? &path->parent->inclusive_s : &profile->time_s) += path->inclusive_s;
		for (int metric = 0; metric < PROFILE_METRICS; metric++) {
			path->function->values[metric] += path->values[metric];
			if (path->call_site)
				path->call_site->values[metric] += path->values[metric];
		}
	}
}

/* Walks the tree without recursion, as it may be of any depth. Only a function's outermost call adds to its time. */
static void sum_inclusive_times(const struct profile *profile)
{
	guint count = profile->paths->len;
	g_autofree struct profile_path **unvisited_child = g_new0(struct profile_path *, count + 1);
	g_autofree struct profile_path **sibling = g_new0(struct profile_path *, count + 1);
	for (guint i = 0; i < count; i++) {
		struct profile_path *path = profile->paths->pdata[i];
		guint parent = path->parent ? path->parent->index : count;
		sibling[i] = unvisited_child[parent];
		unvisited_child[parent] = path;
	}
	for (const struct profile_path *path = NULL; path || unvisited_child[count];) {
		struct profile_path **next = &unvisited_child[path ? path->index : count];
		if (*next) {
			path = *next;
			*next = sibling[path->index];
			if (((struct function *)path->function)->open_calls++ == 0)
				path->function->inclusive_s += path->inclusive_s;
		} else if (path) {
			((struct function *)path->function)->open_calls--;
			path = path->parent;
		}
	}
}

static void finish_spreads(const struct profile *profile)
{
	for (guint i = 0; i < profile->functions->len; i++) {
		struct function *function = profile->functions->pdata[i];
		tally_finish(&function->tally, &function->public.spread, function->public.values[PROFILE_TIME],
		             profile->ranks);
	}
	for (guint i = 0; i < profile->sites->len; i++) {
		struct site *site = profile->sites->pdata[i];
		tally_finish(&site->tally, &site->public.spread, site->public.values[PROFILE_TIME], profile->ranks);
	}
}

static int most_time_first(const double *a, const double *b)
{
	return (a[PROFILE_TIME] < b[PROFILE_TIME]) - (a[PROFILE_TIME] > b[PROFILE_TIME]);
}

static int compare_functions(gconstpointer a, gconstpointer b)
{
	return most_time_first((*(struct profile_function *const *)a)->values,
	                       (*(struct profile_function *const *)b)->values);
}

static int compare_sites(gconstpointer a, gconstpointer b)
{
	return most_time_first((*(struct profile_site *const *)a)->values, (*(struct profile_site *const *)b)->values);
}

static void site_free(gpointer site)
{
	g_array_unref(((struct profile_site *)site)->sizes);
	g_free(site);
}

static struct profile *profile_new(void)
{
	struct profile *profile = g_new0(struct profile, 1);
	profile->functions = g_ptr_array_new_with_free_func(g_free);
	profile->sites = g_ptr_array_new_with_free_func(site_free);
	profile->paths = g_ptr_array_new_with_free_func(g_free);
	profile->messages.pairs = g_array_new(FALSE, FALSE, sizeof(struct profile_pair));
	profile->messages.sizes = g_array_new(FALSE, FALSE, sizeof(struct profile_size));
	profile->files = g_array_new(FALSE, FALSE, sizeof(struct profile_file));
	profile->strings = g_string_chunk_new(1 << 16);
	return profile;
}

struct profile *profile_read(const char *file, guint max_pairs, GError **error)
{
	g_autoptr(Profile) profile = profile_new();
	if (!read_tables(profile, file, max_pairs, error)) {
		g_prefix_error(error, "cannot read the profile %s: ", file);
		return NULL;
	}
	sum_paths(profile);
	sum_inclusive_times(profile);
	finish_spreads(profile);
	g_ptr_array_sort(profile->functions, compare_functions);
	g_ptr_array_sort(profile->sites, compare_sites);
	return g_steal_pointer(&profile);
}

void profile_free(struct profile *profile)
{
	g_ptr_array_unref(profile->functions);
	g_ptr_array_unref(profile->sites);
	g_ptr_array_unref(profile->paths);
	g_array_unref(profile->messages.pairs);
	g_array_unref(profile->messages.sizes);
	g_array_unref(profile->files);
	g_string_chunk_free(profile->strings);
	g_free(profile);
}
