#include "view/index_grid.h"

#include "common/hash.h"
#include "view/team.h"

/* A function's totals in a cell take some 20 bytes and a location a bit. Each stands for at least so many steps. */
#define STEPS_FOR_A_FUNCTION 256
#define STEPS_FOR_A_LOCATION 2
#define MOST_TOTALS (4 << 20)
#define SAMPLES_FOR_A_CELL 8
#define CELLS_AT_ONCE 256
#define BANDS_AT_ONCE 8
/* A function's idle locations: those with it on the stack, plus idle_unit() times those with it on top. */
#define TOTAL_IDLE TOTAL_ENTRIES

static uint64_t idle_unit(const struct index_file *timeline)
{
	return timeline->header->location_count + 1;
}

static size_t bytes_of_bits(const struct index_file *timeline)
{
	_Static_assert(BAND_LOCATIONS == 16, "a band takes two bytes");
	return 2 * (size_t)band_count(timeline->header->location_count);
}

/* Returns how many steps a cell should have, or 0. */
static uint64_t steps_for_a_cell(struct grid *grid)
{
	uint64_t steps = 0, checkpoints = 0, locations = grid->timeline->header->location_count;
	struct series series;
	for (uint32_t location = 0; location < locations; location++) {
		if (!index_file_series(grid->timeline, location, SERIES_STEPS, &series))
			continue;
		grid->active++;
		steps += series.stored->count;
		checkpoints = MAX(checkpoints, series.stored->checkpoint_count);
	}
	uint64_t each = MAX(STEPS_FOR_A_FUNCTION, steps / MOST_TOTALS) * grid->sums.count;
	each = MAX(each, STEPS_FOR_A_LOCATION * locations);
	return steps > each * MAX(4 * checkpoints, 1) ? each : 0;
}

static int earliest_first(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
	return (a > b) - (a < b);
}

/* The times of one in `stride` steps. Each is picked at random, as locations often have the same rhythm. */
static GArray *sample_times(const struct index_file *timeline, uint64_t stride)
{
	GArray *times = g_array_new(FALSE, FALSE, sizeof(int64_t));
	struct series series;
	struct step steps[LEAF_RECORDS + 1];
	for (uint32_t location = 0; location < timeline->header->location_count; location++) {
		uint64_t count =
		        index_file_series(timeline, location, SERIES_STEPS, &series) ? series.stored->count : 0;
		for (uint64_t run = 0, record; (record = run + hash_combine(location, run) % stride) < count;
		     run += stride) {
			struct series_node leaf = series_leaf_of(&series, record);
			series_steps(&series, &leaf, steps);
			g_array_append_val(times, steps[record % LEAF_RECORDS].time);
		}
	}
	g_array_sort(times, earliest_first);
	return times;
}

static void choose_edges(struct grid *grid, uint64_t steps)
{
	g_autoptr(GArray) times = sample_times(grid->timeline, steps / SAMPLES_FOR_A_CELL);
	grid->edges = g_new0(int64_t, times->len / SAMPLES_FOR_A_CELL + 2);
	for (guint i = SAMPLES_FOR_A_CELL; i < times->len; i += SAMPLES_FOR_A_CELL)
		if (g_array_index(times, int64_t, i) > grid->edges[grid->cells])
			grid->edges[++grid->cells] = g_array_index(times, int64_t, i);
	grid->edges[++grid->cells] = (int64_t)grid->timeline->header->length_ns;
}

/* Some cells, and the changes in each function's TOTAL_IDLE from one to the next. */
struct batch {
	const struct grid *grid;
	uint32_t first, end;
	uint64_t *idle;
};

static void add_idle(const struct batch *batch, const struct stored_path *paths, uint32_t path, uint32_t first,
                     uint32_t end)
{
	size_t functions = batch->grid->sums.count;
	for (uint64_t top = idle_unit(batch->grid->timeline); path && first < end; path = paths[path].parent, top = 0) {
		batch->idle[(first - batch->first) * functions + paths[path].function] +=
		        top + paths[path].is_outermost;
		batch->idle[(end - batch->first) * functions + paths[path].function] -= top + paths[path].is_outermost;
	}
}

static void add_location(const struct batch *batch, uint32_t location, struct series_cursor *cursor)
{
	const struct grid *grid = batch->grid;
	struct replay replay;
	replay_start(&replay, cursor, grid->edges[batch->first]);
	for (uint32_t cell = batch->first; cell < batch->end; cell++) {
		uint32_t first = cell;
		for (int64_t next = replay_next_time(&replay); cell < batch->end && grid->edges[cell + 1] <= next;)
			cell++;
		add_idle(batch, cursor->series.paths, replay.last.path, first, cell);
		if (cell == batch->end)
			return;
		grid->bits[cell * bytes_of_bits(grid->timeline) + location / 8] |= 1 << location % 8;
		replay.last.time = grid->edges[cell];
		replay_until(&replay, grid->edges[cell + 1], grid->sums.by_function + (size_t)cell * grid->sums.count,
		             1);
	}
}

static void add_idle_time(struct totals *totals, uint64_t idle, uint64_t unit, uint64_t ns)
{
	totals->values[TOTAL_INCLUSIVE] += idle % unit * ns;
	totals->values[TOTAL_EXCLUSIVE] += idle / unit * ns;
}

static gboolean add_up_cells(uint32_t item, G_GNUC_UNUSED unsigned worker, void *context, G_GNUC_UNUSED GError **error)
{
	const struct grid *grid = context;
	size_t functions = grid->sums.count;
	struct batch batch = {grid, item * CELLS_AT_ONCE, .end = MIN((item + 1) * CELLS_AT_ONCE, grid->cells)};
	g_autofree uint64_t *changes = batch.idle = g_new0(uint64_t, (batch.end - batch.first + 1) * functions);
	struct series_cursor cursor;
	for (uint32_t location = 0; location < grid->timeline->header->location_count; location++)
		if (cursor_open(&cursor, grid->timeline, location, SERIES_STEPS))
			add_location(&batch, location, &cursor);
	uint64_t *idle = changes;
	for (uint32_t cell = batch.first; cell < batch.end; cell++)
		for (size_t function = 0; function < functions; function++, idle++) {
			struct totals *totals = &grid->sums.by_function[cell * functions + function];
			add_idle_time(totals, *idle, idle_unit(grid->timeline),
			              grid->edges[cell + 1] - grid->edges[cell]);
			totals->values[TOTAL_IDLE] = *idle;
			idle[functions] += *idle;
		}
	return TRUE;
}

void grid_add_up(struct grid *grid, const struct index_file *timeline, uint32_t function_count, const struct crew *crew)
{
	*grid = (struct grid){.timeline = timeline, .sums.count = function_count};
	uint64_t steps = steps_for_a_cell(grid);
	if (steps < SAMPLES_FOR_A_CELL)
		return;
	choose_edges(grid, steps);
	grid->sums.by_function = g_new0(struct totals, (size_t)grid->cells * function_count);
	grid->bits = g_malloc0_n(grid->cells, bytes_of_bits(timeline));
	uint32_t items = (grid->cells + CELLS_AT_ONCE - 1) / CELLS_AT_ONCE;
	crew_run(crew, &(struct crew_work){"adding up ranks", items, NULL, add_up_cells, grid}, NULL);
}

void grid_store(struct grid *grid, struct store_worker *store)
{
	if (!grid->cells)
		return;
	g_autofree struct series_writer *writer = g_new(struct series_writer, 1);
	g_autofree struct totals *running = g_new0(struct totals, grid->sums.count);
	struct tally tally;
	struct tally_state state = {.totals = running};
	tally_init(&tally);
	writer_start(writer, store, SERIES_GRID);
	for (uint32_t function = 0; function < grid->sums.count; function++)
		g_array_append_val(tally.keys, function);
	const struct totals *totals = grid->sums.by_function;
	for (uint32_t cell = 0; cell < grid->cells; cell++) {
		for (uint32_t function = 0; function < grid->sums.count; function++, totals++) {
			for (int total = 0; total < TOTAL_IDLE; total++)
				running[function].values[total] += totals->values[total];
			running[function].values[TOTAL_IDLE] = totals->values[TOTAL_IDLE];
		}
		state.time = grid->edges[cell + 1];
		tally_checkpoint(&tally, writer, &state);
	}
	tally_finish(&tally, writer, &state);
	tally_clear(&tally);
	writer->stored.top = store_put(store, LANE_TABLES, grid->bits, grid->cells * bytes_of_bits(grid->timeline));
	writer->stored.count = grid->active;
	writer->stored.end = state.time - 1;
	store_add_series(store, &writer->stored);
}

void grid_clear(struct grid *grid)
{
	g_free(grid->edges);
	g_free(grid->bits);
	g_free(grid->sums.by_function);
}

/* From one time in a cell to another; backwards, it subtracts. */
struct part_of_cell {
	const uint8_t *bits;
	int64_t from, to;
};

struct grid_reader {
	const struct series *grid;
	const struct index_file *timeline;
	const struct function_totals *sums;
	struct part_of_cell parts[2]; /* whose busy locations are still to be added */
	unsigned part_count;
	struct totals *by_member[TEAM_MEMBERS];
};

static void add_busy_band(const struct grid_reader *reader, const struct part_of_cell *part, uint32_t band,
                          struct totals *by_function)
{
	struct series_cursor all[BAND_LOCATIONS];
	unsigned count = 0;
	for (unsigned busy = fixed_get(part->bits + 2 * (size_t)band, 2); busy; busy &= busy - 1) {
		uint32_t location = band * BAND_LOCATIONS + __builtin_ctz(busy);
		count += location < reader->timeline->header->location_count &&
		         cursor_open(&all[count], reader->timeline, location, SERIES_STEPS);
	}
	series_seek_together(all, count, MIN(part->from, part->to));
	for (unsigned i = 0; i < count; i++)
		totals_by_replay(&all[i], part->from, part->to, by_function);
}

static void add_busy_bands(unsigned item, unsigned member, void *context)
{
	struct grid_reader *reader = context;
	uint32_t end = MIN((item + 1) * BANDS_AT_ONCE, band_count(reader->timeline->header->location_count));
	if (!reader->by_member[member])
		reader->by_member[member] = g_new0(struct totals, reader->sums->count);
	for (uint32_t band = item * BANDS_AT_ONCE; band < end; band++)
		for (unsigned part = 0; part < reader->part_count; part++)
			add_busy_band(reader, &reader->parts[part], band, reader->by_member[member]);
}

static void add_busy_locations(struct grid_reader *reader)
{
	uint32_t bands = band_count(reader->timeline->header->location_count);
	reader->by_member[0] = reader->sums->by_function;
	team_run((bands + BANDS_AT_ONCE - 1) / BANDS_AT_ONCE, add_busy_bands, reader);
	for (unsigned member = 1; member < TEAM_MEMBERS; member++) {
		g_autofree struct totals *own = reader->by_member[member];
		for (uint32_t function = 0; own && function < reader->sums->count; function++)
			for (int total = 0; total < TOTAL_ENTRIES; total++)
				reader->sums->by_function[function].values[total] += own[function].values[total];
	}
}

static void add_part_of_cell(struct grid_reader *reader, uint32_t cell, int64_t from, int64_t to)
{
	const struct series *grid = reader->grid;
	size_t size = bytes_of_bits(reader->timeline);
	if (from == to || cell >= (grid->size - grid->stored->top) / size)
		return;
	struct stored_checkpoint end = checkpoint_get(grid, cell + 1);
	struct totals_table table = checkpoint_totals(grid, &end);
	for (uint32_t function = 0; function < MIN(table.count, reader->sums->count); function++)
		add_idle_time(&reader->sums->by_function[function], totals_get(&table, function, TOTAL_IDLE),
		              idle_unit(reader->timeline), to - from);
	reader->parts[reader->part_count++] =
	        (struct part_of_cell){grid->base + grid->stored->top + cell * size, from, to};
}

/* Adds all that came before a time in a cell; or subtracts it, if a range begins there. */
static void add_until(struct grid_reader *reader, uint32_t cell, int64_t time, bool is_begin)
{
	struct stored_checkpoint before = checkpoint_get(reader->grid, cell),
	                         after = checkpoint_get(reader->grid, cell + 1);
	const struct stored_checkpoint *near = after.time - time < time - before.time ? &after : &before;
	totals_of_checkpoint(reader->grid, near, reader->sums, is_begin ? -1 : 1);
	add_part_of_cell(reader, cell, is_begin ? time : near->time, is_begin ? near->time : time);
}

void totals_of_grid(const struct series *grid, const struct index_file *timeline, int64_t from, int64_t to,
                    const struct function_totals *sums)
{
	struct grid_reader reader = {grid, timeline, .sums = sums};
	from = MAX(from, 0);
	to = MIN(to, grid->stored->end + 1);
	uint32_t first = checkpoint_before(grid, from + 1), last = checkpoint_before(grid, to);
	if (from >= to || MAX(first, last) >= grid->stored->checkpoint_count)
		return;
	if (first == last) {
		add_part_of_cell(&reader, first, from, to);
	} else {
		add_until(&reader, first, from, true);
		add_until(&reader, last, to, false);
	}
	add_busy_locations(&reader);
}
