/* How series get onto a canvas. */
#pragma once

#include "view/query_canvas.h"

#define PART_BITS 20
#define PARTS (1LL << PART_BITS)

/* What a loop needs of a canvas. In a copy it stays in registers, where stores to the slopes cannot touch it. */
struct ruler {
	int64_t from, clip_from, clip_to;
	int64_t latest; /* place; it leaves a part for each record of a leaf */
	double scale;
};

static inline struct ruler ruler_of(const struct canvas *canvas)
{
	return (struct ruler){canvas->from, canvas->clip_from, canvas->clip_to, canvas->width * PARTS - LEAF_RECORDS,
	                      canvas->scale};
}

static inline int64_t clipped(const struct ruler *ruler, int64_t time)
{
	time = MAX(time, ruler->clip_from);
	return MIN(time, ruler->clip_to);
}

/* From a clipped time to parts of a pixel. */
static inline int64_t place_of(const struct ruler *ruler, int64_t time)
{
	int64_t place = (int64_t)((double)(time - ruler->from) * ruler->scale);
	return MIN(place, ruler->latest);
}

static inline void add_edge(int64_t *slopes, int64_t position, int64_t rise)
{
	int64_t beyond = rise * (position & (PARTS - 1));
	slopes[position >> PART_BITS] += rise * PARTS - beyond;
	slopes[(position >> PART_BITS) + 1] += beyond;
}

static inline int64_t *slopes_of(const struct canvas *canvas, unsigned plane)
{
	return canvas->slopes + (size_t)plane * (canvas->width + 2);
}

/* The caller marks the plane as painted. What is in view is at least one part wide. */
static inline void paint(const struct ruler *ruler, int64_t *slopes, int64_t begin, int64_t end, int64_t share)
{
	begin = clipped(ruler, begin);
	end = clipped(ruler, end);
	if (begin >= end)
		return;
	int64_t left = place_of(ruler, begin), right = place_of(ruler, end);
	add_edge(slopes, left, share);
	add_edge(slopes, MAX(right, left + 1), -share);
}

static inline void paint_mean(const struct ruler *ruler, int64_t *slopes, int64_t begin, int64_t end, uint64_t busy_ns)
{
	double share = (double)(int64_t)(busy_ns & INT64_MAX) / (double)MAX(end - begin, 1);
	paint(ruler, slopes, begin, end, share_byte(FULL_SHARE * MIN(share, 1)));
}

/* Whether a call or a wait belongs in the list of the long ones. */
static inline bool is_named(const struct canvas *canvas, int64_t begin, int64_t end)
{
	return end - begin >= canvas->named_ns && begin < canvas->clip_to && end > canvas->clip_from;
}

/* Through the canvas's filter only with LEAVES_ONLY, as summaries know only groups. */
void paint_steps(struct canvas *canvas, const struct series *series, int64_t coarse_ns, GString *list);
