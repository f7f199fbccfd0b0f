/* What the detectors of findings share. */
#pragma once

#include "analyze/findings.h"
#include "analyze/path_roles.h"

/* Beyond this ratio the others hardly run the code at all. */
#define STUDY_RATIO_OF_SOLE_WORK 20
/* Of the run time, for a finding that has no single cause. */
#define STUDY_LEAST_SHARE_IF_VAGUE 0.1

struct study {
	struct evidence evidence;
	const struct profile *profile; /* that of the analysis, if there is one */
	struct path_info *infos;       /* of its paths */
	GArray *activities;            /* of struct results_activity */
	GArray *ranks;                 /* of struct rank_activity. Arrays "by rank" are in this order */
	guint *rank_of;                /* for each location of the profile; ranks->len if its rank has no activity */
	gboolean *is_worker;           /* likewise: a main thread, or one of a team */
	guint threads;
	double run_s, least_s;
	gboolean is_preempted;     /* sampled threads often lost their CPU */
	double preempted_in_mpi_s; /* by a rank, on average */
	const char *slow_node;
	struct findings *findings;
};

static inline const struct rank_activity *study_rank(const struct study *study, guint index)
{
	return &g_array_index(study->ranks, struct rank_activity, index);
}

static inline const char *study_node(const struct study *study, guint rank)
{
	return study_rank(study, rank)->main->location->node;
}

static inline const struct profile_path *study_path(const struct study *study, guint index)
{
	return study->profile->paths->pdata[index];
}

/* Idle threads are charged to the main thread's path, but take none of its time. */
static inline double study_waiting_s(const struct profile_path *path)
{
	return profile_waiting_s(path->values) - path->values[PROFILE_WAITS + WAIT_OMP_IDLE];
}

/* Zeroed arrays for the caller to free. */
double *study_by_path(const struct study *study);
double *study_by_rank(const struct study *study);

/* Adds up, for each rank, the time or the waiting in each path times that path's factor. */
double *study_rank_times(const struct study *study, const double *factors);
double *study_rank_waits(const struct study *study, const double *factors);

/* Adds the time of a location's paths, times `factor`, to `by_path`. */
void study_add_times(const struct profile_location *location, double factor, double *by_path);

/* The index of the first of the largest values. */
guint study_largest(const double *values, guint count);
double study_sum(const double *values, guint count);

/* The share of the run, from 0 to 100. */
double study_percent(const struct study *study, double seconds);

/* "rank 3" or "ranks 0-2,5" for those whose value is not 0; `verb` follows and agrees, unless it is NULL. */
char *study_name_ranks(const struct study *study, const double *chosen, const char *verb);

/* The longest wait, or the longest call, in a path whose factor is above 0. NULL without a trace. */
const struct results_span *study_worst_wait(const struct study *study, const double *factors);
const struct results_span *study_longest_call(const struct study *study, const double *factors);

/* Adds a finding if it costs enough. The text gets a capital. */
void study_add(struct study *study, const char *kind, double cost_s, const struct results_span *worst,
               const char *format, ...) G_GNUC_PRINTF(5, 6);

/* The cost of those found so far whose kind is one of `kinds`, which end with NULL. */
double study_cost_of(const struct study *study, const char *const kinds[]);

/*
 * Sorts weighted paths into places. A place is a function of the user's, as called by one chain of functions or by
 * several that weigh too little alone, and has what its callees have unless they are places too. It weighs at least
 * `least`, or is a root.
 */
struct places {
	guint *of_path;  /* a place's number is that of one of its paths */
	double *weights; /* by that number; 0 for other paths */
	guint *leaders;  /* by that number: the path to name it by */
	double *pooled;  /* by that number: the weight that came by other chains */
};

struct places places_find(const struct study *study, const double *weights, double least);
void places_clear(struct places *places);
typedef struct places Places;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Places, places_clear)

/* Returns 1 by path for the work that belongs to the place, else 0. */
double *places_members(const struct study *study, const struct places *places, guint place);

/* Users cannot change such a function, so its time counts as its caller's. */
gboolean places_is_system_code(const struct profile_function *function);

/*
 * A thread that loses its CPU has no samples meanwhile, so much of its work has no name. Returns the weights with that
 * part shared among the named paths, if the run was preempted.
 */
double *places_trust_samples(const struct study *study, const double *weights);

/* Makes one place of two. */
void places_join(const struct study *study, struct places *places, guint place, guint other);

/* "assemble (mesh.c:140) under solve" and the like. */
char *places_name(const struct study *study, const struct places *places, guint place);
char *places_name_path(const struct study *study, const struct profile_path *path, gboolean with_callers);

/* Whether no function is known for the time in the path. */
gboolean places_is_unnamed(const struct profile_path *path);

/* The sentence, with a space before it, that tells how to get such names; or "". */
const char *places_hint(const struct study *study, const char *name);

/* The name of the place that has most of the weight. `members` may be NULL. */
char *places_name_heaviest(const struct study *study, const double *weights, double **members);

/* A path of the call site with the most weight. Sets *share to that site's part of all, if not NULL. */
const struct profile_path *places_find_call(const struct study *study, const double *weights, double *share);

/* "MPI_Allreduce (cg.c:88)" for that site. */
char *places_name_call(const struct study *study, const double *weights, double *share);

/* Whether the time is the program's own, as opposed to that of MPI, of I/O or of waiting. */
static inline gboolean study_is_work(const struct study *study, guint path)
{
	return study->infos[path].role == PATH_WORK || study->infos[path].role == PATH_DEVICE;
}

void findings_of_cpus(struct study *study);
void findings_of_devices(struct study *study);
void findings_of_nodes(struct study *study);
void findings_of_ranks(struct study *study);
void findings_of_threads(struct study *study);
void findings_of_files(struct study *study);
void findings_of_messages(struct study *study);
