#include "view/index_store.h"

#include "common/error.h"
#include "common/files.h"
#include "view/index_file.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#define SMALLEST_EXTENT 128
/* Until then a lane has no extents, whose unused ends would outweigh a small trace. */
#define MOST_SHARED_BYTES (32 << 10)
#define LARGEST_EXTENT (256 << 10)
#define ABANDONED_AFTER_S 3600
#define ALIGNED(size) (((size) + 7) & ~(uint64_t)7)

struct lane {
	uint8_t *buffer;
	uint64_t offset, used, size; /* of the extent at hand */
	uint64_t total, shared;      /* what it has put in its own extents, and in those of LANE_SHARED */
};

struct store_worker {
	struct index_store *store;
	struct lane lanes[LANE_COUNT];
	GByteArray *series; /* of the location at hand */
	uint32_t series_count;
	GArray *locations;
	uint64_t events;
	int64_t end_ns;
};

struct index_store {
	const struct crew *crew;
	char *path, *stem, *part;
	int fd;
	_Atomic uint64_t size;
	atomic_int failure; /* an errno */
	struct stored_location *locations;
	uint32_t location_count;
	struct store_worker *workers[CREW_MOST_THREADS];
};

static char *part_path(const struct index_store *store, unsigned task)
{
	return g_strdup_printf("%s.%u.tmp", store->stem, task);
}

/* What builds that were killed have left. */
static void remove_abandoned(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	g_autoptr(GPtrArray) names = files_list(directory, ".tmp");
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *file = g_build_filename(directory, names->pdata[i], NULL);
		struct stat status;
		if (g_str_has_prefix(names->pdata[i], "view-") && !lstat(file, &status) &&
		    time(NULL) - status.st_mtime > ABANDONED_AFTER_S)
			unlink(file);
	}
}

struct index_store *index_store_create(const char *path, uint32_t location_count, const struct crew *crew,
                                       GError **error)
{
	if (!crew->task)
		remove_abandoned(path);
	g_autoptr(IndexStore) store = g_new0(struct index_store, 1);
	g_autofree char *unique = g_uuid_string_random(), *stem = g_strdup_printf("%s.%s", path, unique);
	store->crew = crew;
	store->path = g_strdup(path);
	store->stem = crew_share_text(crew, stem);
	store->part = part_path(store, crew->task);
	store->size = sizeof(struct stored_header);
	store->locations = g_new0(struct stored_location, location_count);
	store->location_count = location_count;
	for (unsigned i = 0; i < crew->threads; i++) {
		store->workers[i] = g_new(struct store_worker, 1);
		*store->workers[i] = (struct store_worker){
		        .store = store,
		        .series = g_byte_array_new(),
		        .locations = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		};
	}
	store->fd = open(store->part, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	gboolean ok = store->fd >= 0 || fail_errno(error, "cannot create %s", path);
	return crew_agree(crew, ok, error) ? g_steal_pointer(&store) : NULL;
}

struct store_worker *store_worker(struct index_store *store, unsigned worker)
{
	return store->workers[worker];
}

static void write_at(struct index_store *store, const void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size && !store->failure;) {
		ssize_t written = pwrite(store->fd, (const char *)data + done, size - done, offset + done);
		if (written > 0)
			done += written;
		else if (errno != EINTR)
			store->failure = errno;
	}
}

static gboolean check_writes(const struct index_store *store, GError **error)
{
	errno = store->failure;
	return !errno || fail_errno(error, "cannot write %s", store->path);
}

static uint64_t reserve(struct index_store *store, uint64_t size)
{
	return atomic_fetch_add(&store->size, ALIGNED(size));
}

static uint64_t append(struct index_store *store, const void *data, size_t size)
{
	uint64_t offset = reserve(store, size);
	write_at(store, data, size, offset);
	return offset;
}

/*
 * Extents grow with the lane, so that the unused end of the last one is a small share. If nothing was reserved after an
 * extent, the next begins with its unused end.
 */
static void next_extent(struct index_store *store, struct lane *lane, size_t needed)
{
	write_at(store, lane->buffer, lane->used, lane->offset);
	lane->total += lane->used;
	uint64_t unused = lane->size - lane->used, end = lane->offset + lane->size;
	lane->used = 0;
	lane->size = ALIGNED(MAX(needed, CLAMP((lane->total + lane->shared) / 32, SMALLEST_EXTENT, LARGEST_EXTENT)));
	lane->offset = reserve(store, lane->size);
	if (lane->offset == end) {
		lane->offset -= unused;
		lane->size += unused;
	}
	lane->buffer = g_realloc(lane->buffer, lane->size);
}

uint64_t store_put(struct store_worker *worker, unsigned lane_index, const void *data, size_t size)
{
	struct lane *lane = &worker->lanes[lane_index];
	if (lane_index != LANE_TABLES && lane->shared < MOST_SHARED_BYTES) {
		lane->shared += size;
		lane = &worker->lanes[LANE_SHARED];
	}
	size_t taken = lane_index == LANE_TABLES ? ALIGNED(size) : size;
	if (!size)
		return 0;
	if (lane->used + taken > lane->size) {
		if (taken * 8 > MAX(lane->size, SMALLEST_EXTENT) && lane_index == LANE_TABLES)
			return append(worker->store, data, size);
		next_extent(worker->store, lane, taken);
	}
	memcpy(lane->buffer + lane->used, data, size);
	memset(lane->buffer + lane->used + size, 0, taken - size);
	lane->used += taken;
	return lane->offset + lane->used - taken;
}

void store_add_series(struct store_worker *worker, const struct stored_series *series)
{
	series_pack(worker->series, series);
	worker->series_count++;
	worker->end_ns = MAX(worker->end_ns, series->end);
}

gboolean store_end_location(struct store_worker *worker, uint32_t location, uint64_t events, GError **error)
{
	worker->store->locations[location] = (struct stored_location){
	        .series = store_put(worker, LANE_TABLES, worker->series->data, worker->series->len),
	        .series_count = worker->series_count,
	};
	g_byte_array_set_size(worker->series, 0);
	worker->series_count = 0;
	g_array_append_val(worker->locations, location);
	worker->events += events;
	return check_writes(worker->store, error);
}

void store_set_paths(struct store_worker *worker, const struct stored_path *paths, uint32_t count)
{
	uint64_t offset = store_put(worker, LANE_TABLES, paths, count * sizeof(*paths));
	for (guint i = 0; i < worker->locations->len; i++) {
		struct stored_location *location =
		        &worker->store->locations[g_array_index(worker->locations, uint32_t, i)];
		location->paths = offset;
		location->path_count = count;
	}
}

struct part {
	uint64_t size, events, end_ns;
};

static struct part finish_part(struct index_store *store)
{
	struct part part = {.size = store->size};
	for (unsigned i = 0; i < store->crew->threads; i++) {
		const struct store_worker *worker = store->workers[i];
		for (const struct lane *lane = worker->lanes; lane < worker->lanes + LANE_COUNT; lane++)
			write_at(store, lane->buffer, lane->used, lane->offset);
		part.events += worker->events;
		part.end_ns = MAX(part.end_ns, (uint64_t)worker->end_ns);
	}
	if (store->crew->task && store->crew->spans_nodes && fsync(store->fd))
		store->failure = errno;
	return part;
}

static void share_locations(struct index_store *store, const struct part *parts)
{
	uint64_t base = 0;
	for (unsigned task = 0; task < store->crew->task; task++)
		base += parts[task].size;
	for (uint32_t i = 0; i < store->location_count; i++)
		store->locations[i].base = store->locations[i].series_count ? base : 0;
	crew_sum(store->crew, (uint64_t *)store->locations,
	         store->location_count * (sizeof(struct stored_location) / sizeof(uint64_t)));
}

static gboolean copy_part(struct index_store *store, unsigned task, uint64_t size, GError **error)
{
	g_autofree char *path = part_path(store, task), *buffer = g_malloc(LARGEST_EXTENT);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno(error, "the tasks must share a file system, but the first cannot open %s", path);
	uint64_t offset = reserve(store, size);
	ssize_t got;
	for (; (got = read(fd, buffer, LARGEST_EXTENT)) > 0; offset += got)
		write_at(store, buffer, got, offset);
	gboolean ok = !got || fail_errno(error, "cannot read %s", path);
	close(fd);
	return ok;
}

/* They end the file, and complete its header. */
static void append_locations(struct index_store *store, struct stored_header *header)
{
	static const uint8_t padding[INDEX_PADDING];
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	for (uint32_t i = 0; i < store->location_count; i++)
		location_pack(bytes, &store->locations[i]);
	size_t size = bytes->len;
	g_byte_array_append(bytes, padding, sizeof(padding));
	header->locations = append(store, bytes->data, bytes->len);
	header->size = header->locations + bytes->len;
	header->checksum = index_file_checksum(header, bytes->data, size);
}

static gboolean join_parts(struct index_store *store, const struct part *parts, const char *fingerprint,
                           bool is_repaired, GError **error)
{
	struct stored_header header = {
	        .magic = INDEX_MAGIC,
	        .is_repaired = is_repaired,
	        .location_count = store->location_count,
	};
	for (unsigned task = 0; task < store->crew->tasks; task++) {
		if (task && !copy_part(store, task, parts[task].size, error))
			return FALSE;
		header.events += parts[task].events;
		header.length_ns = MAX(header.length_ns, parts[task].end_ns + 1);
	}
	index_file_identify(fingerprint, header.archive);
	append_locations(store, &header);
	write_at(store, &header, sizeof(header), 0);
	return check_writes(store, error) && files_publish(store->part, store->path, error);
}

gboolean index_store_publish(struct index_store *store, const char *fingerprint, bool is_repaired, GError **error)
{
	const struct crew *crew = store->crew;
	g_autofree struct part *parts = g_new0(struct part, crew->tasks);
	parts[crew->task] = finish_part(store);
	if (!crew_agree(crew, check_writes(store, error), error))
		return FALSE;
	crew_sum(crew, (uint64_t *)parts, crew->tasks * (sizeof(*parts) / sizeof(uint64_t)));
	share_locations(store, parts);
	return crew_agree(crew, crew->task || join_parts(store, parts, fingerprint, is_repaired, error), error);
}

void index_store_free(struct index_store *store)
{
	if (store->fd >= 0) {
		close(store->fd);
		unlink(store->part);
	}
	for (unsigned i = 0; i < store->crew->threads; i++) {
		for (int lane = 0; lane < LANE_COUNT; lane++)
			g_free(store->workers[i]->lanes[lane].buffer);
		g_byte_array_unref(store->workers[i]->series);
		g_array_unref(store->workers[i]->locations);
		g_free(store->workers[i]);
	}
	g_free(store->locations);
	g_free(store->part);
	g_free(store->stem);
	g_free(store->path);
	g_free(store);
}
