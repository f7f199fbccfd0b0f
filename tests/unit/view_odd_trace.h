/* Writes small archives with what generate_trace never does: ties, deep recursion, gaps of days, counters, pauses,
 * samples. */
#pragma once

#include "tests/unit/view_fixture.h"

#include <otf2/otf2.h>

#define ODD_LOCATIONS 3
#define ODD_MEASURED 6
#define ODD_PERIOD_NS 5000
#define DAY_NS 86400000000000

/* The regions after the measured ones, and the contexts, which have the same numbers. */
enum {
	ODD_MAIN = ODD_MEASURED,
	ODD_SOLVE,
	ODD_OUTPUT,
	ODD_WAIT,
	ODD_REGIONS,
};

static const char *const odd_names[] = {"f0",          "f1",   "f2",    "f\"3\"\n<\xff>", "f0",
                                        "MPI_Barrier", "main", "solve", "output",         "MPI_Wait"};

static OTF2_FlushType odd_flush(G_GNUC_UNUSED void *data, G_GNUC_UNUSED OTF2_FileType type,
                                G_GNUC_UNUSED OTF2_LocationRef location, G_GNUC_UNUSED void *caller,
                                G_GNUC_UNUSED bool is_final)
{
	return OTF2_FLUSH;
}

static void odd_definitions(OTF2_GlobalDefWriter *writer, const uint64_t *counts, uint32_t locations)
{
	OTF2_GlobalDefWriter_WriteClockProperties(writer, 1000000000, 0, 1000, OTF2_UNDEFINED_TIMESTAMP);
	for (uint32_t i = 0; i < ODD_REGIONS; i++) {
		OTF2_Paradigm paradigm = g_str_has_prefix(odd_names[i], "MPI") ? OTF2_PARADIGM_MPI
		                         : i < ODD_MEASURED                    ? OTF2_PARADIGM_COMPILER
		                                                               : OTF2_PARADIGM_SAMPLING;
		OTF2_GlobalDefWriter_WriteString(writer, i, odd_names[i]);
		OTF2_GlobalDefWriter_WriteRegion(writer, i, i, i, 0, OTF2_REGION_ROLE_FUNCTION, paradigm, 0, 0, 0, 0);
	}
	OTF2_GlobalDefWriter_WriteString(writer, ODD_REGIONS, "app.c");
	OTF2_GlobalDefWriter_WriteSourceCodeLocation(writer, 0, ODD_REGIONS, 88);
	for (uint32_t i = ODD_MAIN; i < ODD_REGIONS; i++)
		OTF2_GlobalDefWriter_WriteCallingContext(writer, i, i, 0,
		                                         i == ODD_MAIN ? OTF2_UNDEFINED_CALLING_CONTEXT : ODD_MAIN);
	OTF2_GlobalDefWriter_WriteInterruptGenerator(writer, 0, 0, OTF2_INTERRUPT_GENERATOR_MODE_TIME,
	                                             OTF2_BASE_DECIMAL, -9, ODD_PERIOD_NS);
	OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 0, 0, 0, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
	for (uint32_t i = 0; i < locations; i++) {
		OTF2_GlobalDefWriter_WriteLocationGroup(writer, i, 0, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
		                                        OTF2_UNDEFINED_LOCATION_GROUP);
		OTF2_GlobalDefWriter_WriteLocation(writer, i, 0, OTF2_LOCATION_TYPE_CPU_THREAD, counts[i], i);
	}
	for (uint32_t i = 0; i < 2; i++)
		OTF2_GlobalDefWriter_WriteMetricMember(writer, i, i, 0, OTF2_METRIC_TYPE_OTHER,
		                                       i ? OTF2_METRIC_ACCUMULATED_START : OTF2_METRIC_ABSOLUTE_POINT,
		                                       OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0, 0);
	OTF2_GlobalDefWriter_WriteMetricClass(writer, 0, 2, (const OTF2_MetricMemberRef[]){0, 1},
	                                      OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU);
}

typedef void (*odd_events)(OTF2_EvtWriter *writer, uint32_t location);

static char *write_odd_locations(odd_events write, const char *creator, uint32_t locations)
{
	static const OTF2_FlushCallbacks flushing = {odd_flush, NULL};
	g_autofree char *place = new_trace_directory();
	OTF2_Archive *archive = OTF2_Archive_Open(place, "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
	                                          OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
	OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
	OTF2_Archive_SetCreator(archive, creator);
	OTF2_Archive_SetSerialCollectiveCallbacks(archive);
	OTF2_Archive_OpenEvtFiles(archive);
	uint64_t counts[locations];
	for (uint32_t i = 0; i < locations; i++) {
		OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive, i);
		write(writer, i);
		OTF2_EvtWriter_GetNumberOfEvents(writer, &counts[i]);
		OTF2_Archive_CloseEvtWriter(archive, writer);
	}
	OTF2_Archive_CloseEvtFiles(archive);
	odd_definitions(OTF2_Archive_GetGlobalDefWriter(archive), counts, locations);
	assert_int_equal(OTF2_Archive_Close(archive), OTF2_SUCCESS);
	return g_build_filename(place, "traces.otf2", NULL);
}

static char *write_odd_trace(odd_events write, const char *creator)
{
	return write_odd_locations(write, creator, ODD_LOCATIONS);
}

/* Returns when the last of its short calls ends. */
static inline uint64_t write_burst(OTF2_EvtWriter *writer, GRand *dice, uint64_t time, int calls)
{
	for (int i = 0; i < calls; i++) {
		uint32_t region = g_rand_int_range(dice, 0, ODD_MEASURED);
		OTF2_EvtWriter_Enter(writer, NULL, time += g_rand_int_range(dice, 0, 30), region);
		OTF2_EvtWriter_Leave(writer, NULL, time += g_rand_int_range(dice, 1, 30), region);
	}
	return time;
}

/* All locations are busy at the same few moments, and stay in one call in between. */
static inline void calls_in_bursts(OTF2_EvtWriter *writer, uint32_t location)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(location);
	for (uint64_t burst = 0; burst < 9; burst++) {
		uint32_t region = (burst + location) % ODD_MEASURED;
		OTF2_EvtWriter_Enter(writer, NULL, write_burst(writer, dice, burst * 400000, 250), region);
		OTF2_EvtWriter_Leave(writer, NULL, (burst + 1) * 400000, region);
	}
}

/* Locations are busy one after another, and wait for their turn in a call that recurses. */
static inline void calls_in_turns(OTF2_EvtWriter *writer, uint32_t location)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(location);
	uint64_t turn = 1000 + 700 * (uint64_t)location;
	OTF2_EvtWriter_Enter(writer, NULL, location, 0);
	OTF2_EvtWriter_Enter(writer, NULL, location, location % ODD_MEASURED);
	OTF2_EvtWriter_Leave(writer, NULL, turn, location % ODD_MEASURED);
	OTF2_EvtWriter_Leave(writer, NULL, write_burst(writer, dice, turn, 55) + 20000, 0);
}

/* Location 0 is empty. Location 2 recurses past the depth that summaries hold. Both others are killed inside calls. */
static inline void random_calls(OTF2_EvtWriter *writer, uint32_t location)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(location);
	uint32_t stack[400], depth = 0;
	uint64_t time = 500, total = 0;
	for (int i = 0; location && i < 6000; i++) {
		int pace = g_rand_int_range(dice, 0, 3000);
		bool is_tied = pace < 600 || i % 1000 < 300;
		time += pace == 2999 ? 2 * DAY_NS : is_tied ? 0 : g_rand_int_range(dice, 1, 1 << (pace % 20 + 1));
		if (!depth && i % 4 == 0)
			OTF2_EvtWriter_MeasurementOnOff(writer, NULL, time++,
			                                i % 8 ? OTF2_MEASUREMENT_ON : OTF2_MEASUREMENT_OFF);
		bool dives = location == 2 && i / 700 % 2;
		if (depth < G_N_ELEMENTS(stack) && (!depth || g_rand_int_range(dice, 0, 100) < (dives       ? 80
		                                                                                : depth > 5 ? 25
		                                                                                            : 45)))
			OTF2_EvtWriter_Enter(writer, NULL, time,
			                     stack[depth++] = i % 977 ? g_rand_int_range(dice, 0, ODD_MEASURED - 1)
			                                              : ODD_MEASURED - 1);
		else
			OTF2_EvtWriter_Leave(writer, NULL, time, stack[--depth]);
		total += pace;
		if (i % 3 == 0)
			OTF2_EvtWriter_Metric(
			        writer, NULL, time, 0, 2, (const OTF2_Type[]){OTF2_TYPE_UINT64, OTF2_TYPE_UINT64},
			        (const OTF2_MetricValue[]){{.unsigned_int = pace % 5}, {.unsigned_int = total}});
	}
}

/* Four rounds of 900 ns in main and 100 in MPI_Wait. Only the third has samples outside MPI. */
static inline void sampled_calls(OTF2_EvtWriter *writer, G_GNUC_UNUSED uint32_t location)
{
	for (uint64_t time = 0; time < 4000; time += 1000) {
		if (time == 2000) {
			OTF2_EvtWriter_CallingContextSample(writer, NULL, time + 100, ODD_OUTPUT, 1, 0);
			OTF2_EvtWriter_CallingContextSample(writer, NULL, time + 500, ODD_SOLVE, 1, 0);
		}
		OTF2_EvtWriter_CallingContextEnter(writer, NULL, time + 900, ODD_WAIT, 1);
		OTF2_EvtWriter_CallingContextSample(writer, NULL, time + 950, ODD_SOLVE, 1, 0);
		OTF2_EvtWriter_CallingContextLeave(writer, NULL, time + 1000, ODD_WAIT);
	}
}

#define ODD_ROUNDS 20000

/*
 * Rounds of 700 ns in solve, 100 in MPI_Wait, 200 in output and 100 in MPI_Wait, sampled by CPU time. Location 1 loses
 * its CPU for 3,000 ns in one stretch of four, and location 2 sleeps once for 10 ms.
 */
static inline void interrupted_calls(OTF2_EvtWriter *writer, uint32_t location)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	uint64_t time = 0, cpu = 0;
	for (int part = 0; part < 2 * ODD_ROUNDS; part++) {
		uint64_t work = part % 2 ? 200 : 700, to_tick = ODD_PERIOD_NS - cpu % ODD_PERIOD_NS;
		time += location == 1 && !g_rand_int_range(dice, 0, 4) ? 3000 : 0;
		time += location == 2 && part == ODD_ROUNDS ? 10000000 : 0;
		if (to_tick <= work)
			OTF2_EvtWriter_CallingContextSample(writer, NULL, time + to_tick,
			                                    part % 2 ? ODD_OUTPUT : ODD_SOLVE, 1, 0);
		OTF2_EvtWriter_CallingContextEnter(writer, NULL, time += work, ODD_WAIT, 1);
		uint64_t wait = g_rand_int_range(dice, 50, 151);
		OTF2_EvtWriter_CallingContextLeave(writer, NULL, time += wait, ODD_WAIT);
		cpu += work + wait;
	}
}
