#include "view/index_file.h"

#include "common/hash.h"
#include "view/index_varint.h"

void index_file_identify(const char *fingerprint, uint8_t archive[32])
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	gsize size = 32;
	g_checksum_update(checksum, (const guchar *)fingerprint, -1);
	g_checksum_get_digest(checksum, archive, &size);
}

static uint64_t hash_words(uint64_t hash, const uint8_t *data, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;
		memcpy(&word, data + at, MIN(size - at, sizeof(word)));
		hash = hash_combine(hash, word);
	}
	return hash;
}

uint64_t index_file_checksum(const struct stored_header *header, const uint8_t *locations, size_t size)
{
	return hash_words(hash_words(0, (const uint8_t *)header, offsetof(struct stored_header, checksum)), locations,
	                  size);
}

static void pack(GByteArray *bytes, const uint64_t *values, size_t count)
{
	uint8_t varint[VARINT_MOST_BYTES];
	for (size_t i = 0; i < count; i++)
		g_byte_array_append(bytes, varint, varint_put(varint, values[i]) - varint);
}

/* The padding makes up for a start at the very end. */
static bool unpack(const uint8_t **at, const uint8_t *end, uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = varint_get(at);
	return *at <= end;
}

void location_pack(GByteArray *bytes, const struct stored_location *location)
{
	uint64_t values[] = {location->base, location->series, location->paths, location->series_count,
	                     location->path_count};
	pack(bytes, values, G_N_ELEMENTS(values));
}

static bool location_unpack(const uint8_t **at, const uint8_t *end, struct stored_location *location)
{
	uint64_t values[5];
	bool ok = unpack(at, end, values, G_N_ELEMENTS(values));
	*location = (struct stored_location){values[0], values[1], values[2], values[3], values[4]};
	return ok;
}

void series_pack(GByteArray *bytes, const struct stored_series *series)
{
	uint64_t values[] = {series->begin, series->end - series->begin, series->kind,      series->count,
	                     series->top,   series->checkpoints,         series->key_count, series->checkpoint_count};
	pack(bytes, values, G_N_ELEMENTS(values));
}

static bool series_unpack(const uint8_t **at, const uint8_t *end, struct stored_series *series)
{
	uint64_t values[8];
	bool ok = unpack(at, end, values, G_N_ELEMENTS(values));
	*series = (struct stored_series){(int64_t)values[0], (int64_t)(values[0] + values[1]),
	                                 values[2],          values[3],
	                                 values[4],          values[5],
	                                 values[6],          values[7]};
	return ok;
}

static bool holds_array(uint64_t size, uint64_t offset, uint64_t count, size_t item_size)
{
	return offset % 8 == 0 && offset <= size && count <= (size - offset) / item_size;
}

static bool is_sound_series(const struct stored_series *series, uint64_t size)
{
	uint64_t tally_bytes =
	        series->checkpoint_count * sizeof(struct stored_checkpoint) + series->key_count * sizeof(uint32_t);
	/* A grid counts locations, and can have fewer bytes than those. */
	bool has_room = series->count <= size || series->kind == SERIES_GRID;
	return series->begin >= 0 && series->begin <= series->end && series->end <= INDEX_LATEST_NS && series->count &&
	       has_room && series->top < size && holds_array(size, series->checkpoints, tally_bytes, 1);
}

static bool are_sound_paths(const struct stored_path *paths, uint64_t count, uint32_t functions)
{
	for (uint64_t i = 1; i < count; i++)
		if (paths[i].parent >= i || paths[i].function >= functions ||
		    paths[i].depth != paths[paths[i].parent].depth + 1)
			return false;
	return !count || !paths[0].depth;
}

/* Locations share their tables of paths; `checked` has the size of each that passed. */
static bool has_sound_paths(const uint8_t *base, const struct stored_location *location, uint32_t functions,
                            GHashTable *checked)
{
	void *paths = (void *)(base + location->paths), *count;
	if (g_hash_table_lookup_extended(checked, paths, NULL, &count))
		return GPOINTER_TO_SIZE(count) == location->path_count;
	g_hash_table_insert(checked, paths, GSIZE_TO_POINTER(location->path_count));
	return are_sound_paths(paths, location->path_count, functions);
}

static bool take_location(struct index_file *file, struct stored_location *location, uint32_t functions,
                          GHashTable *checked)
{
	if (!holds_array(file->header->size - INDEX_PADDING, location->base, 0, 1))
		return false;
	const uint8_t *base = (const uint8_t *)file->header + location->base;
	uint64_t size = file->header->size - INDEX_PADDING - location->base;
	if (!location->series_count)
		return true;
	if (location->series > size ||
	    !holds_array(size, location->paths, location->path_count, sizeof(struct stored_path)))
		return false;
	const uint8_t *at = base + location->series;
	location->series = file->series->len;
	for (uint32_t i = 0; i < location->series_count; i++) {
		struct stored_series series;
		if (!series_unpack(&at, base + size, &series) || !is_sound_series(&series, size) ||
		    (series.kind == SERIES_STEPS && !location->path_count))
			return false;
		g_array_append_val(file->series, series);
	}
	return has_sound_paths(base, location, functions, checked);
}

static bool take_locations(struct index_file *file, uint32_t functions)
{
	const struct stored_header *header = file->header;
	const uint8_t *at = (const uint8_t *)header + header->locations;
	const uint8_t *end = (const uint8_t *)header + header->size - INDEX_PADDING;
	if (header->checksum != index_file_checksum(header, at, end - at))
		return false;
	g_autoptr(GHashTable) checked = g_hash_table_new(NULL, NULL);
	for (uint32_t i = 0; i < header->location_count; i++)
		if (!location_unpack(&at, end, &file->locations[i]) ||
		    !take_location(file, &file->locations[i], functions, checked))
			return false;
	return true;
}

static bool is_sound_header(const struct stored_header *header, uint64_t size, const struct index_expectation *expected)
{
	uint8_t archive[sizeof(header->archive)];
	index_file_identify(expected->fingerprint, archive);
	return size >= sizeof(*header) + INDEX_PADDING && header->magic == INDEX_MAGIC && header->size == size &&
	       !memcmp(header->archive, archive, sizeof(archive)) && header->location_count == expected->locations &&
	       header->locations <= size - INDEX_PADDING;
}

struct index_file *index_file_open(const char *path, const struct index_expectation *expected)
{
	g_autoptr(GMappedFile) mapping = g_mapped_file_new(path, FALSE, NULL);
	const void *bytes = mapping ? g_mapped_file_get_contents(mapping) : NULL;
	if (!bytes || !is_sound_header(bytes, g_mapped_file_get_length(mapping), expected))
		return NULL;
	struct index_file *file = g_atomic_rc_box_new(struct index_file);
	*file = (struct index_file){g_steal_pointer(&mapping), bytes,
	                            g_new(struct stored_location, expected->locations),
	                            g_array_new(FALSE, FALSE, sizeof(struct stored_series))};
	if (!take_locations(file, expected->functions))
		index_file_unref(g_steal_pointer(&file));
	return file;
}

struct index_file *index_file_ref(struct index_file *file)
{
	return file ? g_atomic_rc_box_acquire(file) : NULL;
}

static void unmap(void *data)
{
	struct index_file *file = data;
	g_mapped_file_unref(file->mapping);
	g_free(file->locations);
	g_array_unref(file->series);
}

void index_file_unref(struct index_file *file)
{
	if (file)
		g_atomic_rc_box_release_full(file, unmap);
}

bool index_file_series(const struct index_file *file, uint32_t location, uint64_t kind, struct series *series)
{
	if (!file)
		return false;
	const struct stored_location *own = &file->locations[location];
	const uint8_t *base = (const uint8_t *)file->header + own->base;
	for (uint64_t i = 0; i < own->series_count; i++) {
		const struct stored_series *stored =
		        &g_array_index(file->series, struct stored_series, own->series + i);
		if (stored->kind != kind)
			continue;
		*series = (struct series){stored, base, file->header->size - INDEX_PADDING - own->base,
		                          (const void *)(base + own->paths), own->path_count};
		return true;
	}
	return false;
}
