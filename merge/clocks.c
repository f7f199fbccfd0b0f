#include "merge/clocks.h"

#include <math.h>

/* All processes of a host go through one map, which keeps the exact order of their events. */
struct host_clock {
	struct clock_pair first, last;
};

static char *host_key(const struct facts *facts)
{
	return g_strdup_printf("%s %" PRId64, facts->boot && *facts->boot ? facts->boot : facts->node,
	                       facts->cycle_counter);
}

static struct host_clock *find_host(const struct clocks *clocks, const struct facts *facts)
{
	g_autofree char *key = host_key(facts);
	return g_hash_table_lookup(clocks->hosts, key);
}

void clocks_init(struct clocks *clocks, const struct run *run)
{
	clocks->hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	for (guint i = 0; i < run->processes->len; i++) {
		const struct facts *facts = &run_process(run, i)->facts;
		struct host_clock *host = find_host(clocks, facts);
		if (!host) {
			host = g_new0(struct host_clock, 1);
			host->first = facts->first_clock;
			g_hash_table_insert(clocks->hosts, host_key(facts), host);
		}
		if (facts->first_clock.ticks < host->first.ticks)
			host->first = facts->first_clock;
		if (facts->last_clock.ticks > host->last.ticks)
			host->last = facts->last_clock;
	}
	clocks->reference = find_host(clocks, run_facts(run));
	clocks->ticks_per_s = round(clock_ticks_per_s(clocks->reference->first, clocks->reference->last));
}

int64_t clocks_offset(const struct clocks *clocks, const struct facts *facts, uint64_t ticks)
{
	const struct host_clock *host = find_host(clocks, facts), *reference = clocks->reference;
	if (host == reference)
		return 0;
	double seconds = (double)(int64_t)(host->first.real_ns - reference->first.real_ns) / 1e9 +
	                 (double)(int64_t)(ticks - host->first.ticks) / clock_ticks_per_s(host->first, host->last);
	return (int64_t)(reference->first.ticks + (uint64_t)llround(seconds * clocks->ticks_per_s) - ticks);
}

void clocks_clear(struct clocks *clocks)
{
	g_hash_table_unref(clocks->hosts);
}
