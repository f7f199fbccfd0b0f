/* Moving data: files, many small messages, and the rest of the time in MPI. */
#include "analyze/findings_study.h"
#include "common/experiment.h"

#include <math.h>
#include <string.h>

#define SMALL_MESSAGE_BYTES 1024
#define SMALL_TRANSFER_BYTES (16 * 1024)
#define MANY_CALLS 500
/* Both sides of a small message take less than this even on a slow network; the rest is waiting for something else. */
#define MOST_S_OF_SMALL_MESSAGE 20e-6

static char *describe_size(double bytes)
{
	return g_format_size_full((guint64)llround(bytes), G_FORMAT_SIZE_IEC_UNITS);
}

/* GLib puts a no-break space after the number. */
static char *describe_calls(double calls, const char *noun, double bytes)
{
	g_autofree char *size = describe_size(bytes / calls);
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%.0f %s%s of %s", calls, noun, calls == 1 ? "" : "s", size);
	g_string_replace(text, "\u00a0", " ", 0);
	return g_string_free(text, FALSE);
}

struct io_site {
	const char *call;
	double calls, bytes;
};

/* The site that takes longest, with all the paths that lead to it. */
static struct io_site slowest_io_site(const struct study *study, const double *times)
{
	const struct profile_path *first = places_find_call(study, times, NULL);
	struct io_site site = {.call = first->function->name};
	for (guint i = 0; i < study->profile->paths->len; i++) {
		const struct profile_path *path = study_path(study, i);
		if (times[i] > 0 && (first->call_site ? path->call_site == first->call_site : path == first)) {
			site.calls += path->values[PROFILE_CALLS];
			site.bytes += path->values[PROFILE_BYTES_READ] + path->values[PROFILE_BYTES_WRITTEN];
		}
	}
	return site;
}

static const char *advise_on_files(const struct study *study, struct io_site site, guint ranks)
{
	if (strstr(site.call, "sync") || strstr(site.call, "flush"))
		return "Flush less often, as each time waits for the disk";
	if (g_str_equal(site.call, "MPI_File_set_view"))
		return "Move more data with each view, as all ranks take part in setting it";
	if (!site.bytes)
		return "Use fewer files, and keep them open";
	if (site.calls >= MANY_CALLS && site.bytes / site.calls < SMALL_TRANSFER_BYTES)
		return "Gather the data into transfers of 1 MiB or more";
	if (ranks == 1 && study->ranks->len > 1)
		return "Let all ranks share the I/O, as with MPI-IO, or overlap it with work";
	return "Move less data, overlap it with work, or use a faster file system";
}

void findings_of_files(struct study *study)
{
	guint paths = study->profile->paths->len, ranks = study->ranks->len;
	g_autofree double *is_io = study_by_path(study), *times = study_by_path(study);
	for (guint i = 0; i < paths; i++) {
		is_io[i] = study->infos[i].role != PATH_OUTSIDE && profile_is_file_io(study_path(study, i)->function);
		times[i] = is_io[i] * study_path(study, i)->values[PROFILE_TIME];
	}
	/* The others usually have to wait for the slowest. */
	double cost_s = 0;
	g_autofree double *by_rank = study_by_rank(study);
	for (guint i = 0; i < study->profile->locations->len; i++) {
		const GArray *cells = profile_location_at(study->profile, i)->cells;
		double thread_s = 0;
		for (guint k = 0; k < cells->len; k++)
			thread_s += is_io[g_array_index(cells, struct profile_cell, k).path] *
			            g_array_index(cells, struct profile_cell, k).time_s;
		by_rank[study->rank_of[i]] = MAX(by_rank[study->rank_of[i]], thread_s);
		cost_s = MAX(cost_s, thread_s);
	}
	if (cost_s < study->least_s)
		return;
	for (guint i = 0; i < ranks; i++)
		by_rank[i] = by_rank[i] >= cost_s / 2;
	guint users = (guint)study_sum(by_rank, ranks);
	struct io_site site = slowest_io_site(study, times);
	const GArray *files =
	        (study->evidence.profile && !study->evidence.is_part ? study->evidence.profile : study->profile)->files;
	g_autofree char *who = ranks > 1 ? study_name_ranks(study, by_rank, "spend") : g_strdup("the program spends");
	g_autofree char *call = places_name_call(study, times, NULL);
	g_autofree char *calls = site.bytes ? describe_calls(site.calls, "call", site.bytes)
	                                    : g_strdup_printf("%.0f call%s", site.calls, site.calls == 1 ? "" : "s");
	g_autofree char *file = files->len
	                                ? g_strconcat("; the slowest file is ",
	                                              basename(g_array_index(files, struct profile_file, 0).name), NULL)
	                                : NULL;
	study_add(study, "slow_io", cost_s, study_longest_call(study, times),
	          "%s %s%.0f%% of the run on file I/O, the most in %s, with %s%s. %s.", who, users > 1 ? "up to " : "",
	          study_percent(study, cost_s), call, calls, file ?: "", advise_on_files(study, site, users));
}

enum traffic {
	TRAFFIC_MESSAGES,
	TRAFFIC_ONE_SIDED,
	TRAFFIC_COLLECTIVE, /* and all other calls */
	TRAFFICS
};

/* `parts` are separated by spaces. */
static gboolean has_part(const char *name, const char *parts)
{
	for (size_t length; *parts; parts += length + (parts[length] == ' ')) {
		length = strcspn(parts, " ");
		if (memmem(name, strlen(name), parts, length))
			return TRUE;
	}
	return FALSE;
}

static enum traffic traffic_of(const char *name)
{
	if (has_part(name, "Send send Recv recv MPI_Wait MPI_Test robe MPI_Start"))
		return TRAFFIC_MESSAGES;
	if (g_str_equal(name, "MPI_Get") || g_str_equal(name, "MPI_Get_c") ||
	    has_part(name, "_Put _Rput _Rget ccumulate Fetch_and_op Compare_and_swap Win_lock Win_unlock Win_flush "
	                   "Win_sync Win_fence Win_post Win_start Win_complete Win_wait Win_test"))
		return TRAFFIC_ONE_SIDED;
	return TRAFFIC_COLLECTIVE;
}

/* By function, of which there are far fewer than paths. */
static enum traffic *classify_calls(const struct profile *profile)
{
	enum traffic *traffics = g_new(enum traffic, profile->functions->len);
	for (guint i = 0; i < profile->functions->len; i++) {
		const struct profile_function *function = profile->functions->pdata[i];
		traffics[i] = traffic_of(function->name);
	}
	return traffics;
}

/* By path: the time in MPI, but for MPI-IO and for the waiting that a trace puts down to work or I/O. */
static double *communication_times(const struct study *study)
{
	double *times = study_by_path(study);
	for (guint i = 0; i < study->profile->paths->len; i++) {
		const struct profile_path *path = study_path(study, i);
		if (study->infos[i].role == PATH_MPI && !profile_is_file_io(path->function))
			times[i] = path->values[PROFILE_TIME];
	}
	const GArray *delays = study->evidence.results ? study->evidence.results->delays : NULL;
	for (guint i = 0; delays && i < delays->len; i++) {
		const struct results_delay *delay = &g_array_index(delays, struct results_delay, i);
		if (delay->wait_path && study->infos[delay->path->index].role != PATH_MPI) {
			double *time_s = &times[delay->wait_path->index];
			double busy_s = delay->wait_path->values[PROFILE_TIME] - study_waiting_s(delay->wait_path);
			*time_s = MAX(*time_s - delay->total_s, MIN(*time_s, busy_s));
		}
	}
	return times;
}

struct small_calls {
	double *weights; /* by path: their number */
	double count, bytes, time_s;
};

static struct small_calls count_small(const struct study *study, const double *times, const enum traffic *traffics,
                                      enum traffic traffic)
{
	struct small_calls small = {.weights = study_by_path(study)};
	gboolean is_collective = traffic == TRAFFIC_COLLECTIVE;
	double all = 0;
	for (guint i = 0; i < study->profile->paths->len; i++) {
		const struct profile_path *path = study_path(study, i);
		if (times[i] <= 0 || traffics[path->function->index] != traffic)
			continue;
		double calls = path->values[PROFILE_CALLS], bytes = path->values[PROFILE_BYTES_SENT];
		if (traffic == TRAFFIC_ONE_SIDED)
			bytes = MAX(bytes, path->values[PROFILE_BYTES_RECEIVED]);
		gboolean sends =
		        bytes > 0 || (traffic == TRAFFIC_MESSAGES ? path->call_site && path->call_site->sizes->len
		                                                  : g_str_equal(path->function->name, "MPI_Barrier"));
		/* A call that starts or completes many requests has them in its sizes. */
		gboolean is_small = sends && bytes < SMALL_MESSAGE_BYTES * calls;
		all += sends ? calls : 0;
		small.count += small.weights[i] = is_small ? calls : 0;
		small.bytes += is_small ? bytes : 0;
		small.time_s += !is_collective || is_small ? times[i] : 0;
	}
	/* The time of receiving, or of completing a window's operations, cannot be told apart by size. */
	if (!is_collective && small.count < 0.8 * all)
		small.time_s = 0;
	small.time_s = MIN(small.time_s, small.count * MOST_S_OF_SMALL_MESSAGE);
	return small;
}

static void find_small_calls(struct study *study, const double *times, const enum traffic *traffics,
                             enum traffic traffic)
{
	static const struct {
		const char *kind, *noun, *advice;
	} words[TRAFFICS] = {
	        [TRAFFIC_MESSAGES] = {"small_messages", "small message", "Pack them into fewer, larger messages"},
	        [TRAFFIC_ONE_SIDED] = {"small_one_sided", "one-sided operation",
	                               "Move more with each, and complete many with one flush or unlock"},
	        [TRAFFIC_COLLECTIVE] = {"small_collectives", "collective call",
	                                "Combine several into one, or call them less often"},
	};
	struct small_calls small = count_small(study, times, traffics, traffic);
	g_autofree double *weights = small.weights;
	double cost_s = small.time_s / study->ranks->len;
	if (cost_s < study->least_s || small.count < MANY_CALLS * study->ranks->len)
		return;
	g_autofree char *call = places_name_call(study, weights, NULL);
	g_autofree char *calls = describe_calls(small.count, words[traffic].noun, small.bytes);
	study_add(study, words[traffic].kind, cost_s, study_longest_call(study, weights),
	          "%s on average take %.0f%% of the run; the most come from %s. %s.", calls,
	          study_percent(study, cost_s), call, words[traffic].advice);
}

/* The run time in MPI that has another cause than the amount of data. */
static double explained_otherwise_s(const struct study *study)
{
	return study_cost_of(study, (const char *[]){"small_messages", "small_one_sided", "small_collectives", NULL}) +
	       study->preempted_in_mpi_s;
}

static gboolean is_management(const char *name)
{
	return has_part(name, "MPI_Comm_ MPI_Intercomm_ MPI_Cart_ MPI_Graph_ MPI_Dist_graph_ MPI_Group_ MPI_Type_ "
	                      "Win_create Win_allocate Win_free");
}

static void find_transfer(struct study *study, const double *in_mpi)
{
	guint paths = study->profile->paths->len;
	g_autofree double *times = study_by_path(study);
	/* A call that takes long also makes others wait. */
	for (guint i = 0; i < paths; i++) {
		const struct profile_path *path = study_path(study, i);
		if (in_mpi[i] > 0)
			times[i] = MAX(path->values[PROFILE_TIME] - study_waiting_s(path), 0) +
			           path->values[PROFILE_DELAY_COST];
	}
	double cost_s = study_sum(times, paths) / study->ranks->len - explained_otherwise_s(study);
	if (cost_s < STUDY_LEAST_SHARE_IF_VAGUE * study->run_s)
		return;
	g_autofree char *call = places_name_call(study, times, NULL);
	const struct results_span *longest = study_longest_call(study, times);
	if (is_management(places_find_call(study, times, NULL)->function->name))
		study_add(study, "transfer", cost_s, longest,
		          "MPI's own work takes %.0f%% of the run, the most in %s, which moves none of the program's "
		          "data. Call it less often, and reuse communicators, windows and datatypes.",
		          study_percent(study, cost_s), call);
	else
		study_add(study, "transfer", cost_s, longest,
		          "Moving data takes %.0f%% of the run, the most in %s. Send less data, overlap it with "
		          "work by non-blocking calls, or put ranks that talk much on one node.",
		          study_percent(study, cost_s), call);
}

/* Without a trace, all that is known is that imbalance does not explain it. */
static void find_communication(struct study *study, const double *times)
{
	g_autofree double *counts = study_by_path(study);
	for (guint i = 0; i < study->profile->paths->len; i++)
		counts[i] = times[i] > 0;
	g_autofree double *by_rank = study_rank_times(study, counts);
	double least_s = study->run_s;
	for (guint i = 0; i < study->ranks->len; i++)
		least_s = MIN(least_s, by_rank[i]);
	double cost_s = least_s - explained_otherwise_s(study);
	if (cost_s < STUDY_LEAST_SHARE_IF_VAGUE * study->run_s)
		return;
	g_autofree char *call = places_name_call(study, times, NULL);
	study_add(study, "communication", cost_s, NULL,
	          "Even the busiest rank spends %.0f%% of the run in MPI; the costliest call is %s. The analysis of a "
	          "trace (--trace=full) tells transfer from serialisation, and finds the cause.",
	          study_percent(study, least_s), call);
}

/* A call whose other side is missing may have waited for any length of time. */
static gboolean has_unknown_waits(const struct study *study)
{
	const struct results *results = study->evidence.results;
	for (guint i = 0; i < study->ranks->len; i++)
		if (study_rank(study, i)->paused_s >= study->least_s)
			return TRUE;
	return results && results->unmatched_messages > results->messages / 100;
}

static void note_unknown_waits(struct study *study, const double *times)
{
	double each_s = study_sum(times, study->profile->paths->len) / study->ranks->len;
	if (each_s >= STUDY_LEAST_SHARE_IF_VAGUE * study->run_s)
		g_ptr_array_add(study->findings->notes, g_strdup("The other side of some MPI calls was not recorded, "
		                                                 "so findings may not explain their time."));
}

static void find_stuck(struct study *study)
{
	const json_t *stuck = json_object_get(study->evidence.run, "stuck"), *longest = NULL;
	for (size_t i = 0; i < json_array_size(stuck); i++)
		if (experiment_get_number(json_array_get(stuck, i), "waited_s") >
		    experiment_get_number(longest, "waited_s"))
			longest = json_array_get(stuck, i);
	const char *call = experiment_get_text(longest, "call"), *site = experiment_get_text(longest, "site");
	if (!call || study->evidence.is_part)
		return;
	g_autofree double *in_call = study_by_path(study);
	for (guint i = 0; i < study->profile->paths->len; i++)
		in_call[i] = g_str_equal(study_path(study, i)->function->name, call);
	double waited_s = experiment_get_number(longest, "waited_s");
	g_autofree char *place = site ? g_strdup_printf("%s (%s)", call, site) : g_strdup(call);
	study_add(study, "stuck", waited_s, study_longest_call(study, in_call),
	          "Rank %.0f spends the last %.0f%% of the run in %s, which never returns. Find out why that is first, "
	          "as all figures include this wait.",
	          experiment_get_number(longest, "rank"), study_percent(study, waited_s), place);
}

void findings_of_messages(struct study *study)
{
	find_stuck(study);
	g_autofree double *times = communication_times(study);
	g_autofree enum traffic *traffics = classify_calls(study->profile);
	for (enum traffic traffic = 0; traffic < TRAFFICS; traffic++)
		find_small_calls(study, times, traffics, traffic);
	if (json_array_size(json_object_get(study->evidence.run, "stuck")))
		return;
	if (has_unknown_waits(study))
		note_unknown_waits(study, times);
	else if (study->evidence.results)
		find_transfer(study, times);
	else
		find_communication(study, times);
}
