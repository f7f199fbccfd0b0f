#include "view/query_paint.h"

/* The records that one query decodes at the worst zoom; a third of it is usual. */
#define RECORD_BUDGET 8e6

double query_blur(const struct query *query, uint64_t locations)
{
	return MAX(LEAST_BLUR, (double)locations * query->width * LEAF_RECORDS / RECORD_BUDGET);
}

static int64_t pixels_to_ns(const struct canvas *canvas, double pixels)
{
	return (int64_t)MIN(pixels * (double)(canvas->to - canvas->from) / canvas->width, INDEX_LATEST_NS);
}

static void add_planes(struct canvas *canvas)
{
	canvas->slopes = g_new0(int64_t, (size_t)PLANE_COUNT * (canvas->width + 2));
	canvas->bytes = g_malloc(canvas->width);
}

void canvas_init(struct canvas *canvas, const struct query *query, uint64_t locations)
{
	*canvas = (struct canvas){
	        .from = query->from,
	        .to = query->to,
	        .clip_from = query->from,
	        .clip_to = query->to,
	        .width = query->width,
	        .scale = (double)(query->width * PARTS) / (double)(query->to - query->from),
	        .blur = query_blur(query, locations),
	};
	add_planes(canvas);
	for (int group = 0; group < GROUP_COUNT; group++)
		canvas->groups |= set_has(query->groups, group) << group;
	canvas->coarse_ns = pixels_to_ns(canvas, canvas->blur);
	canvas->named_ns = pixels_to_ns(canvas, canvas->blur + 1) + 1;
	canvas->record_ns = (double)(query->to - query->from) * (double)locations / RECORD_BUDGET;
}

void canvas_init_like(struct canvas *canvas, const struct canvas *blank)
{
	*canvas = *blank;
	add_planes(canvas);
	if (canvas->digest)
		g_bytes_ref(canvas->digest);
}

void canvas_clear(struct canvas *canvas)
{
	g_free(canvas->slopes);
	g_free(canvas->bytes);
	g_bytes_unref(canvas->digest);
}

void canvas_unclip(struct canvas *canvas)
{
	canvas->clip_from = canvas->from;
	canvas->clip_to = canvas->to;
}

static void wipe(struct canvas *canvas, unsigned plane)
{
	memset(slopes_of(canvas, plane), 0, (canvas->width + 2) * sizeof(int64_t));
	canvas->painted &= ~(1 << plane);
}

void canvas_put_plane(struct canvas *canvas, GString *out, const char *key, unsigned plane, uint32_t locations)
{
	if (!(canvas->painted & 1 << plane) || (plane < GROUP_COUNT && !(canvas->groups & 1 << plane)))
		return put_null(out, key);
	int64_t *slopes = slopes_of(canvas, plane), sum = 0;
	double scale = 1 / (double)(PARTS * MAX(locations, 1));
	uint8_t *bytes = canvas->bytes, any = 0;
	for (unsigned x = 0, width = canvas->width; x < width; x++) {
		sum += slopes[x];
		int64_t share = (int64_t)((double)sum * scale + 0.5);
		any |= bytes[x] = MIN(share, FULL_SHARE) | (sum && !share);
	}
	wipe(canvas, plane);
	if (any)
		put_base64(out, key, bytes, canvas->width);
	else
		put_null(out, key);
}

void canvas_take_plane(struct canvas *canvas, float *shares, bool *is_busy, unsigned plane, uint32_t locations)
{
	int64_t *slopes = slopes_of(canvas, plane), sum = 0;
	double scale = 1 / (double)(PARTS * MAX(locations, 1));
	for (unsigned x = 0; x < canvas->width - CANVAS_MARGIN; x++) {
		shares[x] = (float)((double)(sum += slopes[x]) * scale);
		/* A change within a pixel shows in the next slope, or else leaves a location with a part of it. */
		is_busy[x] |= slopes[x + 1] || sum % (PARTS * FULL_SHARE);
	}
	wipe(canvas, plane);
}
