/* One file of the index, mapped for reading. Damage that opening does not find can spoil answers, but nothing else. */
#pragma once

#include "view/index_format.h"

#include <glib.h>
#include <stdbool.h>

struct index_file {
	GMappedFile *mapping;
	const struct stored_header *header;
	struct stored_location *locations; /* unpacked: their `series` count in the following */
	GArray *series;
};

/* A series as its readers see it. */
struct series {
	const struct stored_series *stored;
	const uint8_t *base;
	uint64_t size; /* of what may be read from `base` on, padding aside */
	const struct stored_path *paths;
	uint32_t path_count;
};

struct index_expectation {
	const char *fingerprint;
	uint32_t locations, functions;
};

/* Returns NULL if the file is missing, stale or damaged. */
struct index_file *index_file_open(const char *path, const struct index_expectation *expected);

/* Both take NULL. */
struct index_file *index_file_ref(struct index_file *file);
void index_file_unref(struct index_file *file);

/* Returns false if there is no file, or the location has no such records. */
bool index_file_series(const struct index_file *file, uint32_t location, uint64_t kind, struct series *series);

void index_file_identify(const char *fingerprint, uint8_t archive[32]);
uint64_t index_file_checksum(const struct stored_header *header, const uint8_t *locations, size_t size);

/* Locations and series are stored as varints, or they would outweigh the records of short ones. */
void location_pack(GByteArray *bytes, const struct stored_location *location);
void series_pack(GByteArray *bytes, const struct stored_series *series);
