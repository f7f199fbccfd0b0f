/* A node on which everything takes longer. */
#include "analyze/findings_split.h"

#include <math.h>

#define LEAST_SLOWDOWN_OF_NODE 1.15

/* Of the other ranks: what their paths have before MPI_Init and after MPI_Finalize. */
static double work_outside_run_s(const struct study *study, const struct split *split)
{
	g_autofree double *times = study_by_path(study);
	for (guint i = 0; i < study->ranks->len; i++)
		study_add_times(study_rank(study, i)->main->location, MAX(-split_factor(split, i), 0), times);
	double all_s = 0;
	for (guint i = 0; i < study->profile->paths->len; i++)
		all_s += study_is_work(study, i) ? times[i] : 0;
	return MAX(all_s - split->others_s, 0);
}

/* Returns how many functions matter on the other ranks, or 0 if one of them is not slower on the late ones. */
static guint count_slower_functions(const struct study *study, const struct split *split)
{
	const struct profile *profile = study->profile;
	g_autofree double *late = g_new0(double, profile->functions->len),
	                  *others = g_new0(double, profile->functions->len);
	for (guint i = 0; i < profile->locations->len; i++) {
		const GArray *cells = profile_location_at(profile, i)->cells;
		double factor = split_factor(split, study->rank_of[i]);
		for (guint k = 0; k < cells->len; k++) {
			const struct profile_cell *cell = &g_array_index(cells, struct profile_cell, k);
			if (study_is_work(study, cell->path))
				(factor > 0 ? late : others)[study_path(study, cell->path)->function->index] +=
				        fabs(factor) * cell->time_s;
		}
	}
	double outside_s = work_outside_run_s(study, split), slowdown = split->late_s / split->others_s;
	double least_s = (study_sum(others, profile->functions->len) - outside_s) / 5;
	guint count = 0;
	for (guint i = 0; i < profile->functions->len; i++) {
		if (others[i] < least_s)
			continue;
		if (late[i] >= others[i] * cbrt(slowdown))
			count++;
		else if (others[i] - outside_s >= least_s)
			return 0;
		else
			outside_s = MAX(outside_s - others[i], 0);
	}
	return MAX(count, 1);
}

/* The node's fastest rank must be nearer to its slowest than to any but a few ranks elsewhere. */
static gboolean stands_apart(const struct study *study, const struct split *split, const double *times)
{
	double gap_s = split->late_s - split->others_s;
	guint strays = 0;
	for (guint i = 0; i < study->ranks->len; i++) {
		if (split->late[i] && fabs(times[i] - split->late_s) > gap_s / 5)
			return FALSE;
		strays += split->others[i] && times[i] > split->others_s + gap_s / 2;
	}
	return strays <= split->others_count / 10;
}

void findings_of_nodes(struct study *study)
{
	g_autofree double *times = split_work_times(study);
	const char *node = study_node(study, study_largest(times, study->ranks->len));
	double *on_node = study_by_rank(study);
	for (guint i = 0; i < study->ranks->len; i++)
		on_node[i] = study_node(study, i) == node;
	g_auto(Split) split = split_of(study, on_node, times);
	double cost_s = split.late_s - split_mean(study, times), slowdown = split.late_s / split.others_s;
	if (split.others_s <= 0 || cost_s < study->least_s || slowdown < LEAST_SLOWDOWN_OF_NODE ||
	    slowdown > STUDY_RATIO_OF_SOLE_WORK || !stands_apart(study, &split, times))
		return;
	/* One rank that is late in one function says nothing about its node. */
	guint functions = count_slower_functions(study, &split);
	if (!functions || functions + split.late_count < 3)
		return;
	study->slow_node = node;
	g_autofree double *more = split_differences(study, &split, 1), *less = split_differences(study, &split, -1);
	g_autofree char *place = places_name_heaviest(study, more, NULL),
	                *late = study_name_ranks(study, split.late, "take");
	g_autofree char *effect = split_describe_waiting(
	        study, &(struct waiting){split.others, less, split.late_s - split.others_s, cost_s});
	study_add(study, "slow_node", cost_s, study_worst_wait(study, less),
	          "%s because node %s seems slow: its %s %.1f times as long, above all in %s. Run again with "
	          "--exclude=%s; "
	          "if the same ranks stay late, they have more work.",
	          effect, node, late, slowdown, place, node);
}
