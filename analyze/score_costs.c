#include "analyze/score_costs.h"

#include "common/calls.h"

/* Two time stamps of 9 bytes, an enter and a leave; in mpi mode the call site is an attribute. */
static const struct cost mpi_call = {32.5, 8}, context_call = {28.5, 8}, region = {28.5, 16};
/* What a region with nothing in it saves. */
static const struct cost leaf = {0, -8};
/* All that a repeated team logs, if the record of its last barrier holds its end. */
#define TEAM_BEGIN_LOG_BYTES 8
static const struct cost message = {10, 8}, started_message = {19, 24};
static const struct cost collective = {12, 12}, started_collective = {20, 40};
static const struct cost transfer = {23, 24}, one_sided = {25, 24}, synchronisation = {10, 8};
/* The number of calls is an attribute, which few of those that could fold have. */
static const struct cost fold = {2, 24};

/* The first match counts. A barrier that ends a region shares its time stamps, and a task suspends another. */
static const struct construct {
	const char *prefix;
	struct cost cost;
} constructs[] = {
        {"!$omp parallel", {12, 8}},
        {"!$omp implicit barrier", {-12, 0}},
        {"!$omp critical sblock", {-4, 16}},
        {"!$omp ordered sblock", {-18, 0}},
        {"!$omp taskwait", {0, 0}},
        {"!$omp taskgroup", {0, 0}},
        {"!$omp task", {45, 32}},
        {"omp_", {7, 8}},
};

struct traffic {
	GHashTable *roles;    /* of MPI's and I/O's calls, by name */
	double receive_share; /* of receiving calls, those that got a message: MPI_PROC_NULL gives none */
};

static void add(struct cost *sum, struct cost cost, double times)
{
	sum->trace_bytes += cost.trace_bytes * times;
	sum->log_bytes += cost.log_bytes * times;
}

static gboolean is_one_of(const char *name, const char *const prefixes[])
{
	for (; *prefixes; prefixes++)
		if (g_str_has_prefix(name, *prefixes))
			return TRUE;
	return FALSE;
}

#define IS_ONE_OF(name, ...) is_one_of(name, (const char *const[]){__VA_ARGS__, NULL})

static double sent_by(const struct profile_site *site)
{
	double count = 0;
	for (guint i = 0; i < site->sizes->len; i++)
		count += (double)g_array_index(site->sizes, struct profile_size, i).count;
	return count;
}

/* A persistent receive is taken to be started with each persistent send. */
static double receives_of(const struct profile_site *site)
{
	const char *name = site->function->name;
	if (g_str_has_prefix(name, "MPI_Start"))
		return sent_by(site);
	gboolean receives =
	        IS_ONE_OF(name, "MPI_Recv", "MPI_Irecv", "MPI_Mrecv", "MPI_Imrecv", "MPI_Sendrecv", "MPI_Isendrecv");
	return receives && !strstr(name, "_init") ? site->values[PROFILE_CALLS] : 0;
}

static void add_messages(struct call_cost *call, struct cost *cost, const struct traffic *traffic,
                         const struct profile_site *site)
{
	const char *name = site->function->name;
	double messages =
	        (sent_by(site) + receives_of(site) * traffic->receive_share) / MAX(site->values[PROFILE_CALLS], 1);
	add(cost, IS_ONE_OF(name, "MPI_I", "MPI_Start") ? started_message : message, messages);
	if (IS_ONE_OF(name, "MPI_Test", "MPI_Iprobe", "MPI_Improbe", "MPI_Parrived", "MPI_Request_get_status"))
		call->folding = FOLDS_AS_POLL;
}

static struct call_cost cost_of_mpi(const struct traffic *traffic, const struct profile_site *site)
{
	const char *name = site->function->name;
	struct call_cost call = {.of = {[SCORE_MPI] = mpi_call, [SCORE_FULL] = context_call}};
	struct cost more = {0};
	enum call_role role = GPOINTER_TO_UINT(g_hash_table_lookup(traffic->roles, name));
	if (role == ROLE_P2P) {
		add_messages(&call, &more, traffic, site);
	} else if (role == ROLE_RMA) {
		more = g_str_has_prefix(name, "MPI_Win_") ? synchronisation : one_sided;
		call.folding = g_str_equal(name, "MPI_Win_test") ? FOLDS_AS_POLL : FOLDS_NEVER;
	} else if (role == ROLE_IO) {
		more = transfer;
	} else if (role >= ROLE_BARRIER && role <= ROLE_OTHER && !strstr(name, "eighbor_") && !strstr(name, "_init")) {
		more = g_str_has_prefix(name, "MPI_I") ? started_collective : collective;
	}
	for (enum score_mode mode = 0; mode < SCORE_MODES; mode++)
		add(&call.of[mode], more, 1);
	return call;
}

static struct call_cost cost_of_io(const struct profile_site *site)
{
	const char *name = site->function->name;
	double bytes = site->values[PROFILE_BYTES_READ] + site->values[PROFILE_BYTES_WRITTEN];
	double calls = site->values[PROFILE_CALLS];
	struct call_cost call = {.of[SCORE_FULL] = context_call};
	add(&call.of[SCORE_FULL], bytes ? transfer : synchronisation, 1);
	gboolean is_stdio = IS_ONE_OF(name, "fread", "fget", "get", "fscanf", "scanf", "fwrite", "fput", "put",
	                              "fprintf", "printf");
	if (is_stdio && bytes < 4096 * calls && site->values[PROFILE_TIME] < 100e-6 * calls)
		call.folding = FOLDS_AS_STDIO;
	return call;
}

static struct call_cost cost_of_region(const struct profile_function *function)
{
	struct call_cost call = {.of[SCORE_FULL] = region};
	for (size_t i = 0; i < G_N_ELEMENTS(constructs) && profile_is_kind(function, "openmp"); i++)
		if (g_str_has_prefix(function->name, constructs[i].prefix)) {
			add(&call.of[SCORE_FULL], constructs[i].cost, 1);
			break;
		}
	return call;
}

static struct call_cost cost_of(const struct traffic *traffic, const struct profile_path *path)
{
	if (profile_is_kind(path->function, "mpi"))
		return cost_of_mpi(traffic, path->call_site);
	if (profile_is_kind(path->function, "io"))
		return cost_of_io(path->call_site);
	gboolean is_traced = path->call_site || profile_is_kind(path->function, "dropped");
	return is_traced && !profile_is_kind(path->function, "device") ? cost_of_region(path->function)
	                                                               : (struct call_cost){0};
}

static gboolean is_region(const struct profile_path *path, struct call_cost cost)
{
	return cost.of[SCORE_FULL].trace_bytes && !profile_is_kind(path->function, "mpi") &&
	       !profile_is_kind(path->function, "io");
}

static gboolean is_parallel(const struct profile_path *path)
{
	return path && g_str_has_prefix(path->function->name, "!$omp parallel");
}

/* The barrier that ends a region has that region's line. A team of one has none. */
static gboolean is_last_barrier(const struct profile_path *path)
{
	const char *name = path->function->name;
	return is_parallel(path->parent) && g_str_has_prefix(name, "!$omp implicit barrier") &&
	       !g_strcmp0(strchr(name, '@'), strchr(path->parent->function->name, '@'));
}

/* Children come after their parents. */
static void discount_shared_records(const struct profile *profile, struct call_cost *costs)
{
	g_autofree gboolean *has_events = g_new0(gboolean, profile->paths->len + 1);
	for (guint i = profile->paths->len; i--;) {
		const struct profile_path *path = profile->paths->pdata[i];
		if (!has_events[i] && is_region(path, costs[i]) && !is_parallel(path))
			add(&costs[i].of[SCORE_FULL], leaf, 1);
		if (is_last_barrier(path))
			costs[path->parent->index].of[SCORE_FULL].log_bytes = TEAM_BEGIN_LOG_BYTES;
		if (path->parent)
			has_events[path->parent->index] |= has_events[i] || costs[i].of[SCORE_FULL].trace_bytes;
	}
}

struct call_cost *score_costs(const struct profile *profile)
{
	g_autoptr(GHashTable) roles = g_hash_table_new(g_str_hash, g_str_equal);
	for (int i = 0; i < MPI_CALL_COUNT; i++)
		g_hash_table_insert(roles, (char *)call_infos[i].name, GUINT_TO_POINTER(call_infos[i].role));
	double receives = 0;
	for (guint i = 0; i < profile->sites->len; i++)
		receives += receives_of(profile->sites->pdata[i]);
	const struct traffic traffic = {roles, MIN((double)profile->messages.count / MAX(receives, 1), 1)};
	struct call_cost *costs = g_new(struct call_cost, profile->paths->len + 1);
	for (guint i = 0; i < profile->paths->len; i++) {
		costs[i] = cost_of(&traffic, profile->paths->pdata[i]);
		for (enum score_mode mode = 0; mode < SCORE_MODES; mode++)
			if (costs[i].folding && costs[i].of[mode].trace_bytes)
				add(&costs[i].of[mode], fold, 1);
	}
	discount_shared_records(profile, costs);
	return costs;
}
