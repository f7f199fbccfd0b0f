/*
 * The running totals of all locations together. With many of them, these can be far closer than each one's own. A cell
 * lies between two checkpoints. It has a bit for each location with a step in it; the others are idle, and the
 * checkpoint at its end tells how many of those are in each function.
 */
#pragma once

#include "view/index_totals.h"

struct grid {
	const struct index_file *timeline;
	int64_t *edges;
	uint32_t cells;              /* one less than the edges; 0 if a grid would not pay */
	uint32_t active;             /* locations with calls */
	struct function_totals sums; /* a row for each cell */
	uint8_t *bits;               /* likewise */
};

/* For a crew of one task. */
void grid_add_up(struct grid *grid, const struct index_file *timeline, uint32_t function_count,
                 const struct crew *crew);

/* Adds a SERIES_GRID to the location at hand. */
void grid_store(struct grid *grid, struct store_worker *store);

void grid_clear(struct grid *grid);

/* Adds a range's totals of all locations. The series' count tells how many of them have calls. */
void totals_of_grid(const struct series *grid, const struct index_file *timeline, int64_t from, int64_t to,
                    const struct function_totals *sums);
