/* Finds each host's offset and drift from the rule that no effect comes before its cause. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Times are seconds by each host's own system clock. */
struct precedence {
	uint32_t cause_host;
	uint32_t effect_host;
	double cause_s;
	double effect_s;
};

/* What to add to a host's time: offset_s + drift * time. */
struct correction {
	double offset_s;
	double drift;
	bool is_fitted; /* traffic bounds it from both sides; else its system clock is trusted as far as it can be */
};

/* Returns a correction for each host, for the caller to g_free(). Host 0 is the reference. */
struct correction *clock_fit(const GArray *precedences, uint32_t host_count);

static inline double correction_apply(struct correction correction, double seconds)
{
	return seconds + correction.offset_s + correction.drift * seconds;
}
