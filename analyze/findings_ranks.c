/* Ranks that wait for each other: imbalance, serial sections and serialisation. */
#include "analyze/findings_split.h"

#include <math.h>

/* Ranks that merely differ from step to step wait for much less than their work takes. */
#define LEAST_WAITING_PER_WORK_IN_CHAIN 0.75
#define LEAST_SHARE_OF_SLEEP 0.8
#define MOST_RATIO_OF_LIKE_SLOWDOWNS 1.5

/* The node that all late ranks are on, if the run has others. *is_whole tells whether it has no further ranks. */
static const char *node_of_late(const struct study *study, const struct split *split, gboolean *is_whole)
{
	const char *node = study_node(study, study_largest(split->late, study->ranks->len));
	guint on_node = 0;
	for (guint i = 0; i < study->ranks->len; i++) {
		if (split->late[i] && study_node(study, i) != node)
			return NULL;
		on_node += study_node(study, i) == node;
	}
	*is_whole = on_node == split->late_count;
	return on_node < study->ranks->len ? node : NULL;
}

static void add_imbalance(struct study *study, const struct waiting *waiting, const struct split *split,
                          const char *place)
{
	gboolean is_whole_node = FALSE;
	const char *node = node_of_late(study, split, &is_whole_node);
	if (node && node == study->slow_node)
		return;
	g_autofree char *effect = split_describe_waiting(study, waiting);
	g_autofree char *late = study_name_ranks(study, split->late, NULL);
	const struct results_span *worst = study_worst_wait(study, waiting->paths);
	gboolean is_one = split->late_count == 1;
	if (split->late_s > STUDY_RATIO_OF_SOLE_WORK * split->others_s) {
		study_add(study, is_one ? "serial_section" : "imbalance", waiting->cost_s, worst,
		          "%s because only %s spend%s time in %s. Share that work among all ranks, or give the others "
		          "work to do meanwhile.%s",
		          effect, late, is_one ? "s" : "", place, places_hint(study, place));
		return;
	}
	double ratio = split->late_s / split->others_s;
	g_autofree char *doubt =
	        node && is_whole_node ? g_strdup_printf("; if it is even already, node %s is slow", node) : NULL;
	study_add(study, "imbalance", waiting->cost_s, worst,
	          "%s because %s spend%s %.*f times as long in %s. Spread that work more evenly over the ranks%s.%s",
	          effect, late, is_one ? "s" : "", ratio < 1.15 ? 2 : 1, ratio, place, doubt ?: "",
	          places_hint(study, place));
}

static double share_for_messages(const struct study *study, const double *wait_paths)
{
	double for_messages = 0;
	for (guint i = 0; i < study->profile->paths->len; i++) {
		const double *waits = study_path(study, i)->values + PROFILE_WAITS;
		double waiting_s = wait_paths[i] > 0 ? study_waiting_s(study_path(study, i)) : 0;
		if (waiting_s > 0)
			for_messages += wait_paths[i] *
			                (waits[WAIT_LATE_SENDER] + waits[WAIT_LATE_RECEIVER] + waits[WAIT_POLLING]) /
			                waiting_s;
	}
	return for_messages / study_sum(wait_paths, study->profile->paths->len);
}

static void add_serialisation(struct study *study, const struct waiting *waiting, gboolean is_chain, const char *place)
{
	g_autofree char *effect = split_describe_waiting(study, waiting);
	const struct results_span *worst = study_worst_wait(study, waiting->paths);
	if (is_chain)
		study_add(study, "serialisation", waiting->cost_s, worst,
		          "%s because the ranks work one after another in %s. Send results as soon as they exist and "
		          "post receives early, so that their work overlaps.",
		          effect, place);
	else
		study_add(study, "serialisation", waiting->cost_s, worst,
		          "%s because the ranks take turns to be late in %s. Balance each step by itself, or %s.",
		          effect, place,
		          share_for_messages(study, waiting->paths) > 0.5 ? "overlap messages with work"
		                                                          : "synchronise less often");
}

static gboolean is_wait_for_work(const struct study *study, const struct results_delay *delay)
{
	return delay->wait_path && profile_is_kind(delay->wait_path->function, "mpi") &&
	       study_is_work(study, delay->path->index);
}

static double *wait_paths_of(const struct study *study, const struct places *places, guint place)
{
	const GArray *delays = study->evidence.results->delays;
	double *wait_paths = study_by_path(study);
	for (guint i = 0; i < delays->len; i++) {
		const struct results_delay *delay = &g_array_index(delays, struct results_delay, i);
		if (is_wait_for_work(study, delay) && places->of_path[delay->path->index] == place)
			wait_paths[delay->wait_path->index] += delay->total_s;
	}
	return wait_paths;
}

/* Delays do not say which ranks waited, so each has its part of the waiting in those paths. */
static double *waits_by_rank(const struct study *study, const double *wait_paths)
{
	g_autofree double *parts = study_by_path(study);
	for (guint i = 0; i < study->profile->paths->len; i++) {
		double waiting_s = wait_paths[i] > 0 ? study_waiting_s(study_path(study, i)) : 0;
		parts[i] = waiting_s > 0 ? wait_paths[i] / waiting_s : 0;
	}
	return study_rank_waits(study, parts);
}

/* A rank that gets little CPU has few samples, so what it has more of without a name may be the same function. */
static void allow_for_missing_samples(const struct study *study, struct split *split, const double *members)
{
	g_autofree double *unnamed = study_by_path(study);
	for (guint i = 0; i < study->profile->paths->len; i++) {
		const struct profile_path *path = study_path(study, i);
		if (members[i] && !profile_is_kind(path->function, "sampled"))
			return;
		unnamed[i] = places_is_unnamed(path);
	}
	g_autofree double *times = study_rank_times(study, unnamed);
	struct split of_unnamed = *split;
	split_measure(study, &of_unnamed, times);
	double most_s = (split->late_s - split->others_s) / 2;
	if (!study->is_preempted)
		most_s = MIN(most_s, 4 * split->others_s);
	split->others_s += CLAMP(of_unnamed.others_s - of_unnamed.late_s, 0, most_s);
}

enum lateness {
	LATE_ALWAYS, /* the same ranks */
	LATE_IN_CHAIN,
	LATE_IN_TURN,
};

/* How a place makes ranks wait. */
struct diagnosis {
	enum lateness lateness;
	double *members, *wait_paths; /* by path */
	struct split split;
};

static void diagnosis_clear(struct diagnosis *diagnosis)
{
	g_free(diagnosis->members);
	g_free(diagnosis->wait_paths);
	split_clear(&diagnosis->split);
}
typedef struct diagnosis Diagnosis;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Diagnosis, diagnosis_clear)

static struct diagnosis diagnose(const struct study *study, const struct places *places, guint place, double scale)
{
	struct diagnosis diagnosis = {.lateness = LATE_IN_TURN,
	                              .members = places_members(study, places, place),
	                              .wait_paths = wait_paths_of(study, places, place)};
	g_autofree double *times = study_rank_times(study, diagnosis.members);
	diagnosis.split = split_late(study, times);
	double cost_s = places->weights[place] * scale / study->ranks->len;
	if (split_excess(study, times) >= 0.5 * cost_s)
		diagnosis.lateness = LATE_ALWAYS;
	else if (share_for_messages(study, diagnosis.wait_paths) > 0.3 &&
	         cost_s >= LEAST_WAITING_PER_WORK_IN_CHAIN * split_mean(study, times))
		diagnosis.lateness = LATE_IN_CHAIN;
	return diagnosis;
}

static double slowdown_of(const struct split *split)
{
	return MIN(split->late_s / split->others_s, STUDY_RATIO_OF_SOLE_WORK);
}

static gboolean are_alike(const struct study *study, const struct diagnosis *a, const struct diagnosis *b)
{
	if (a->lateness != LATE_ALWAYS || b->lateness != LATE_ALWAYS)
		return a->lateness == b->lateness;
	for (guint i = 0; i < study->ranks->len; i++)
		if (a->split.late[i] != b->split.late[i])
			return FALSE;
	return fabs(log(slowdown_of(&a->split) / slowdown_of(&b->split))) <= log(MOST_RATIO_OF_LIKE_SLOWDOWNS);
}

/* Joins the places that have the same fault to `place`. Returns words for the other functions among them, or NULL. */
static char *join_like_places(const struct study *study, struct places *places, guint place, double scale)
{
	g_auto(Diagnosis) own = diagnose(study, places, place, scale);
	g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
	g_hash_table_add(functions, study_path(study, places->leaders[place])->function);
	const struct profile_path *second = NULL;
	for (guint i = 0; i < study->profile->paths->len; i++) {
		if (i == place || places->weights[i] * scale < study->least_s * study->ranks->len)
			continue;
		g_auto(Diagnosis) other = diagnose(study, places, i, scale);
		if (!are_alike(study, &own, &other))
			continue;
		const struct profile_path *leader = study_path(study, places->leaders[i]);
		if (!places_is_unnamed(leader) && g_hash_table_add(functions, leader->function))
			second = leader;
		places_join(study, places, place, i);
	}
	guint further = g_hash_table_size(functions) - 1;
	if (further > 1)
		return g_strdup_printf("%u other functions", further);
	return second ? places_name_path(study, second, FALSE) : NULL;
}

static void explain_place(struct study *study, struct places *places, guint place, double scale)
{
	g_autofree char *further = join_like_places(study, places, place, scale);
	g_auto(Diagnosis) diagnosis = diagnose(study, places, place, scale);
	struct split *split = &diagnosis.split;
	guint ranks = study->ranks->len;
	double total_s = places->weights[place] * scale;
	g_autofree double *waits = waits_by_rank(study, diagnosis.wait_paths);
	gboolean is_imbalance = diagnosis.lateness == LATE_ALWAYS;
	for (guint i = 0; is_imbalance && i < ranks; i++)
		waits[i] *= split->others[i];
	double longest_s = waits[study_largest(waits, ranks)];
	g_autofree double *waiters = study_by_rank(study);
	double waited_s = 0;
	for (guint i = 0; i < ranks; i++) {
		waiters[i] = waits[i] >= longest_s / 4 && !(is_imbalance && split->late[i]);
		waited_s += waiters[i] * waits[i];
	}
	double each_s = MIN(waited_s, total_s) / study_sum(waiters, ranks);
	struct waiting waiting = {waiters, diagnosis.wait_paths, each_s, total_s / ranks};
	g_autofree char *first = places_name(study, places, place), *name = g_strjoin(" and ", first, further, NULL);
	if (!is_imbalance) {
		add_serialisation(study, &waiting, diagnosis.lateness == LATE_IN_CHAIN, name);
		return;
	}
	allow_for_missing_samples(study, split, diagnosis.members);
	add_imbalance(study, &waiting, split, name);
}

/*
 * The same code gets another name on each rank that makes other calls around it, as in a pipeline. So where the ranks'
 * totals are alike, those places are one.
 */
static void join_unnamed_places(const struct study *study, struct places *places, double scale)
{
	guint paths = study->profile->paths->len;
	g_autofree double *totals = split_work_times(study), *unnamed = study_by_path(study);
	for (guint i = 0; i < paths; i++)
		unnamed[i] = places_is_unnamed(study_path(study, i)) ? places->weights[i] : 0;
	if (split_excess(study, totals) >= scale * study_sum(unnamed, paths) / study->ranks->len / 4)
		return;
	guint heaviest = study_largest(unnamed, paths);
	for (guint i = 0; i < paths; i++)
		if (unnamed[i] > 0 && i != heaviest)
			places_join(study, places, heaviest, i);
}

/* Delays without a name that are put down to missing samples join the leading function, with their time. */
static struct places find_delaying_places(const struct study *study, const double *costs, double least_s)
{
	guint paths = study->profile->paths->len;
	g_autofree double *trusted = places_trust_samples(study, costs), *weights = study_by_path(study);
	guint leader = study_largest(trusted, paths);
	g_autofree gboolean *joins = g_new0(gboolean, paths + 1);
	for (guint i = 0; i < paths; i++) {
		joins[i] = trusted[i] <= 0 && costs[i] >= least_s;
		weights[joins[i] ? leader : i] += costs[i];
	}
	struct places places = places_find(study, weights, least_s);
	for (guint i = 0; i < paths; i++)
		if (joins[i])
			places.of_path[i] = places.of_path[leader];
	return places;
}

static void find_in_delays(struct study *study)
{
	const GArray *delays = study->evidence.results->delays;
	guint paths = study->profile->paths->len;
	g_autofree double *costs = study_by_path(study);
	for (guint i = 0; i < delays->len; i++) {
		const struct results_delay *delay = &g_array_index(delays, struct results_delay, i);
		costs[delay->path->index] += is_wait_for_work(study, delay) ? delay->total_s : 0;
	}
	/* What spreads to a rank's idle threads takes no further run time. */
	double waiting_s = 0;
	for (guint i = 0; i < paths; i++)
		if (profile_is_kind(study_path(study, i)->function, "mpi"))
			waiting_s += study_waiting_s(study_path(study, i));
	double scale = MIN(waiting_s / study_sum(costs, paths), 1), least_s = study->least_s * study->ranks->len;
	if (!(scale > 0))
		return;
	g_auto(Places) places = find_delaying_places(study, costs, least_s / scale);
	join_unnamed_places(study, &places, scale);
	for (guint place; places.weights[place = study_largest(places.weights, paths)] * scale >= least_s;) {
		explain_place(study, &places, place, scale);
		places.weights[place] = 0;
	}
}

/* Without MPI no rank waits for one that sleeps. That one is rather a parent, and waits for its forks. */
static gboolean is_only_asleep(const struct study *study, const double *more)
{
	for (guint i = 0; i < study->ranks->len; i++)
		if (study_rank(study, i)->main->mpi_s > 0)
			return FALSE;
	double unnamed_s = 0;
	for (guint i = 0; i < study->profile->paths->len; i++)
		unnamed_s += places_is_unnamed(study_path(study, i)) ? more[i] : 0;
	return study->profile->has[PROFILE_SAMPLES] &&
	       unnamed_s > LEAST_SHARE_OF_SLEEP * study_sum(more, study->profile->paths->len);
}

static void find_in_totals(struct study *study)
{
	g_autofree double *times = split_work_times(study);
	double cost_s = split_excess(study, times);
	if (cost_s < study->least_s)
		return;
	g_auto(Split) split = split_late(study, times);
	g_autofree double *more = split_differences(study, &split, 1), *less = split_differences(study, &split, -1);
	if (is_only_asleep(study, more))
		return;
	g_autofree double *members = NULL;
	g_autofree char *place = places_name_heaviest(study, more, &members);
	struct waiting waiting = {split.others, less, split.late_s - split.others_s, cost_s};
	g_autofree double *in_place = study_rank_times(study, members);
	split_measure(study, &split, in_place);
	if (split.late_s > split.others_s)
		add_imbalance(study, &waiting, &split, place);
}

static void find_late_start(struct study *study)
{
	const GArray *delays = study->evidence.results->delays;
	g_autofree double *wait_paths = study_by_path(study);
	for (guint i = 0; i < delays->len; i++) {
		const struct results_delay *delay = &g_array_index(delays, struct results_delay, i);
		if (delay->wait_path && g_str_has_prefix(delay->path->function->name, "MPI_Init"))
			wait_paths[delay->wait_path->index] += delay->total_s / study->ranks->len;
	}
	double cost_s = study_sum(wait_paths, study->profile->paths->len);
	g_autofree char *call = places_name_call(study, wait_paths, NULL);
	study_add(study, "late_start", cost_s, study_worst_wait(study, wait_paths),
	          "Ranks wait %.0f%% of the run in %s for others that are still in MPI_Init. That happens once, so "
	          "judge by a longer run.",
	          study_percent(study, cost_s), call);
}

void findings_of_ranks(struct study *study)
{
	static const char *const kinds[] = {"imbalance", "serial_section", "serialisation",
	                                    "slow_node", "late_start",     NULL};
	if (study->ranks->len < 2)
		return;
	if (study->evidence.results) {
		find_in_delays(study);
		find_late_start(study);
	}
	/* A trace has no delays where the ranks never meet, or where it lacks one side of their messages. */
	if (!study->evidence.results || !study_cost_of(study, kinds))
		find_in_totals(study);
}
