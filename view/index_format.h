/* The layout of the index's files, which docs/view-index.md explains. They are caches, in the host's order. */
#pragma once

#include <stdint.h>

#define INDEX_MAGIC 0x3530786469727473ULL /* its last digits are the version */
#define INDEX_LATEST_NS 1000000000000000000LL
/* Zeros at the file's end: a node that starts in the file is decoded without further checks. */
#define INDEX_PADDING 896

#define LEAF_RECORDS 16
#define NODE_CHILDREN 4
#define MOST_LEVELS 24

enum function_group {
	GROUP_APPLICATION,
	GROUP_MPI_P2P,
	GROUP_MPI_COLLECTIVE,
	GROUP_MPI_OTHER,
	GROUP_OPENMP,
	GROUP_IO,
	GROUP_DEVICE,
	GROUP_OTHER,
	GROUP_COUNT,
};

/* What a row of pixels shows: a plane for each group, and these. */
enum {
	PLANE_WAIT = GROUP_COUNT,
	PLANE_CRITICAL,
	PLANE_COUNT,
};

enum series_kind {
	SERIES_STEPS,
	SERIES_COLLECTIVES,
	SERIES_SENDS,
	SERIES_RECEIVES,
	SERIES_WAITS,
	SERIES_CRITICAL,
	SERIES_TILES, /* of a band, which takes a location's place in its file: `top` is a stored_tile */
	SERIES_GRID,  /* of all locations, at the first band: checkpoints, and at `top` the bits of its cells */
	SERIES_FIRST_COUNTER,
};

struct stored_header {
	uint64_t magic, size;
	uint8_t archive[32];  /* a hash of its fingerprint */
	uint64_t is_repaired; /* times include the jumps of the clocks */
	uint64_t length_ns, events;
	uint64_t location_count, locations; /* these are packed, and reach to the padding */
	uint64_t checksum;                  /* of the above and of the locations */
};

/* Its offsets, and all those below it, count from `base`, where the part of the task that wrote it begins. */
struct stored_location {
	uint64_t base, series, paths;
	uint32_t series_count, path_count;
};

/* Records in the order of their times, in a tree whose shape follows from their number. */
struct stored_series {
	int64_t begin, end;
	uint64_t kind : 24;
	uint64_t count : 40;
	uint64_t top;
	uint64_t checkpoints; /* of its running totals; their keys follow them */
	uint32_t key_count, checkpoint_count;
};

/* The totals of the records before `time`, of which there are `record`. */
struct stored_checkpoint {
	int64_t time;
	uint64_t record, values;
	uint32_t key_count;
	uint32_t path; /* that of the step before */
};

/* A call path. Path 0 is the empty stack, and a parent's index is below its children's. */
struct stored_path {
	uint32_t parent, function, site;
	uint32_t depth : 28;
	uint32_t group : 3;
	uint32_t is_outermost : 1; /* no frame above it has its function */
};

#define BAND_LOCATIONS 16
#define TILE_BINS 256

static inline uint32_t band_count(uint32_t locations)
{
	return (locations + BAND_LOCATIONS - 1) / BAND_LOCATIONS;
}

#define HALF_BINS (TILE_BINS / 2)
#define HALF_WORDS (HALF_BINS / 64)

/*
 * A band's mean over a stretch of time. Nothing changes in a bin that is not busy, nor between two of them. For each
 * half and each plane follow the shares of the bins that tile_kept_bins() names.
 */
struct stored_tile {
	uint64_t halves[2]; /* finer tiles, or 0 */
	uint64_t busy[2][HALF_WORDS];
	uint32_t planes; /* a bit for each */
	uint16_t has_picture, first_half_bytes;
};

/* Lists those of a half that may differ from the one before, and returns how many they are. */
static inline unsigned tile_kept_bins(const struct stored_tile *tile, int half, uint8_t bins[HALF_BINS])
{
	unsigned count = 0;
	uint64_t carry = 1;
	for (unsigned word = 0; word < HALF_WORDS; word++) {
		uint64_t busy = tile->busy[half][word];
		for (uint64_t kept = busy | busy << 1 | carry; kept; kept &= kept - 1)
			bins[count++] = 64 * word + __builtin_ctzll(kept);
		carry = busy >> 63;
	}
	return count;
}

_Static_assert(sizeof(struct stored_header) == 96 && sizeof(struct stored_checkpoint) == 32 &&
                       sizeof(struct stored_path) == 16 && sizeof(struct stored_tile) == 56,
               "change INDEX_MAGIC");
