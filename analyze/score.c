#include "analyze/score.h"

#include "analyze/score_costs.h"
#include "common/profile_values.h"

#include <math.h>

/* Below that many calls, excluding a function gains nothing. */
#define FREQUENT_CALLS 1000
#define READINGS_HZ 10
/* Of a tight loop, by the kernel. */
#define INTERRUPTIONS_HZ 200
/* Only in a burst, with warm caches, is stdio this quick. */
#define BURST_CALL_S 1e-6
#define MANGLED_SHARE 0.55

static const struct cost sample = {17, 16}, reading = {34, 64};
static const double fixed_bytes[SCORE_MODES] = {500, 900}, thread_bytes = 150, path_bytes = 50, frame_bytes = 25;
/* Stacks repeat, so their definitions, and each thread's map to them, grow about with the root of the samples. These
 * suffice for an interpreter's. */
static const struct cost stacks = {9000, 0}, stack_map = {1500, 0};

/* Calls fold if they follow each other within this time. */
static const double fold_gap_s[FOLDINGS] = {[FOLDS_AS_POLL] = 1e-6, [FOLDS_AS_STDIO] = 100e-6};

struct folding_call {
	const struct profile_path *path;
	double calls;
	double tight_records; /* what they leave if they are in a tight loop */
};

/* The thread at hand. */
struct thread {
	const struct profile_location *location;
	double outside_s; /* in no call of MPI or I/O, and not idle */
	double samples, other_calls;
	double folding_calls[FOLDINGS];
};

enum {
	FILTERED = SCORE_MODES,
	VARIANTS
};

struct tally {
	const struct profile *profile;
	const struct score_options *options;
	struct score *score;
	const struct call_cost *costs;
	struct score_function **functions; /* by the profile's index */
	struct score_function *samples, *definitions;
	struct thread thread;
	double polls;         /* of all threads */
	double running_share; /* of their time outside calls */
	GArray *folding_calls;
	GHashTable *node_logs; /* double[VARIANTS] */
	double *logs;          /* those of the thread's node */
};

static struct score_size *size_of(struct score *score, int variant)
{
	return variant == FILTERED ? &score->filtered : &score->sizes[variant];
}

struct count {
	double least, likely, most;
};

static void charge(struct tally *tally, struct score_function *function, enum score_mode mode, struct cost cost,
                   struct count count)
{
	function->bytes[mode] += cost.trace_bytes * count.likely;
	int last = mode == SCORE_FULL && !function->is_excluded ? FILTERED : (int)mode;
	for (int variant = mode; variant <= last; variant++) {
		struct score_size *size = size_of(tally->score, variant);
		size->least_bytes += cost.trace_bytes * count.least;
		size->bytes += cost.trace_bytes * count.likely;
		size->most_bytes += cost.trace_bytes * count.most;
		tally->logs[variant] += cost.log_bytes * count.likely;
		size->node_log_bytes = MAX(size->node_log_bytes, tally->logs[variant]);
	}
}

static struct count exactly(double count)
{
	return (struct count){count, count, count};
}

/*
 * A run of calls ends with a gap or at any other event, and leaves a record for each of its sites. Calls that come
 * closer on average than the gap are taken to be a tight loop, and others to have work between them.
 */
static struct count count_records(const struct tally *tally, enum folding folding, const struct folding_call *call)
{
	const struct thread *thread = &tally->thread;
	double gaps = thread->outside_s / fold_gap_s[folding];
	double tight = MIN(call->calls, 1 + call->tight_records);
	double most = MIN(call->calls, tight + 2 * thread->other_calls + gaps);
	/* The runs of polls are counted, but not by site. */
	if (folding == FOLDS_AS_POLL && tally->options->poll_runs)
		return (struct count){1, CLAMP(tally->options->poll_runs * call->calls / tally->polls, tight, most),
		                      most};
	const double *values = call->path->values;
	gboolean is_burst = folding == FOLDS_AS_STDIO && values[PROFILE_TIME] < BURST_CALL_S * values[PROFILE_CALLS];
	return (struct count){1, is_burst || gaps < thread->folding_calls[folding] ? tight : most, most};
}

static void allow_for_unknown_stacks(struct tally *tally, struct cost cost, double samples)
{
	if (!tally->profile->has[PROFILE_SAMPLES])
		charge(tally, tally->definitions, SCORE_FULL, cost, (struct count){.most = sqrt(samples)});
}

static void end_thread(struct tally *tally)
{
	const struct thread *thread = &tally->thread;
	if (!thread->location)
		return;
	double rate_hz = tally->options->sample_rate_hz;
	double samples = tally->profile->has[PROFILE_SAMPLES] ? thread->samples
	                                                      : thread->outside_s * tally->running_share * rate_hz;
	tally->samples->calls += samples;
	charge(tally, tally->samples, SCORE_FULL, sample, exactly(samples));
	charge(tally, tally->samples, SCORE_FULL, reading, exactly(1 + samples / rate_hz * READINGS_HZ));
	allow_for_unknown_stacks(tally, stack_map, samples);
	for (enum score_mode mode = 0; mode < SCORE_MODES; mode++) {
		charge(tally, tally->definitions, mode, (struct cost){thread_bytes, 0}, exactly(1));
		for (guint i = 0; i < tally->folding_calls->len; i++) {
			const struct folding_call *call = &g_array_index(tally->folding_calls, struct folding_call, i);
			const struct call_cost *cost = &tally->costs[call->path->index];
			charge(tally, tally->functions[call->path->function->index], mode, cost->of[mode],
			       count_records(tally, cost->folding, call));
		}
	}
}

static void begin_thread(struct tally *tally, const struct profile_location *location)
{
	tally->thread = (struct thread){.location = location};
	g_array_set_size(tally->folding_calls, 0);
	tally->logs = g_hash_table_lookup(tally->node_logs, location->node);
	if (!tally->logs)
		g_hash_table_insert(tally->node_logs, (char *)location->node, tally->logs = g_new0(double, VARIANTS));
}

static gboolean is_outside_calls(const struct profile_function *function)
{
	return !profile_is_kind(function, "mpi") && !profile_is_kind(function, "io") &&
	       !g_str_equal(function->name, PROFILE_IDLE) && !g_str_equal(function->name, PROFILE_PAUSED);
}

static double running_share(const struct profile *profile, const struct score_options *options)
{
	double outside_s = 0;
	for (guint i = 0; i < profile->functions->len; i++) {
		const struct profile_function *function = profile->functions->pdata[i];
		outside_s += is_outside_calls(function) ? function->values[PROFILE_TIME] : 0;
	}
	return options->running_s >= 0 && options->running_s < outside_s ? options->running_s / outside_s : 1;
}

/* A loop that ends in a message leaves two records. The bytes tell about how many did. */
static double count_spins(const struct profile *profile, const struct profile_row *row)
{
	double share = row->values[PROFILE_BYTES_RECEIVED] / MAX((double)profile->messages.bytes, 1);
	return 2 * share * (double)profile->messages.count + row->values[PROFILE_TIME] * INTERRUPTIONS_HZ;
}

static void add_row(const struct profile_row *row, void *context)
{
	struct tally *tally = context;
	struct thread *thread = &tally->thread;
	if (thread->location != row->location) {
		end_thread(tally);
		begin_thread(tally, row->location);
	}
	const struct call_cost *cost = &tally->costs[row->path->index];
	double calls = row->values[PROFILE_CALLS];
	if (is_outside_calls(row->path->function)) {
		thread->outside_s += row->values[PROFILE_TIME];
		thread->samples += row->values[PROFILE_SAMPLES];
	}
	if (cost->folding && calls) {
		thread->folding_calls[cost->folding] += calls;
		struct folding_call call = {row->path, calls, count_spins(tally->profile, row)};
		g_array_append_val(tally->folding_calls, call);
		return;
	}
	thread->other_calls += calls;
	for (enum score_mode mode = 0; mode < SCORE_MODES; mode++)
		charge(tally, tally->functions[row->path->function->index], mode, cost->of[mode], exactly(calls));
}

/* A trace has a C++ function's mangled name too, which is shorter. */
static double bytes_of_sampled_names(const struct profile *profile)
{
	double bytes = 0;
	for (guint i = 0; i < profile->functions->len; i++) {
		const struct profile_function *function = profile->functions->pdata[i];
		if (profile_is_kind(function, "sampled"))
			bytes += (double)strlen(function->name) *
			         (strpbrk(function->name, ":<") ? 1 + MANGLED_SHARE : 1);
	}
	return bytes;
}

/* Without samples in the profile, the frames of the stacks are unknown; they are taken to be one for each call path. */
static void add_definitions(struct tally *tally)
{
	static double no_node[VARIANTS];
	tally->logs = no_node;
	allow_for_unknown_stacks(tally, stacks, tally->samples->calls);
	for (enum score_mode mode = 0; mode < SCORE_MODES; mode++) {
		double bytes = fixed_bytes[mode];
		for (guint i = 0; i < tally->profile->paths->len; i++)
			bytes += tally->costs[i].of[mode].trace_bytes ? path_bytes : 0;
		bytes += mode == SCORE_FULL
		                 ? frame_bytes * tally->profile->paths->len + bytes_of_sampled_names(tally->profile)
		                 : 0;
		charge(tally, tally->definitions, mode, (struct cost){bytes, 0}, exactly(1));
	}
}

static struct score_function *add_function(struct score *score, const char *name, const char *kind)
{
	struct score_function *function =
	        g_memdup2(&(struct score_function){.name = name, .kind = kind}, sizeof(*function));
	g_ptr_array_add(score->functions, function);
	return function;
}

/* One without a symbol is named after its address, which no rule matches. */
static gboolean can_be_filtered(const struct profile_function *function)
{
	return profile_is_kind(function, "region") ||
	       ((profile_is_kind(function, "instrumented") || profile_is_kind(function, "dropped")) &&
	        !strstr(function->name, "+0x"));
}

static void choose_excluded(struct score *score, GHashTable *candidates, const struct score_options *options)
{
	for (guint i = 0; i < score->functions->len; i++) {
		struct score_function *function = score->functions->pdata[i];
		function->is_excluded = g_hash_table_lookup(candidates, function->name) == function &&
		                        function->calls >= FREQUENT_CALLS &&
		                        (function->inclusive_s < options->shortest_call_s * function->calls ||
		                         g_str_equal(function->kind, "dropped"));
	}
}

static void list_functions(struct tally *tally)
{
	g_autoptr(GHashTable) candidates = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) others = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < tally->profile->functions->len; i++) {
		const struct profile_function *source = tally->profile->functions->pdata[i];
		GHashTable *by_name = can_be_filtered(source) ? candidates : others;
		struct score_function *function = g_hash_table_lookup(by_name, source->name);
		if (!function)
			g_hash_table_insert(by_name, (char *)source->name,
			                    function = add_function(tally->score, source->name, source->kind));
		if (!profile_is_kind(source, "dropped") && g_str_equal(function->kind, "dropped"))
			function->kind = source->kind;
		function->calls += source->values[PROFILE_CALLS];
		function->inclusive_s += source->inclusive_s;
		tally->functions[source->index] = function;
	}
	choose_excluded(tally->score, candidates, tally->options);
	tally->samples = add_function(tally->score, "[samples]", "artificial");
	tally->definitions = add_function(tally->score, "[definitions]", "artificial");
}

static int largest_first(const void *left, const void *right)
{
	const struct score_function *a = *(struct score_function *const *)left,
	                            *b = *(struct score_function *const *)right;
	return (a->bytes[SCORE_FULL] < b->bytes[SCORE_FULL]) - (a->bytes[SCORE_FULL] > b->bytes[SCORE_FULL]);
}

struct score *score_profile(const struct profile *profile, const char *file, const struct score_options *options,
                            GError **error)
{
	g_autoptr(Score) score = g_new0(struct score, 1);
	score->functions = g_ptr_array_new_with_free_func(g_free);
	g_autofree struct call_cost *costs = score_costs(profile);
	g_autofree struct score_function **functions = g_new(struct score_function *, profile->functions->len + 1);
	g_autoptr(GArray) folding_calls = g_array_new(FALSE, FALSE, sizeof(struct folding_call));
	g_autoptr(GHashTable) node_logs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	struct tally tally = {
	        profile, options, score, costs, functions, .folding_calls = folding_calls, .node_logs = node_logs};
	tally.running_share = running_share(profile, options);
	list_functions(&tally);
	for (guint i = 0; i < profile->paths->len; i++)
		if (costs[i].folding == FOLDS_AS_POLL)
			tally.polls += ((const struct profile_path *)profile->paths->pdata[i])->values[PROFILE_CALLS];
	if (!profile_read_rows(profile, file, add_row, &tally, error))
		return NULL;
	end_thread(&tally);
	add_definitions(&tally);
	g_ptr_array_sort(score->functions, largest_first);
	guint count = score->functions->len;
	while (count && !((struct score_function *)score->functions->pdata[count - 1])->bytes[SCORE_FULL])
		count--;
	g_ptr_array_set_size(score->functions, (int)count);
	return g_steal_pointer(&score);
}

void score_free(struct score *score)
{
	g_ptr_array_unref(score->functions);
	g_free(score);
}
