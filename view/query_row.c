#include "view/query_row.h"

#include "view/query_paint.h"

unsigned widest_bin_bits(const struct query *query)
{
	return g_bit_storage(MIN(query_length(query), INDEX_LATEST_NS + 1) / TILE_BINS);
}

static bool paint_location(const struct query *query, struct canvas *canvas, const struct row *row, uint32_t location)
{
	struct series series;
	if (row->count >= BAND_LOCATIONS) {
		series_prefetch(query->overlay, SERIES_WAITS, location, canvas->clip_from);
		if (!canvas->digest)
			series_prefetch(query->timeline, SERIES_STEPS, location, canvas->clip_from);
	}
	if (index_file_series(query->overlay, location, SERIES_WAITS, &series))
		canvas_paint_intervals(canvas, &series, PLANE_WAIT, row->waits);
	if (row->has_critical && index_file_series(query->overlay, location, SERIES_CRITICAL, &series))
		canvas_paint_intervals(canvas, &series, PLANE_CRITICAL, NULL);
	if (!index_file_series(query->timeline, location, SERIES_STEPS, &series))
		return false;
	canvas_paint_steps(canvas, location, &series, row->calls);
	return true;
}

struct band {
	const struct query *query;
	struct canvas *canvas;
	const struct row *row;
	uint32_t first;
	struct series tiles;
	int64_t sharp_ns;           /* bins that are no longer serve as well as any */
	int64_t tolerable_ns;       /* those serve where there are no finer ones */
	int64_t bare_from, bare_to; /* what has no tiles, and is still to be painted */
};

static void paint_bare(const struct band *band)
{
	struct canvas *canvas = band->canvas;
	canvas->clip_from = MAX(band->bare_from, canvas->from);
	canvas->clip_to = MIN(band->bare_to, canvas->to);
	for (uint32_t i = 0; i < band_size(band->query->trace, band->first) && canvas->clip_from < canvas->clip_to; i++)
		paint_location(band->query, canvas, band->row, band->first + i);
	canvas_unclip(canvas);
}

static void add_bare(struct band *band, int64_t from, int64_t to)
{
	if (from != band->bare_to) {
		paint_bare(band);
		band->bare_from = from;
	}
	band->bare_to = to;
}

/* NULL for none, or one that does not lie in the file. */
static const struct stored_tile *tile_at(const struct series *tiles, uint64_t offset)
{
	return offset && offset % 8 == 0 && offset < tiles->size ? (const void *)(tiles->base + offset) : NULL;
}

static void paint_bins(int64_t *slopes, const int64_t *places, const uint8_t *shares, unsigned count, int64_t weight)
{
	int64_t level = 0;
	for (unsigned i = 0; i < count; i++) {
		add_edge(slopes, places[i], shares[i] * weight - level);
		level = shares[i] * weight;
	}
	add_edge(slopes, places[count], -level);
}

static void paint_half(const struct band *band, const struct stored_tile *tile, int half, int64_t begin, int64_t bin_ns)
{
	struct ruler ruler = ruler_of(band->canvas);
	uint8_t bins[HALF_BINS];
	int64_t places[HALF_BINS + 1];
	unsigned kept = tile_kept_bins(tile, half, bins), first = 0, end;
	uint64_t offset = (const uint8_t *)(tile + 1) - band->tiles.base + (half ? tile->first_half_bytes : 0);
	while (first + 1 < kept && begin + bins[first + 1] * bin_ns <= ruler.clip_from)
		first++;
	for (end = first; end < kept && begin + bins[end] * bin_ns < ruler.clip_to; end++)
		places[end] = place_of(&ruler, clipped(&ruler, begin + bins[end] * bin_ns));
	places[end] = place_of(&ruler, clipped(&ruler, begin + HALF_BINS * bin_ns));
	for (unsigned plane = 0; plane < PLANE_COUNT && offset < band->tiles.size; plane++) {
		if (!(tile->planes & 1 << plane))
			continue;
		if (plane != PLANE_CRITICAL || band->row->has_critical) {
			paint_bins(slopes_of(band->canvas, plane), places + first, band->tiles.base + offset + first,
			           end - first,
			           plane == PLANE_CRITICAL ? 1 : MIN(band->tiles.stored->count, BAND_LOCATIONS));
			band->canvas->painted |= 1 << plane;
		}
		offset += kept;
	}
}

/* Where nothing happens, the coarsest bins are exact. */
static bool is_quiet(const struct canvas *canvas, const struct stored_tile *tile, int half, int64_t begin,
                     int64_t bin_ns)
{
	int64_t last = MIN((canvas->to - 1 - begin) / bin_ns, HALF_BINS - 1);
	for (int64_t bin = MAX(canvas->from - begin, 0) / bin_ns; bin <= last; bin++)
		if (tile->busy[half][bin / 64] >> bin % 64 & 1)
			return false;
	return true;
}

static void paint_tile(struct band *band, const struct stored_tile *tile, int64_t begin, int64_t bin_ns)
{
	for (int half = 0; half < 2; half++) {
		int64_t from = begin + bin_ns * HALF_BINS * half, to = from + bin_ns * HALF_BINS;
		if (to <= band->canvas->from || from >= band->canvas->to)
			continue;
		/* Without a picture it has one half at most, and damage must not make it an endless tree. */
		bool may_descend = bin_ns > 1 && (tile->has_picture || !tile->halves[!half]);
		const struct stored_tile *finer = may_descend ? tile_at(&band->tiles, tile->halves[half]) : NULL;
		if (tile->has_picture && (bin_ns <= (finer ? band->sharp_ns : band->tolerable_ns) ||
		                          is_quiet(band->canvas, tile, half, from, bin_ns)))
			paint_half(band, tile, half, from, bin_ns);
		else if (finer)
			paint_tile(band, finer, from, bin_ns / 2);
		else
			add_bare(band, from, to);
	}
}

/* Returns false unless the row has a whole band at `place`, and that has tiles. */
static bool find_band(struct band *band, uint32_t place)
{
	const uint32_t *locations = band->row->locations + place;
	uint32_t size = band_size(band->query->trace, band->first = locations[0]);
	if (band->canvas->functions || band->first % BAND_LOCATIONS || size > band->row->count - place)
		return false;
	for (uint32_t i = 1; i < size; i++)
		if (locations[i] != band->first + i)
			return false;
	return index_file_series(band->query->bands, band->first / BAND_LOCATIONS, SERIES_TILES, &band->tiles);
}

uint32_t row_paint(const struct query *query, struct canvas *canvas, const struct row *row)
{
	int64_t sharp_ns = (canvas->to - canvas->from) / canvas->width * LEAST_BLUR;
	uint32_t active = 0;
	for (uint32_t place = 0; place < row->count;) {
		struct band band = {query, canvas, row, .sharp_ns = sharp_ns,
		                    .tolerable_ns = MAX(sharp_ns, canvas->coarse_ns / 2)};
		const struct stored_tile *top =
		        find_band(&band, place) ? tile_at(&band.tiles, band.tiles.stored->top) : NULL;
		if (!top) {
			active += paint_location(query, canvas, row, row->locations[place++]);
			continue;
		}
		paint_tile(&band, top, 0, 1LL << widest_bin_bits(query));
		paint_bare(&band);
		active += MIN(band.tiles.stored->count, BAND_LOCATIONS);
		place += band_size(query->trace, band.first);
	}
	return active;
}
