#include "merge/clock_fit.h"

#include <math.h>

/* Twice what NTP tolerates. */
#define DRIFT_MAX 1e-3
#define SEARCH_STEPS 48
#define SWEEPS_MAX 64
/* A clock that one-way traffic proves wrong is moved this much further, for the messages outside the sample. */
#define GUESS_MARGIN_S 1e-3

struct fit {
	const GArray *precedences;
	GArray **of_host; /* indexes of the precedences that a host takes part in */
	struct correction *corrections;
	bool *is_placed;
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

/* Outwards from a placed host, along the links that carry traffic both ways. */
static void place_neighbours(struct fit *fit, uint32_t first, uint32_t host_count)
{
	g_autofree uint32_t *queue = g_new(uint32_t, host_count);
	g_autofree uint32_t *tried_from = g_new0(uint32_t, host_count);
	queue[0] = first;
	for (uint32_t next = 0, length = 1; next < length; next++)
		for (guint i = 0; i < fit->of_host[queue[next]]->len; i++) {
			uint32_t host = other_host(precedence_of(fit, queue[next], i), queue[next]);
			if (fit->is_placed[host] || tried_from[host] == next + 1)
				continue;
			tried_from[host] = next + 1;
			gather_bounds(fit, host);
			if (!is_bounded(fit))
				continue;
			fit->corrections[host] = fit_corridor(fit);
			fit->corrections[host].is_fitted = fit->corrections[first].is_fitted;
			fit->is_placed[host] = true;
			queue[length++] = host;
		}
}

/* Moves a host whose bounds it breaks, and returns whether it did. */
static bool mend(struct fit *fit, uint32_t host)
{
	struct correction *correction = &fit->corrections[host];
	gather_bounds(fit, host);
	double lower = tightest(fit, LOWER, correction->drift), upper = tightest(fit, UPPER, correction->drift);
	if (lower <= correction->offset_s && correction->offset_s <= upper)
		return false;
	bool was_fitted = correction->is_fitted;
	if (is_bounded(fit))
		*correction = fit_corridor(fit);
	else
		correction->offset_s = correction->offset_s < lower ? lower + GUESS_MARGIN_S : upper - GUESS_MARGIN_S;
	correction->is_fitted = was_fitted;
	return true;
}

static void fit_all(struct fit *fit, uint32_t host_count)
{
	fit->corrections[0].is_fitted = true;
	for (uint32_t host = 0; host < host_count; host++) {
		if (fit->is_placed[host])
			continue;
		fit->is_placed[host] = true;
		mend(fit, host);
		place_neighbours(fit, host, host_count);
	}
	/* Errors add up along a chain of links, and show where a cycle closes. */
	bool has_moved = true;
	for (int sweep = 0; has_moved && sweep < SWEEPS_MAX; sweep++) {
		has_moved = false;
		for (uint32_t host = host_count; --host;)
			has_moved |= mend(fit, host);
	}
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
	g_autofree bool *is_placed = g_new0(bool, host_count);
	g_autoptr(GArray) lower = g_array_new(FALSE, FALSE, sizeof(struct bound));
	g_autoptr(GArray) upper = g_array_new(FALSE, FALSE, sizeof(struct bound));
	struct fit fit = {precedences,
	                  (GArray **)of_host->pdata,
	                  g_new0(struct correction, host_count),
	                  is_placed,
	                  {lower, upper}};
	fit_all(&fit, host_count);
	return fit.corrections;
}
