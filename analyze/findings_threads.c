/* OpenMP: uneven teams, contended locks and serial sections. */
#include "analyze/findings_study.h"

/* By path: its time if it has the role and, unless `team` is NULL, lies in that parallel region. */
static double *times_with_role(const struct study *study, enum path_role role, const struct profile_function *team)
{
	double *times = study_by_path(study);
	for (guint i = 0; i < study->profile->paths->len; i++) {
		const struct path_info *info = &study->infos[i];
		if (info->role == role && (!team || (info->team && info->team->function == team)))
			times[i] = study_path(study, i)->values[PROFILE_TIME];
	}
	return times;
}

static double per_thread(const struct study *study, const double *times)
{
	return study_sum(times, study->profile->paths->len) / study->threads;
}

static void find_locks(struct study *study)
{
	g_autofree double *times = times_with_role(study, PATH_LOCK, NULL);
	double cost_s = per_thread(study, times);
	if (cost_s < study->least_s)
		return;
	g_autofree char *call = places_name_call(study, times, NULL);
	study_add(study, "lock_contention", cost_s, study_worst_wait(study, times),
	          "Threads wait %.0f%% of the run for a lock, at %s. Hold it for less time, or use a reduction, "
	          "atomics or a lock for each part of the data.",
	          study_percent(study, cost_s), call);
}

/* The threads of one rank at one barrier. The one that waits least comes last. */
struct team_load {
	guint first, count; /* locations */
	guint threads, latest;
	double least_s, sum_s;
};

static double time_in(const struct study *study, guint location, const double *factors, gboolean *has_any)
{
	const GArray *cells = profile_location_at(study->profile, location)->cells;
	double seconds = 0;
	for (guint k = 0; k < cells->len; k++) {
		const struct profile_cell *cell = &g_array_index(cells, struct profile_cell, k);
		seconds += factors[cell->path] > 0 ? cell->time_s : 0;
		*has_any |= factors[cell->path] > 0;
	}
	return seconds;
}

static double excess_of(const struct team_load *load)
{
	return load->threads ? load->sum_s / load->threads - load->least_s : 0;
}

static struct team_load most_uneven_rank(const struct study *study, const double *barrier, const double *region)
{
	struct team_load worst = {0}, load = {0};
	for (guint i = 0; i < study->profile->locations->len; i++) {
		gboolean is_member = FALSE;
		time_in(study, i, region, &is_member);
		double waited_s = time_in(study, i, barrier, &is_member);
		if (is_member && (!load.threads++ || waited_s < load.least_s)) {
			load.latest = i;
			load.least_s = waited_s;
		}
		load.sum_s += waited_s;
		load.count++;
		if (i + 1 < study->profile->locations->len && study->rank_of[i + 1] == study->rank_of[i])
			continue;
		worst = excess_of(&load) > excess_of(&worst) ? load : worst;
		load = (struct team_load){.first = i + 1};
	}
	return worst;
}

/* No schedule helps a thread that is late for its calls of MPI or I/O. NULL unless they have most of `more`. */
static char *name_delaying_call(const struct study *study, const double *more)
{
	guint paths = study->profile->paths->len;
	g_autofree double *in_calls = study_by_path(study);
	for (guint i = 0; i < paths; i++) {
		const struct profile_function *function = study_path(study, i)->function;
		in_calls[i] = profile_is_kind(function, "mpi") || profile_is_file_io(function) ? more[i] : 0;
	}
	return study_sum(in_calls, paths) > study_sum(more, paths) / 2 ? places_name_call(study, in_calls, NULL) : NULL;
}

static char *describe_latest(const struct study *study, const double *region, const struct team_load *load,
                             gboolean *is_call)
{
	g_autofree double *own = study_by_path(study), *others = study_by_path(study), *more = study_by_path(study),
	                  *members = NULL;
	for (guint i = load->first; i < load->first + load->count; i++)
		study_add_times(profile_location_at(study->profile, i),
		                i == load->latest ? 1 : 1.0 / (load->threads - 1), i == load->latest ? own : others);
	for (guint i = 0; i < study->profile->paths->len; i++)
		more[i] = region[i] * MAX(own[i] - others[i], 0);
	g_autofree char *place = places_name_heaviest(study, more, &members), *call = name_delaying_call(study, more);
	double own_s = 0, others_s = 0;
	for (guint i = 0; i < study->profile->paths->len; i++) {
		own_s += members[i] * region[i] * own[i];
		others_s += members[i] * region[i] * others[i];
	}
	const struct profile_location *latest = profile_location_at(study->profile, load->latest);
	g_autofree char *rank = study->ranks->len > 1 ? g_strdup_printf(" of rank %d", latest->rank) : NULL;
	*is_call = call != NULL;
	if (call)
		return g_strdup_printf("thread %d%s comes late from %s", latest->thread, rank ?: "", call);
	if (own_s > STUDY_RATIO_OF_SOLE_WORK * others_s)
		return g_strdup_printf("only thread %d%s spends time in %s", latest->thread, rank ?: "", place);
	if (own_s < 1.05 * others_s || own_s <= 0)
		return g_strdup_printf("thread %d%s comes late from %s", latest->thread, rank ?: "", place);
	return g_strdup_printf("thread %d%s spends %.1f times as long in %s", latest->thread, rank ?: "",
	                       own_s / others_s, place);
}

static void explain_team(struct study *study, const struct profile_function *team)
{
	g_autofree double *barriers = times_with_role(study, PATH_BARRIER, team);
	g_autofree double *locks = times_with_role(study, PATH_LOCK, team);
	double cost_s = per_thread(study, barriers);
	/* Threads that pass a lock one by one also reach the barrier one by one. */
	if (per_thread(study, locks) >= MAX(cost_s / 2, study->least_s))
		return;
	guint paths = study->profile->paths->len;
	const struct profile_function *leading = study_path(study, study_largest(barriers, paths))->function;
	g_autofree double *region = study_by_path(study);
	for (guint i = 0; i < paths; i++) {
		barriers[i] *= study_path(study, i)->function == leading;
		region[i] = study->infos[i].team && study->infos[i].team->function == team &&
		            study->infos[i].role != PATH_BARRIER;
	}
	g_autofree char *barrier = places_name_call(study, barriers, NULL);
	g_autofree char *call =
	        g_strdup_printf(per_thread(study, barriers) < 0.8 * cost_s ? ", the most at %s," : " at %s", barrier);
	struct team_load load = most_uneven_rank(study, barriers, region);
	const struct results_span *worst = study_worst_wait(study, barriers);
	if (load.threads < 2 || excess_of(&load) < per_thread(study, barriers) / 2) {
		study_add(study, "openmp_overhead", cost_s, worst,
		          "Threads wait %.0f%% of the run%s with none of them always late. Use fewer and larger "
		          "parallel loops, nowait or schedule(dynamic).",
		          study_percent(study, cost_s), call);
		return;
	}
	gboolean is_call;
	g_autofree char *cause = describe_latest(study, region, &load, &is_call);
	study_add(study, "openmp_imbalance", cost_s, worst, "Threads wait %.0f%% of the run%s because %s. %s.",
	          study_percent(study, cost_s), call, cause,
	          is_call ? "Shorten that call, or give the other threads work to do meanwhile"
	                  : "Spread that work more evenly, as with schedule(dynamic)");
}

static void find_uneven_teams(struct study *study)
{
	const struct profile *profile = study->profile;
	g_autofree double *by_team = g_new0(double, profile->functions->len);
	g_autofree double *small = times_with_role(study, PATH_BARRIER, NULL);
	for (guint i = 0; i < profile->paths->len; i++)
		if (study->infos[i].team)
			by_team[study->infos[i].team->function->index] += small[i] / study->threads;
	for (guint i = 0; i < profile->functions->len; i++)
		if (by_team[i] >= study->least_s)
			explain_team(study, profile->functions->pdata[i]);
	for (guint i = 0; i < profile->paths->len; i++)
		small[i] *= study->infos[i].team && by_team[study->infos[i].team->function->index] < study->least_s;
	double cost_s = per_thread(study, small);
	if (cost_s < STUDY_LEAST_SHARE_IF_VAGUE * study->run_s)
		return;
	g_autofree char *call = places_name_call(study, small, NULL);
	study_add(study, "openmp_overhead", cost_s, study_worst_wait(study, small),
	          "Threads wait %.0f%% of the run at the barriers of many parallel regions, the most at %s. Join "
	          "regions, or use fewer threads.",
	          study_percent(study, cost_s), call);
}

static gboolean is_serial_work(const struct study *study, guint path)
{
	return !study->infos[path].team && study->infos[path].role == PATH_WORK;
}

static double serial_time(const struct study *study, const struct profile_location *location, gboolean is_unnamed)
{
	double seconds = 0;
	for (guint i = 0; i < location->cells->len; i++) {
		const struct profile_cell *cell = &g_array_index(location->cells, struct profile_cell, i);
		if (is_serial_work(study, cell->path) && places_is_unnamed(study_path(study, cell->path)) == is_unnamed)
			seconds += cell->time_s;
	}
	return seconds;
}

/* By rank: the time in which the main thread may only have waited for threads of no team that were seen to work. */
static double *times_left_to_plain_threads(const struct study *study)
{
	double *times = study_by_rank(study);
	for (guint i = 0; i < study->profile->locations->len; i++)
		if (!study->is_worker[i])
			times[study->rank_of[i]] += serial_time(study, profile_location_at(study->profile, i), FALSE);
	for (guint i = 0; i < study->ranks->len; i++)
		times[i] = MIN(times[i], serial_time(study, study_rank(study, i)->main->location, TRUE));
	return times;
}

/* The main thread's work outside teams, while the others idle. Its time in MPI and I/O has other findings. */
static void find_serial_sections(struct study *study)
{
	g_autofree double *serial = study_by_path(study), *left = times_left_to_plain_threads(study);
	double most_s = 0;
	for (guint i = 0; i < study->ranks->len; i++) {
		const struct rank_activity *rank = study_rank(study, i);
		study_add_times(rank->main->location, rank->threads - 1, serial);
		/* Unlike the paths, this leaves out what came before MPI_Init. */
		most_s += (rank->threads - 1) *
		          MAX(rank->outside_mpi_s + rank->main->mpi_s - rank->main->in_teams_s - left[i], 0);
	}
	for (guint i = 0; i < study->profile->paths->len; i++)
		serial[i] *= is_serial_work(study, i);
	double cost_s = MIN(per_thread(study, serial), most_s / study->threads);
	if (cost_s < study->least_s)
		return;
	g_autofree double *members = NULL;
	g_autofree char *place = places_name_heaviest(study, serial, &members);
	study_add(study, "serial_section", cost_s, study_longest_call(study, members),
	          "For %.0f%% of the run only the main thread works, outside any parallel region, above all in %s. "
	          "Parallelise that code, or use more ranks with fewer threads.",
	          study_percent(study, cost_s * study->threads / (study->threads - study->ranks->len)), place);
}

void findings_of_threads(struct study *study)
{
	if (study->threads == study->ranks->len)
		return;
	find_locks(study);
	find_uneven_teams(study);
	find_serial_sections(study);
}
