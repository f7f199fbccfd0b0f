/* Reads profile.sqlite or analysis.sqlite and sums it over locations, in time linear in the file's size. */
#pragma once

#include "common/wait_kinds.h"

#include <glib.h>

#define PROFILE_BLOCKED "[kernel or blocked]"
#define PROFILE_PAUSED "[paused]"
#define PROFILE_IDLE "[OpenMP idle]"

enum profile_metric {
	PROFILE_TIME,
	PROFILE_CALLS,
	PROFILE_SAMPLES,
	PROFILE_BYTES_SENT,
	PROFILE_BYTES_RECEIVED,
	PROFILE_BYTES_WRITTEN,
	PROFILE_BYTES_READ,
	/* Only an analysis has the rest, all in seconds. */
	PROFILE_CRITICAL_PATH,
	PROFILE_DELAY_COST,
	PROFILE_WAITS, /* plus an enum wait_kind */
	PROFILE_METRICS = PROFILE_WAITS + WAIT_KIND_COUNT,
};

/* Seconds on a rank, all its threads together. A rank that never got there counts as 0. */
struct profile_spread {
	double min_s, mean_s, max_s;
	int max_rank;
};

/* Point-to-point messages sent, of min_bytes up to twice that. */
struct profile_size {
	gint64 min_bytes, count;
};

struct profile_function {
	guint index; /* in profile->functions */
	const char *name, *kind;
	const char *module, *file; /* NULL where unknown */
	int line;                  /* 0 where unknown */
	double values[PROFILE_METRICS];
	double inclusive_s;           /* recursion counts once */
	struct profile_spread spread; /* of the exclusive time */
};

/* The calls of one function from one place, by whichever path. */
struct profile_site {
	const struct profile_function *function;
	const char *site, *caller; /* NULL where unknown */
	double values[PROFILE_METRICS];
	struct profile_spread spread;
	GArray *sizes; /* of struct profile_size, smallest first */
};

struct profile_path {
	gint64 id;
	guint index;                 /* in profile->paths */
	struct profile_path *parent; /* NULL for a root */
	struct profile_function *function;
	struct profile_site *call_site; /* NULL unless the function's calls are counted */
	const char *site, *caller;      /* NULL where unknown */
	gboolean inlined;
	double values[PROFILE_METRICS];
	double inclusive_s;
};

/* A location's seconds in a path. */
struct profile_cell {
	guint32 path;            /* its index */
	float time_s, waiting_s; /* the waiting is a part of the time, so idle threads are not in it */
};

struct profile_location {
	gint64 id;
	int rank, thread;
	const char *node;
	double time_s, paused_s; /* the second is a part of the first */
	GArray *cells;           /* of struct profile_cell; empty unless asked for */
};

struct profile_line {
	const struct profile_function *function;
	const char *file;
	int line;
	gint64 samples;
};

struct profile_pair {
	int sender, receiver;
	gint64 count, bytes;
};

struct profile_messages {
	gint64 count, bytes;
	gint64 unmatched;  /* seen by only one side */
	gint64 pair_count; /* pairs with a message sent, also those left out of `pairs` */
	GArray *pairs;     /* of struct profile_pair, most bytes first */
	GArray *sizes;     /* of struct profile_size, smallest first */
};

struct profile_file {
	const char *name;
	guint ranks; /* those that used it */
	gint64 opens, reads, writes, syncs;
	gint64 bytes_read, bytes_written;
	double time_s;
};

struct profile_usage {
	int rank;
	double cpu_s, elapsed_s;
	gint64 involuntary_switches;
};

/* Summed over the ranks that have readings. */
struct profile_counters {
	GArray *by_rank;                   /* of struct profile_usage */
	guint ranks;                       /* 0 in the modes without counters */
	gint64 peak_bytes, max_peak_bytes; /* 0 where unknown */
	int max_peak_rank;
	double cpu_s, elapsed_s;
	gint64 voluntary_switches, involuntary_switches;
	gboolean has_hardware; /* on all of those ranks */
	gint64 instructions, cycles;
};

/* All `values` are exclusive of children and summed over ranks and threads. */
struct profile {
	gboolean has[PROFILE_METRICS];
	guint ranks; /* without those that a trace leaves out altogether */
	double time_s;
	GPtrArray *functions; /* most exclusive time first */
	GPtrArray *sites;     /* most time first */
	GPtrArray *paths;     /* parents before their children */
	GArray *locations;    /* of struct profile_location, by rank and thread */
	GArray *lines;        /* of struct profile_line, most samples first */
	struct profile_messages messages;
	GArray *files; /* of struct profile_file, most time first */
	struct profile_counters counters;
	GStringChunk *strings;
	gint64 metric_ids[PROFILE_METRICS];
	GHashTable *functions_by_id, *paths_by_id, *locations_by_id;
};

struct profile_selection {
	guint max_pairs; /* their number can be the square of the ranks' */
	/*
	 * Ascending guint32, or NULL for all. Messages are then those that these ranks sent. Hot lines and the sizes of
	 * messages are not stored by rank, and are left out.
	 */
	const GArray *ranks;
	gboolean with_cells;
};

struct profile *profile_read_selection(const char *file, const struct profile_selection *selection, GError **error);

/* All ranks, without cells. */
struct profile *profile_read(const char *file, guint max_pairs, GError **error);

/* For one whose times were changed. It renumbers them. */
void profile_sort_functions(struct profile *profile);

/* An empty one. */
struct profile *profile_new(void);

void profile_free(struct profile *profile);
typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* The metric's name in the file. */
const char *profile_metric_name(enum profile_metric metric);

/* Whether the profile measured this of the function: a sampled function has no calls, and only MPI and I/O have bytes.
 */
gboolean profile_gives(const struct profile *profile, const struct profile_function *function,
                       enum profile_metric metric);

gboolean profile_is_kind(const struct profile_function *function, const char *kind);

/* Whether its calls are counted. */
gboolean profile_has_calls(const struct profile_function *function);

/* MPI-IO too. */
gboolean profile_is_file_io(const struct profile_function *function);

/* Whether it is a kind of waiting, and not a part of another. */
gboolean profile_is_waiting(enum profile_metric metric);

/* Whether it is one of the frames that lead to main() or to a thread's function. */
gboolean profile_is_start_up(const struct profile_path *path, gboolean is_outermost);

/* The sum of all kinds of waiting in `values`. */
double profile_waiting_s(const double values[PROFILE_METRICS]);

/* Gives functions the modules of their namesakes in `source`; a trace does not hold them. */
void profile_adopt_modules(struct profile *profile, const struct profile *source);

/* By the id that the file gives them; NULL if there is none. */
const struct profile_path *profile_find_path(const struct profile *profile, gint64 id);
const struct profile_location *profile_find_location(const struct profile *profile, gint64 id);
const struct profile_function *profile_find_function(const struct profile *profile, gint64 id);

/* PROFILE_METRICS if there is none. */
static inline enum profile_metric profile_find_metric(const struct profile *profile, gint64 id)
{
	enum profile_metric metric = 0;
	while (metric < PROFILE_METRICS && !(profile->metric_ids[metric] == id && profile->has[metric]))
		metric++;
	return metric;
}

static inline const struct profile_location *profile_location_at(const struct profile *profile, guint index)
{
	return &g_array_index(profile->locations, struct profile_location, index);
}
