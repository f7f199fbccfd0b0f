#include "merge/clock_fit.h"

#include <math.h>

/* Twice what NTP tolerates. */
#define DRIFT_MAX 1e-3
#define SEARCH_STEPS 48
#define SWEEPS_MAX 8
#define MARGIN_MIN_S 1e-8
/* No better is expected of a system clock, so one that has to move keeps this clear, unless a cycle leaves no room. */
#define GUESS_MARGIN_S 1e-3

struct fit {
	const GArray *precedences;
	GArray **of_host; /* indexes of the precedences that a host takes part in */
	struct correction *corrections;
	bool *is_placed;
	uint32_t *tried_from; /* plus one: the last neighbour from which a host was looked at */
	uint32_t host_count;
	bool trusts_clocks; /* those that no message contradicts */
	GArray *bounds[2];
};

enum {
	LOWER,
	UPPER
};

/* At `seconds`, the host's correction is at least or at most `correction_s`. */
struct bound {
	double seconds;
	double correction_s;
};

static const struct precedence *precedence_of(const struct fit *fit, uint32_t host, guint i)
{
	return &g_array_index(fit->precedences, struct precedence, g_array_index(fit->of_host[host], guint, i));
}

static uint32_t other_host(const struct precedence *precedence, uint32_t host)
{
	return precedence->cause_host == host ? precedence->effect_host : precedence->cause_host;
}

static void gather_bounds(struct fit *fit, uint32_t host)
{
	g_array_set_size(fit->bounds[LOWER], 0);
	g_array_set_size(fit->bounds[UPPER], 0);
	for (guint i = 0; i < fit->of_host[host]->len; i++) {
		const struct precedence *precedence = precedence_of(fit, host, i);
		uint32_t other = other_host(precedence, host);
		bool is_cause = precedence->cause_host == host;
		double own_s = is_cause ? precedence->cause_s : precedence->effect_s;
		double other_s = is_cause ? precedence->effect_s : precedence->cause_s;
		struct bound bound = {own_s, correction_apply(fit->corrections[other], other_s) - own_s};
		if (fit->is_placed[other])
			g_array_append_val(fit->bounds[is_cause ? UPPER : LOWER], bound);
	}
}

/* The highest lower, or lowest upper, bound of the offset at this drift. */
static double tightest(const struct fit *fit, int side, double drift)
{
	double sign = side == LOWER ? 1 : -1, most = -INFINITY;
	for (guint i = 0; i < fit->bounds[side]->len; i++) {
		struct bound bound = g_array_index(fit->bounds[side], struct bound, i);
		most = MAX(most, sign * (bound.correction_s - drift * bound.seconds));
	}
	return sign * most;
}

static double room(const struct fit *fit, double drift)
{
	return tightest(fit, UPPER, drift) - tightest(fit, LOWER, drift);
}

/*
 * The line in the middle of the widest corridor between the bounds, whose width is concave in the drift. Where the two
 * directions were not used at the same times it grows without end, and the smallest drift that fits is taken.
 */
static struct correction fit_corridor(const struct fit *fit)
{
	double low = -DRIFT_MAX, high = DRIFT_MAX;
	for (int step = 0; step < SEARCH_STEPS; step++) {
		double middle = (low + high) / 2, nudge = (high - low) / 1000;
		if (room(fit, middle - nudge) < room(fit, middle + nudge))
			low = middle - nudge;
		else
			high = middle + nudge;
	}
	double drift = high;
	if (fabs(drift) > 0.99 * DRIFT_MAX)
		while (fabs(drift) > 1e-9 && room(fit, drift / 2) > 0)
			drift /= 2;
	return (struct correction){(tightest(fit, LOWER, drift) + tightest(fit, UPPER, drift)) / 2, drift, true};
}

static bool is_bounded(const struct fit *fit)
{
	return fit->bounds[LOWER]->len && fit->bounds[UPPER]->len;
}

static int compare_gaps(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/*
 * With bounds on one side only: the line that lies closest to them, moved off as far as the fastest eighth of the
 * messages reach, since some outside the sample were faster than any in it.
 */
static struct correction fit_one_side(struct fit *fit, int side)
{
	const GArray *bounds = fit->bounds[side];
	struct bound middle = {0};
	for (guint i = 0; i < bounds->len; i++)
		middle.seconds += g_array_index(bounds, struct bound, i).seconds / bounds->len;
	g_array_append_val(fit->bounds[!side], middle);
	double drift = fit_corridor(fit).drift, edge = tightest(fit, side, drift);
	g_autofree double *gaps = g_new(double, bounds->len);
	for (guint i = 0; i < bounds->len; i++) {
		struct bound bound = g_array_index(bounds, struct bound, i);
		gaps[i] = fabs(bound.correction_s - drift * bound.seconds - edge);
	}
	qsort(gaps, bounds->len, sizeof(*gaps), compare_gaps);
	double margin = gaps[(bounds->len + 6) / 8] + (fit->trusts_clocks ? GUESS_MARGIN_S : MARGIN_MIN_S);
	return (struct correction){side == LOWER ? edge + margin : edge - margin, drift, false};
}

static bool is_contradicted(const struct fit *fit, struct correction correction)
{
	return correction.offset_s < tightest(fit, LOWER, correction.drift) ||
	       correction.offset_s > tightest(fit, UPPER, correction.drift);
}

/* To the bounds that have been gathered for it. */
static void move(struct fit *fit, uint32_t host)
{
	struct correction *correction = &fit->corrections[host];
	bool was_fitted = correction->is_fitted;
	if (is_bounded(fit))
		*correction = fit_corridor(fit);
	else if (fit->bounds[LOWER]->len || fit->bounds[UPPER]->len)
		*correction = fit_one_side(fit, fit->bounds[LOWER]->len ? LOWER : UPPER);
	correction->is_fitted = was_fitted;
}

/* Outwards from a placed host, along the links that carry traffic both ways. Adds the others' ends to `waiting`. */
static void place_neighbours(struct fit *fit, uint32_t first, GArray *waiting)
{
	g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_array_append_val(queue, first);
	for (guint next = 0; next < queue->len; next++) {
		uint32_t from = g_array_index(queue, uint32_t, next);
		for (guint i = 0; i < fit->of_host[from]->len; i++) {
			uint32_t host = other_host(precedence_of(fit, from, i), from);
			if (fit->is_placed[host] || fit->tried_from[host] == from + 1)
				continue;
			fit->tried_from[host] = from + 1;
			gather_bounds(fit, host);
			fit->is_placed[host] = is_bounded(fit);
			g_array_append_val(fit->is_placed[host] ? queue : waiting, host);
			if (!fit->is_placed[host])
				continue;
			fit->corrections[host].is_fitted = fit->corrections[first].is_fitted;
			move(fit, host);
		}
	}
}

static void place_all(struct fit *fit)
{
	g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	fit->corrections[0].is_fitted = true;
	for (uint32_t next = 0, unreached = 0; unreached < fit->host_count;) {
		uint32_t host = next < waiting->len ? g_array_index(waiting, uint32_t, next++) : unreached++;
		if (fit->is_placed[host])
			continue;
		gather_bounds(fit, host);
		if (!fit->trusts_clocks || is_contradicted(fit, fit->corrections[host]))
			move(fit, host);
		fit->is_placed[host] = true;
		place_neighbours(fit, host, waiting);
	}
}

/* Errors add up along a chain of links, and show where a cycle closes. Returns whether none is left. */
static bool mend_cycles(struct fit *fit)
{
	bool has_moved = true;
	for (int sweep = 0; has_moved && sweep < SWEEPS_MAX; sweep++) {
		has_moved = false;
		for (uint32_t host = fit->host_count; --host;) {
			gather_bounds(fit, host);
			if (!is_contradicted(fit, fit->corrections[host]))
				continue;
			move(fit, host);
			has_moved = true;
		}
	}
	return !has_moved;
}

static bool try_fit(struct fit fit, bool trusts_clocks)
{
	g_autofree bool *is_placed = g_new0(bool, fit.host_count);
	g_autofree uint32_t *tried_from = g_new0(uint32_t, fit.host_count);
	fit.is_placed = is_placed;
	fit.tried_from = tried_from;
	fit.trusts_clocks = trusts_clocks;
	memset(fit.corrections, 0, fit.host_count * sizeof(*fit.corrections));
	place_all(&fit);
	return mend_cycles(&fit);
}

struct correction *clock_fit(const GArray *precedences, uint32_t host_count)
{
	g_autoptr(GPtrArray) of_host = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	while (of_host->len < host_count)
		g_ptr_array_add(of_host, g_array_new(FALSE, FALSE, sizeof(guint)));
	for (guint i = 0; i < precedences->len; i++) {
		const struct precedence *precedence = &g_array_index(precedences, struct precedence, i);
		g_array_append_val(of_host->pdata[precedence->cause_host], i);
		g_array_append_val(of_host->pdata[precedence->effect_host], i);
	}
	g_autoptr(GArray) lower = g_array_new(FALSE, FALSE, sizeof(struct bound));
	g_autoptr(GArray) upper = g_array_new(FALSE, FALSE, sizeof(struct bound));
	struct fit fit = {.precedences = precedences,
	                  .of_host = (GArray **)of_host->pdata,
	                  .corrections = g_new(struct correction, host_count),
	                  .host_count = host_count,
	                  .bounds = {lower, upper}};
	/* In a ring that turns one way, a clock that is ahead contradicts nothing until the ring closes. */
	if (!try_fit(fit, true))
		try_fit(fit, false);
	return fit.corrections;
}
