/* Adds up, for one row of pixels, the share of each pixel's time that goes to each plane. */
#pragma once

#include "view/index_series.h"
#include "view/query_parameters.h"

#define LEAST_BLUR 2

struct canvas {
	int64_t from, to;
	int64_t clip_from, clip_to; /* nothing is painted outside */
	unsigned width;
	double scale;      /* parts of a pixel in a nanosecond */
	int64_t coarse_ns; /* a node that is no longer is painted from its summary */
	int64_t named_ns;  /* a call or wait that is as long is listed */
	double record_ns;  /* with a filter: steps that come closer than this are painted from their totals */
	double blur;       /* in pixels */
	const bool *functions;
	unsigned groups; /* a bit for each that is shown */
	uint32_t function_count, function_bits;
	const struct view_function *definitions;
	GBytes *digest; /* of the filter, or NULL */
	unsigned digest_group;
	int64_t *slopes; /* of each plane: a pixel's difference from the one before, so a long call costs no more */
	uint8_t *bytes;
	unsigned painted; /* a bit for each plane */
};

/* How many pixels a summary may stand for, so that the work for all locations is bounded. */
double query_blur(const struct query *query, uint64_t locations);

void canvas_init(struct canvas *canvas, const struct query *query, uint64_t locations);

/* Takes a flag for each function, or NULL for all. */
void canvas_filter(struct canvas *canvas, const struct query *query, const bool *functions);

/* Has the same range and filter, and planes of its own. */
void canvas_init_like(struct canvas *canvas, const struct canvas *blank);

void canvas_clear(struct canvas *canvas);
typedef struct canvas Canvas;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Canvas, canvas_clear)

void canvas_unclip(struct canvas *canvas);

/* The long ones are added to `list`, unless that is NULL. */
void canvas_paint_steps(struct canvas *canvas, uint32_t location, const struct series *series, GString *list);
void canvas_paint_intervals(struct canvas *canvas, const struct series *series, unsigned plane, GString *list);

/* These two give the mean of `locations` of them, and wipe the plane. */
void canvas_put_plane(struct canvas *canvas, GString *out, const char *key, unsigned plane, uint32_t locations);

/* Leaves out the last CANVAS_MARGIN pixels, and flags those in or just after which anything changes. */
#define CANVAS_MARGIN 2
void canvas_take_plane(struct canvas *canvas, float *shares, bool *is_busy, unsigned plane, uint32_t locations);

/* A share above zero stays so. */
static inline uint8_t share_byte(double share)
{
	return MIN((int64_t)(share + 0.5), FULL_SHARE) | (share > 0 && share < 0.5);
}
