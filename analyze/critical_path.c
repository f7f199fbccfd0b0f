/* Walks back from the end of the run, and crosses at each wait to the location that caused it. */
#include "analyze/causes.h"

/* The path only ever goes back on a location. */
struct trail {
	uint32_t step, wait, sample;
	int64_t *times; /* by node */
};

struct walk {
	const struct analysis *analysis;
	struct trail *trails;
	struct tally_set samples;
	struct column *segments;
	uint32_t *earliest_segments;
	int64_t length;
};

static inline void count_samples(struct walk *walk, uint32_t location, uint32_t first, uint32_t end)
{
	const struct timeline *line = &walk->analysis->timelines[location];
	uint32_t *next = &walk->trails[location].sample;
	for (*next = samples_before(line, end, *next); *next && line->samples[*next - 1].step >= first; --*next) {
		struct sample sample = line->samples[*next - 1];
		struct tally like = {location, node_at(line, sample.step), TALLY_CRITICAL_SAMPLES, sample.context, 0};
		tally_set_at(&walk->samples, line, like, 1)->value++;
	}
}

/* Adds the steps from `first` to before `end`, as far as they are between the two times. */
static inline void add_segment(struct walk *walk, uint32_t location, uint32_t first, uint32_t end, int64_t from,
                               int64_t to)
{
	const struct timeline *line = &walk->analysis->timelines[location];
	int64_t *times = walk->trails[location].times;
	struct step_walk steps = step_walk_from(&line->steps, first);
	int64_t time = time_at(line, first);
	for (uint32_t index = first; index < end; index++) {
		struct stretch next = step_walk_next(&steps);
		times[G_LIKELY(next.node != NODE_IDLE) ? next.node : working_node(line, index)] +=
		        CLAMP(time + next.length, from, to) - CLAMP(time, from, to);
		time += next.length;
	}
	walk->length += to - from;
	if (line->sample_count)
		count_samples(walk, location, first, end);
	if (walk->segments && to > from) {
		COLUMN_ADD(walk->segments, struct segment, walk->earliest_segments[location], from, to);
		walk->earliest_segments[location] = COLUMN_COUNT(walk->segments, struct segment);
	}
	walk->trails[location].step = first + 1;
}

static inline const struct wait *last_crossing(struct walk *walk, uint32_t location, uint32_t end)
{
	const struct timeline *line = &walk->analysis->timelines[location];
	uint32_t *next = &walk->trails[location].wait;
	for (*next = MIN(*next, waits_before(line, end)); *next;) {
		const struct wait *wait = &line->waits[--*next];
		if (wait->kind != WAIT_OMP_LOCK && wait->kind != WAIT_EARLY_SCAN)
			return wait;
	}
	return NULL;
}

static void walk_back(struct walk *walk, uint32_t location, uint32_t end)
{
	const struct analysis *analysis = walk->analysis;
	for (int64_t time = INT64_MAX;;) {
		const struct timeline *line = &analysis->timelines[location];
		const struct trace_location *place = &analysis->trace->locations[location];
		end = MIN(end, walk->trails[location].step);
		time = MIN(time, time_at(line, end));
		const struct wait *wait = last_crossing(walk, location, end);
		if (wait) {
			int64_t from =
			        MIN(MAX(wait->end, time_at(&analysis->timelines[wait->cause], wait->cause_step)), time);
			add_segment(walk, location, wait->step, end, from, time);
			location = wait->cause;
			end = wait->cause_step;
			time = from;
			continue;
		}
		uint32_t first = place->thread && end;
		int64_t from = MIN(time_at(line, first), time);
		add_segment(walk, location, first, end, from, time);
		if (!place->thread)
			return;
		/* Another thread started this one. */
		location -= place->thread;
		time = from;
		end = MIN(step_at_time(&analysis->timelines[location], time) + 1,
		          analysis->timelines[location].step_count - 1);
	}
}

/* The last rank to enter MPI_Finalize or, if there is none, to end. */
static uint32_t last_location(const struct analysis *analysis)
{
	for (uint32_t rank = 0; rank < analysis->trace->process_count; rank++) {
		uint32_t location = analysis->trace->processes[rank].first_location;
		if (timeline_measured_end(&analysis->timelines[location]) == analysis->end)
			return location;
	}
	return 0;
}

int64_t critical_path_walk(const struct analysis *analysis, struct column *tallies, struct column *segments,
                           uint32_t *earliest_segments)
{
	uint32_t locations = analysis->trace->location_count;
	g_autofree struct trail *trails = g_new(struct trail, locations);
	g_autofree int64_t *times = g_new0(int64_t, analysis->node_count);
	for (uint32_t location = 0; location < locations; location++) {
		const struct timeline *line = &analysis->timelines[location];
		trails[location] = (struct trail){line->step_count - 1, line->wait_count, line->sample_count,
		                                  times + line->first_node};
	}
	struct walk walk = {analysis, trails, .segments = segments, earliest_segments};
	uint32_t last = last_location(analysis);
	walk_back(&walk, last, step_at_time(&analysis->timelines[last], analysis->end));
	for (uint32_t location = 0; location < locations; location++)
		for (uint32_t node = 0; node < analysis->timelines[location].node_count; node++)
			if (trails[location].times[node])
				COLUMN_ADD(tallies, struct tally, location, node, TALLY_CRITICAL, 0,
				           trails[location].times[node]);
	tally_set_drain(&walk.samples, tallies);
	tally_set_clear(&walk.samples);
	return walk.length;
}
