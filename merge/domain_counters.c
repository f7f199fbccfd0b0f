/* Counters: each thread's readings as OTF2's metric events, and each process's series in the profile. */
#include "merge/domain.h"

enum metric_class {
	CLASS_SYSTEM,
	CLASS_HARDWARE,
	CLASSES
};

/* A member's id is its counter, and a class has those up to the first of the next. */
static const uint8_t first_members[CLASSES + 1] = {COUNTER_RESIDENT_BYTES, COUNTER_INSTRUCTIONS, COUNTER_PEAK_BYTES};

struct waiting_reading {
	uint64_t ticks;
	bool has_hardware;
	OTF2_MetricValue values[COUNTER_PEAK_BYTES];
};

/* They wait for the trace to reach their time. */
struct readings {
	GQueue waiting;
	struct waiting_reading latest;
};

static void write_class(const struct converter *to, const struct waiting_reading *reading, enum metric_class class)
{
	static const OTF2_Type types[] = {[0 ... COUNTERS] = OTF2_TYPE_UINT64};
	OTF2_EvtWriter_Metric(to->writer, NULL, to->written, class, first_members[class + 1] - first_members[class],
	                      types, reading->values + first_members[class]);
}

void converter_write_readings(struct converter *to)
{
	const struct waiting_reading *next;
	while ((next = g_queue_peek_head(to->readings)) && next->ticks <= to->ticks) {
		to->written = MAX(to->written, next->ticks);
		write_class(to, next, CLASS_SYSTEM);
		if (next->has_hardware)
			write_class(to, next, CLASS_HARDWARE);
		g_free(g_queue_pop_head(to->readings));
	}
	to->reading_ticks = next ? next->ticks : UINT64_MAX;
}

static bool queue_reading(struct converter *to, void **state, enum record_kind kind, uint64_t has_hardware,
                          const uint64_t *record)
{
	(void)kind;
	if (!*state)
		*state = g_new0(struct readings, 1);
	struct readings *readings = *state;
	struct waiting_reading *latest = &readings->latest;
	latest->ticks = record[1];
	latest->has_hardware = has_hardware && to->table->header.series.has_hardware;
	latest->values[COUNTER_RESIDENT_BYTES].unsigned_int = 0;
	for (int counter = 0; counter < COUNTER_PEAK_BYTES; counter++)
		latest->values[counter].unsigned_int += record[2 + counter];
	g_queue_push_tail(&readings->waiting, g_memdup2(latest, sizeof(*latest)));
	to->readings = &readings->waiting;
	to->reading_ticks = MIN(to->reading_ticks, latest->ticks);
	return to->contexts;
}

static void end_events(struct converter *to, void **state)
{
	struct readings *readings = *state;
	if (readings)
		g_queue_clear_full(&readings->waiting, g_free);
	g_free(readings);
	to->reading_ticks = UINT64_MAX;
}

struct run_counters {
	const struct run_outputs *outputs;
	sqlite3_stmt *add;
	bool is_sampled, has_hardware;

	/* Of the process at hand, whose rows wait until all its threads have told whether it has hardware counters. */
	const struct process *process;
	struct series series;
};

static void *open_counters(const struct run_outputs *outputs)
{
	struct run_counters *counters = g_new0(struct run_counters, 1);
	counters->outputs = outputs;
	sqlite3_prepare_v2(outputs->profile, "INSERT INTO counter VALUES (?1, ?2, ?3, ?9, ?4 / 1e9, ?5, ?6, ?7, ?8)",
	                   -1, &counters->add, NULL);
	return counters;
}

static void add_reading(const struct run_counters *counters, const struct reading *reading)
{
	const struct facts *facts = &counters->process->facts;
	sqlite3_bind_int64(counters->add, 1, counters->process->rank);
	sqlite3_bind_double(counters->add, 2,
	                    facts_time_of_day(facts, facts->begin_ticks) - counters->outputs->run->start_time +
	                            (double)(int64_t)(reading->ticks - facts->begin_ticks) / facts_ticks_per_s(facts));
	for (int counter = 0; counter < COUNTERS; counter++) {
		bool is_memory = counter == COUNTER_RESIDENT_BYTES || counter == COUNTER_PEAK_BYTES;
		bool is_hardware = counter == COUNTER_INSTRUCTIONS || counter == COUNTER_CYCLES;
		uint64_t value =
		        reading->values[counter] - (is_memory ? 0 : counters->series.readings[0].values[counter]);
		if ((is_memory && !value) || (is_hardware && !counters->series.has_hardware))
			sqlite3_bind_null(counters->add, 3 + counter);
		else
			sqlite3_bind_int64(counters->add, 3 + counter, (int64_t)value);
	}
	domain_insert(counters->outputs, counters->add);
}

/* A kill while the series was being thinned leaves some readings twice. */
static void add_series(struct run_counters *counters)
{
	struct series *series = &counters->series;
	uint64_t last_ticks = 0;
	for (uint32_t i = 0; i < MIN(series->count, SERIES_READINGS); i++)
		if (series->readings[i].ticks > last_ticks) {
			add_reading(counters, &series->readings[i]);
			last_ticks = series->readings[i].ticks;
		}
	series->count = series->has_hardware = 0;
}

static void add_thread(void *state, const struct named_table *named, OTF2_DefWriter *local)
{
	(void)local;
	struct run_counters *counters = state;
	const struct series *series = &named->table->header.series;
	if (!named->thread)
		add_series(counters);
	bool has_hardware = counters->series.has_hardware || series->has_hardware;
	if (series->count)
		counters->series = *series;
	counters->series.has_hardware = has_hardware;
	counters->process = named->process;
	counters->has_hardware |= has_hardware;
	counters->is_sampled |= facts_samples(&named->process->facts);
}

static void define_member(struct definitions *definitions, enum counter counter)
{
	static const struct {
		const char *name, *description, *unit;
		int exponent;
	} members[COUNTER_PEAK_BYTES] = {
	        {"resident_memory", "Resident memory of the thread's process", "bytes", 0},
	        {"cpu_time", "User and system time of the thread", "seconds", -9},
	        {"voluntary_switches", "Times that the thread gave up its CPU to wait", "#", 0},
	        {"involuntary_switches", "Times that the thread was taken off its CPU", "#", 0},
	        {"instructions", "Instructions of the thread, outside the kernel", "#", 0},
	        {"cycles", "Cycles of the thread, outside the kernel", "#", 0},
	};
	OTF2_StringRef name = define_string(definitions, members[counter].name);
	OTF2_StringRef description = define_string(definitions, members[counter].description);
	OTF2_GlobalDefWriter_WriteMetricMember(definitions->writer, counter, name, description, OTF2_METRIC_TYPE_OTHER,
	                                       counter == COUNTER_RESIDENT_BYTES ? OTF2_METRIC_ABSOLUTE_POINT
	                                                                         : OTF2_METRIC_ACCUMULATED_START,
	                                       OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, members[counter].exponent,
	                                       define_string(definitions, members[counter].unit));
}

static void define_class(struct definitions *definitions, enum metric_class class)
{
	OTF2_MetricMemberRef members[COUNTERS];
	uint8_t count = 0;
	for (int counter = first_members[class]; counter < first_members[class + 1]; counter++) {
		define_member(definitions, counter);
		members[count++] = counter;
	}
	OTF2_GlobalDefWriter_WriteMetricClass(definitions->writer, class, count, members, OTF2_METRIC_ASYNCHRONOUS,
	                                      OTF2_RECORDER_KIND_CPU);
}

static void close_counters(void *state)
{
	struct run_counters *counters = state;
	struct definitions *definitions = counters->outputs->definitions;
	add_series(counters);
	if (definitions && counters->is_sampled)
		define_class(definitions, CLASS_SYSTEM);
	if (definitions && counters->has_hardware)
		define_class(definitions, CLASS_HARDWARE);
	sqlite3_finalize(counters->add);
	g_free(counters);
}

const struct domain counters_domain = {
        .first_kind = RECORD_FIRST_COUNTERS,
        .record_words = {READING_WORDS},
        .write_event = queue_reading,
        .end_events = end_events,
        .open = open_counters,
        .add_thread = add_thread,
        .close = close_counters,
};
