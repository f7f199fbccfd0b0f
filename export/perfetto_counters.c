/* A value holds from its time on. So a rate goes to the start of its interval, and an excerpt begins with a value. */
#include "export/perfetto_parts.h"

#include <math.h>

struct reading {
	int64_t time_ns;
	double value;
	char *name; /* as a JSON string; NULL before the first reading */
};

struct perfetto_counters {
	const struct perfetto *perfetto;
	uint32_t location;
	GString *text;
	struct reading last[]; /* by counter */
};

struct perfetto_counters *perfetto_counters_new(const struct perfetto *perfetto, uint32_t location, GString *text)
{
	struct perfetto_counters *counters =
	        g_malloc0(sizeof(*counters) + sizeof(struct reading) * perfetto->trace->counter_count);
	*counters = (struct perfetto_counters){perfetto, location, text};
	return counters;
}

static char *track_name(const struct perfetto_counters *counters, const struct trace_counter *counter)
{
	uint32_t thread = counters->perfetto->trace->locations[counters->location].thread;
	g_autoptr(GString) name = g_string_new(counter->name);
	if (*counter->unit || counter->accumulates)
		g_string_append_printf(name, " (%s%s)", counter->unit, counter->accumulates ? "/s" : "");
	/* Counters belong to the process there. */
	if (thread)
		g_string_append_printf(name, ", thread %u", thread);
	return perfetto_quote(name->str);
}

/* The value holds from that reading until `end_ns`. */
static void write_value(const struct perfetto_counters *counters, const struct reading *since, int64_t end_ns,
                        double value)
{
	const struct perfetto *perfetto = counters->perfetto;
	char number[G_ASCII_DTOSTR_BUF_SIZE];
	if (!since->name || since->time_ns > perfetto->to_ns || end_ns <= perfetto->from_ns || !isfinite(value))
		return;
	perfetto_open(perfetto, counters->text, 'C', counters->location, TRACK_CALLS,
	              MAX(since->time_ns, perfetto->from_ns));
	g_string_append_printf(counters->text, ",\"name\":%s,\"args\":{\"value\":%s}", since->name,
	                       g_ascii_formatd(number, sizeof(number), "%.12g", value));
	perfetto_close(perfetto, counters->text);
}

void perfetto_counters_add(struct perfetto_counters *counters, const struct event *event)
{
	const struct trace_counter *counter = &counters->perfetto->trace->counters[event->counter.index];
	struct reading *last = &counters->last[event->counter.index];
	if (!counter->accumulates)
		write_value(counters, last, event->time_ns, last->value);
	else if (event->counter.value >= last->value)
		write_value(counters, last, event->time_ns,
		            (event->counter.value - last->value) * 1e9 / (double)(event->time_ns - last->time_ns));
	*last = (struct reading){event->time_ns, event->counter.value, last->name ?: track_name(counters, counter)};
}

void perfetto_counters_finish(struct perfetto_counters *counters, bool reaches_excerpt)
{
	const struct trace *trace = counters->perfetto->trace;
	for (uint32_t i = 0; i < trace->counter_count; i++) {
		if (reaches_excerpt && !trace->counters[i].accumulates)
			write_value(counters, &counters->last[i], INT64_MAX, counters->last[i].value);
		g_free(counters->last[i].name);
	}
	g_free(counters);
}
