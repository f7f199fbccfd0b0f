/* From view-timeline and view-overlay to view-bands: pictures of neighbouring locations, and totals of all. */
#include "view/index_grid.h"
#include "view/query_row.h"

#define LEAST_BAND 4
/* A tile stands for at least so many steps, which bounds both its share of the index and the work where none is. */
#define TILE_STEPS (10 * TILE_BINS)
/* With fewer, its tiles would be too coarse for a screen. */
#define LEAST_BAND_STEPS (8 * TILE_STEPS)
/* Where steps come in bursts, tiles are small. They may then go on, until they take a byte for so many steps. */
#define STEPS_FOR_A_BYTE 3

struct picture {
	float shares[PLANE_COUNT][TILE_BINS];
	bool is_busy[TILE_BINS];
};

struct packed_tile {
	struct stored_tile tile;
	uint8_t shares[PLANE_COUNT * TILE_BINS];
	size_t size; /* of those */
};

struct band_builder {
	struct query source;
	struct store_worker *store;
	uint32_t locations[BAND_LOCATIONS], count;
	struct series steps[BAND_LOCATIONS];
	uint32_t active; /* of those */
};

/* To within a leaf. */
static uint64_t steps_before(const struct band_builder *band, int64_t time)
{
	uint64_t count = 0;
	for (const struct series *series = band->steps; series < band->steps + band->active; series++)
		count += time > series->stored->end ? series->stored->count : series_leaf_before(series, time).first;
	return count;
}

static void paint_picture(struct band_builder *band, int64_t begin, int64_t bin_ns, struct picture *picture)
{
	band->source.from = begin;
	band->source.to = begin + bin_ns * band->source.width;
	g_auto(Canvas) canvas;
	canvas_init(&canvas, &band->source, band->count);
	canvas.coarse_ns = LEAVES_ONLY;
	row_paint(&band->source, &canvas, &(struct row){band->locations, band->count, .has_critical = true});
	*picture = (struct picture){0};
	for (unsigned plane = 0; plane < PLANE_COUNT; plane++)
		if (canvas.painted & 1 << plane)
			canvas_take_plane(&canvas, picture->shares[plane], picture->is_busy, plane,
			                  plane == PLANE_CRITICAL ? 1 : band->active);
}

static void shrink_picture(struct picture *whole, int half, const struct picture *part)
{
	for (size_t bin = 0, first = (size_t)half * HALF_BINS; bin < HALF_BINS; bin++) {
		for (unsigned plane = 0; plane < PLANE_COUNT; plane++)
			whole->shares[plane][first + bin] =
			        (part->shares[plane][2 * bin] + part->shares[plane][2 * bin + 1]) / 2;
		whole->is_busy[first + bin] = part->is_busy[2 * bin] || part->is_busy[2 * bin + 1];
	}
}

static void pack_picture(struct packed_tile *packed, const struct picture *picture)
{
	struct stored_tile *tile = &packed->tile;
	tile->has_picture = true;
	for (unsigned bin = 0; bin < TILE_BINS; bin++) {
		tile->busy[bin / HALF_BINS][bin % HALF_BINS / 64] |= (uint64_t)picture->is_busy[bin] << bin % 64;
		for (unsigned plane = 0; plane < PLANE_COUNT; plane++)
			tile->planes |= (picture->shares[plane][bin] > 0) << plane;
	}
	for (int half = 0; half < 2; half++) {
		uint8_t bins[HALF_BINS];
		unsigned kept = tile_kept_bins(tile, half, bins);
		tile->first_half_bytes = packed->size;
		for (unsigned plane = 0; plane < PLANE_COUNT; plane++)
			for (unsigned i = 0; i < kept && tile->planes & 1 << plane; i++)
				packed->shares[packed->size++] =
				        share_byte(picture->shares[plane][half * HALF_BINS + bins[i]]);
	}
}

static uint64_t store_tile(const struct band_builder *band, const struct packed_tile *packed)
{
	return store_put(band->store, LANE_TABLES, packed, sizeof(packed->tile) + packed->size);
}

/* Stores a picture's tile, and as many finer ones as fit in `room` bytes with it. */
static uint64_t refine_tile(struct band_builder *band, int64_t begin, int64_t bin_ns, const struct picture *picture,
                            double room)
{
	struct packed_tile packed = {0};
	pack_picture(&packed, picture);
	size_t sizes[] = {packed.tile.first_half_bytes, packed.size - packed.tile.first_half_bytes};
	room -= (double)(sizeof(packed.tile) + packed.size);
	for (int half = 0; half < 2 && bin_ns > 1; half++) {
		double share = room * (double)sizes[half] / (double)MAX(packed.size, 1);
		if (share < (double)(sizeof(packed.tile) + 2 * sizes[half]) ||
		    !memchr(picture->is_busy + (size_t)half * HALF_BINS, true, HALF_BINS))
			continue;
		g_autofree struct picture *part = g_new(struct picture, 1);
		int64_t from = begin + bin_ns * HALF_BINS * half;
		paint_picture(band, from, bin_ns / 2, part);
		packed.tile.halves[half] = refine_tile(band, from, bin_ns / 2, part, share);
	}
	return store_tile(band, &packed);
}

/* Takes the numbers of steps before its two ends. Fills in the picture, and returns the tile or 0. */
static uint64_t build_tile(struct band_builder *band, int64_t begin, int64_t bin_ns, const uint64_t steps[2],
                           struct picture *picture)
{
	int64_t half_ns = bin_ns * HALF_BINS;
	bool is_dense = steps[1] - steps[0] >= TILE_STEPS;
	uint64_t ends[] = {steps[0], is_dense ? steps_before(band, begin + half_ns) : steps[0], steps[1]};
	uint64_t early = ends[1] - ends[0], late = ends[2] - ends[1];
	if (bin_ns == 1 || MAX(early, late) < TILE_STEPS) {
		paint_picture(band, begin, bin_ns, picture);
		double room = (double)(early + late) / STEPS_FOR_A_BYTE;
		return is_dense ? refine_tile(band, begin, bin_ns, picture, room) : 0;
	}
	struct packed_tile packed = {0};
	g_autofree struct picture *part = g_new(struct picture, 1);
	for (int half = 0; half < 2; half++) {
		packed.tile.halves[half] = build_tile(band, begin + half * half_ns, bin_ns / 2, ends + half, part);
		shrink_picture(picture, half, part);
	}
	/* Or a short burst of steps would cost a picture at each level above it. */
	if (MIN(early, late) >= TILE_STEPS / 4)
		pack_picture(&packed, picture);
	return store_tile(band, &packed);
}

static void add_tiles(struct band_builder *band, uint32_t first)
{
	for (; band->count < band_size(band->source.trace, first); band->count++) {
		band->locations[band->count] = first + band->count;
		band->active += index_file_series(band->source.timeline, first + band->count, SERIES_STEPS,
		                                  &band->steps[band->active]);
	}
	uint64_t steps[] = {0, steps_before(band, INT64_MAX)};
	if (band->active < LEAST_BAND || steps[1] < LEAST_BAND_STEPS)
		return;
	struct picture picture;
	uint64_t top = build_tile(band, 0, 1LL << widest_bin_bits(&band->source), steps, &picture);
	store_add_series(band->store, &(struct stored_series){.count = band->active, .top = top, .kind = SERIES_TILES});
}

struct bands_build {
	struct query source;
	struct index_store *store;
	struct grid grid;
};

static gboolean build_band(uint32_t number, unsigned worker, void *context, GError **error)
{
	struct bands_build *build = context;
	struct band_builder band = {build->source, .store = store_worker(build->store, worker)};
	if (!number)
		grid_store(&build->grid, band.store);
	add_tiles(&band, number * BAND_LOCATIONS);
	return store_end_location(band.store, number, 0, error);
}

gboolean index_write_bands(const struct view_index *index, struct index_file *timeline, struct index_file *overlay,
                           const struct crew *crew, GError **error)
{
	uint32_t bands = band_count(index->trace->location_count);
	g_autoptr(IndexStore) store = index_store_create(index->bands_path, bands, crew, error);
	if (!store)
		return FALSE;
	struct bands_build build = {{index->trace, &index->functions, .timeline = timeline, .overlay = overlay,
	                             .width = TILE_BINS + CANVAS_MARGIN},
	                            .store = store};
	grid_add_up(&build.grid, timeline, index->functions.count, crew);
	gboolean ok = crew_run(crew, &(struct crew_work){"merging ranks", bands, NULL, build_band, &build}, error);
	grid_clear(&build.grid);
	return ok && index_store_publish(store, index->fingerprint, timeline->header->is_repaired, error);
}
