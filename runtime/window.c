#include "runtime/window.h"

#include "runtime/gate.h"

#include <stdlib.h>
#include <string.h>

#define NS_PER_S 1000000000ULL
#define ENCODED_COMMA "%2C"

static uint64_t open_ns, close_ns;
static const char *rank_list;
static bool is_left_out;

void window_configure(const char *start, const char *duration, const char *ranks)
{
	uint64_t duration_s = strtoull(duration, NULL, 10);
	open_ns = clock_monotonic_ns() + strtoull(start, NULL, 10) * NS_PER_S;
	close_ns = duration_s ? open_ns + duration_s * NS_PER_S : UINT64_MAX;
	rank_list = ranks;
}

static bool is_listed(long rank)
{
	for (const char *at = rank_list;; at += strlen(ENCODED_COMMA)) {
		char *end;
		long first = strtol(at, &end, 10);
		if (end == at)
			return at == rank_list;
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
		if (first <= rank && rank <= last)
			return true;
		at = end;
		if (strncasecmp(at, ENCODED_COMMA, strlen(ENCODED_COMMA)) != 0)
			return false;
	}
}

void window_set_rank(long rank)
{
	is_left_out = rank >= 0 && !is_listed(rank);
	window_update();
}

void window_update(void)
{
	/* A thread with an older time must not undo what another has done. */
	static atomic_flag is_updating;
	if (atomic_flag_test_and_set(&is_updating))
		return;
	uint64_t now_ns = clock_monotonic_ns();
	uint64_t edge_ns = now_ns < open_ns ? open_ns : now_ns < close_ns ? close_ns : UINT64_MAX;
	gate_set(GATE_NO_TRACE, process.traces && (is_left_out || now_ns < open_ns || now_ns >= close_ns));
	/* The rate is only roughly known, so this goes half of the way and looks again. */
	process.window_edge_ticks =
	        edge_ns == UINT64_MAX ? UINT64_MAX : now_ticks() + (edge_ns - now_ns) / 2000 * process.ticks_per_us;
	atomic_flag_clear(&is_updating);
}
