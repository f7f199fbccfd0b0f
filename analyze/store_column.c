/*
 * A column grows in memory. If it is to go to a file, that memory is a buffer from which whole items are written; only
 * one that has an item too large for a buffer grows in the mapped file, which costs several times as much.
 */
#include "analyze/store_parts.h"
#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define SMALLEST_GRANT_BYTES (64UL << 10)
#define LARGEST_GRANT_BYTES (1UL << 20)
/* The kernel keeps what one write brings in one piece, and maps all of that when a byte of it is read. */
#define WRITE_BYTES (256UL << 10)
/* Under a limit that is small, or small for so many threads, a pass must not get other threads' rows with its own. */
#define TIGHT_LIMIT_BYTES (256UL << 20)
#define TIGHT_ITEM_BYTES (4 * WRITE_BYTES)
#define TIGHT_WRITE_BYTES (64UL << 10)
/* The parts of the limit that a cold table, and all buffers together, may take. */
#define COLD_PART 256
#define BUFFERS_PART 3

static size_t round_up(size_t bytes, size_t unit)
{
	return (bytes + unit - 1) / unit * unit;
}

static char *checked(void *mapping, size_t bytes)
{
	if (mapping == MAP_FAILED)
		g_error("cannot map %zu bytes: %s", bytes, g_strerror(errno));
	return mapping;
}

char *store_map(char *at, size_t bytes, int protection, int fd)
{
	int flags = (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED) | (at ? MAP_FIXED : 0);
	return checked(mmap(at, bytes, protection, flags, fd, 0), bytes);
}

static gboolean write_pieces(int fd, const char *bytes, size_t count, uint64_t offset, size_t piece_bytes)
{
	for (ssize_t done = 0, written; (size_t)done < count; done += written) {
		size_t piece = MIN(count - done, piece_bytes - (offset + done) % piece_bytes);
		if ((written = pwrite(fd, bytes + done, piece, (off_t)(offset + done))) < 0)
			return FALSE;
	}
	return TRUE;
}

gboolean store_write(int fd, const char *bytes, size_t count, uint64_t offset)
{
	return write_pieces(fd, bytes, count, offset, WRITE_BYTES);
}

/* The file has no name, so that a kill leaves nothing behind. */
static gboolean write_out(struct column *column, size_t bytes)
{
	if (column->fd < 0) {
		g_autofree char *path = files_temporary(column->table->store->directory);
		if ((column->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0)
			return FALSE;
		unlink(path);
	}
	const struct table *table = column->table;
	bool is_tight = !table->kind.is_cold &&
	                table->store->limit_bytes < MAX(TIGHT_LIMIT_BYTES, table->items * TIGHT_ITEM_BYTES);
	return write_pieces(column->fd, column->base, bytes, column->written,
	                    is_tight ? TIGHT_WRITE_BYTES : WRITE_BYTES);
}

static void unmap(struct column *column)
{
	if (column->base)
		munmap(column->base, column->mapped);
	if (!column->is_in_file)
		column->table->store->memory_bytes -= column->granted;
}

static void count_from_start(struct column *column)
{
	column->used += column->written;
	column->item_start += column->written;
	column->written = 0;
}

/* Once all rows are in the file. */
static void map_file(struct column *column, size_t bytes, int protection)
{
	unmap(column);
	count_from_start(column);
	column->base = store_map(NULL, bytes, protection, column->fd);
	column->granted = column->used;
	column->mapped = bytes;
	column->is_in_file = true;
	store_start_trimming(column->table->store);
}

static size_t buffer_bytes(const struct store *store)
{
	return CLAMP(store->limit_bytes / 16, SMALLEST_GRANT_BYTES, WRITE_BYTES);
}

static bool goes_to_file(const struct column *column)
{
	struct store *store = column->table->store;
	if (column->written || g_atomic_int_get(&store->is_full))
		return column->written + column->used >= buffer_bytes(store);
	return column->table->kind.is_cold && !g_atomic_int_get(&store->lacks_disk) &&
	       column->used >= MAX(store->limit_bytes / COLD_PART / store->crew->threads, buffer_bytes(store));
}

static size_t grant_for(size_t bytes)
{
	return round_up(bytes + CLAMP(bytes / 8, SMALLEST_GRANT_BYTES, LARGEST_GRANT_BYTES), getpagesize());
}

static void extend_mapping(struct column *column, size_t granted)
{
	if (granted <= column->mapped)
		return;
	size_t bytes = 2 * granted;
	column->base = column->base ? checked(mremap(column->base, column->mapped, bytes, MREMAP_MAYMOVE), bytes)
	                            : store_map(NULL, bytes, PROT_READ | PROT_WRITE, -1);
	column->mapped = bytes;
}

static void grant_memory(struct column *column, size_t bytes)
{
	struct store *store = column->table->store;
	size_t granted = grant_for(column->used + bytes);
	extend_mapping(column, granted);
	store->memory_bytes += granted - column->granted;
	column->granted = granted;
}

/* Returns whether the column is whole in memory again: one that was only written for being cold needs no file. */
static bool survives_failed_write(struct column *column)
{
	struct store *store = column->table->store;
	if (store->is_full)
		return store_fail(store);
	g_atomic_int_set(&store->lacks_disk, TRUE);
	size_t written = column->written;
	if (written) {
		grant_memory(column, written);
		memmove(column->base + written, column->base, column->used);
		char *earlier = store_map(NULL, written, PROT_READ, column->fd);
		memcpy(column->base, earlier, written);
		munmap(earlier, written);
		count_from_start(column);
	}
	column_close(column);
	return true;
}

static void write_whole_items(struct column *column)
{
	struct store *store = column->table->store;
	size_t bytes = column->item_start, rest = column->used - bytes;
	if (!column->base || column->is_in_file || bytes < buffer_bytes(store) || !goes_to_file(column) ||
	    g_atomic_pointer_get(&store->error))
		return;
	if (!write_out(column, bytes)) {
		g_mutex_lock(&store->lock);
		survives_failed_write(column);
		g_mutex_unlock(&store->lock);
		return;
	}
	memmove(column->base, column->base + bytes, rest);
	column->written += bytes;
	column->item_start = 0;
	/* A buffer that had grown with the whole column gives back what an item will hardly need. */
	size_t kept = round_up(rest + store->limit_bytes / BUFFERS_PART / 4 / store->crew->threads, getpagesize());
	if (kept < column->granted) {
		madvise(column->base + kept, column->granted - kept, MADV_DONTNEED);
		g_mutex_lock(&store->lock);
		store->memory_bytes -= column->granted - kept;
		g_mutex_unlock(&store->lock);
		column->granted = kept;
		column->used = MIN(column->used, kept);
	}
	column_cut(column, rest);
}

void column_cut(struct column *column, size_t bytes)
{
	size_t end = column->item_start + bytes;
	memset(column->base + end, 0, column->used - end);
	column->used = end;
}

static gboolean grant_file(struct column *column, size_t bytes)
{
	size_t end = column->written + column->used, granted = grant_for(end + bytes);
	if ((!column->is_in_file && !write_out(column, column->used)) ||
	    (errno = posix_fallocate(column->fd, (off_t)end, (off_t)(granted - end))))
		return store_fail(column->table->store);
	if (!column->is_in_file)
		map_file(column, granted, PROT_READ | PROT_WRITE);
	extend_mapping(column, granted);
	column->granted = granted;
	return TRUE;
}

/* For a file that cannot grow: the stage has to end before its failure is reported. */
static void return_to_memory(struct column *column)
{
	char *base = memcpy(store_map(NULL, column->mapped, PROT_READ | PROT_WRITE, -1), column->base, column->used);
	unmap(column);
	column->base = base;
	column->is_in_file = false;
	column->table->store->memory_bytes += column->granted;
}

void column_grant(struct column *column, size_t bytes)
{
	struct store *store = column->table->store;
	write_whole_items(column);
	if (column->used + bytes <= column->granted)
		return;
	g_mutex_lock(&store->lock);
	size_t more = grant_for(column->used + bytes) - column->granted;
	store_make_room(store, more);
	bool is_too_large = store->is_full && column->used - column->item_start + bytes > buffer_bytes(store) &&
	                    store->memory_bytes + more > store->limit_bytes / BUFFERS_PART &&
	                    column->item_start < buffer_bytes(store);
	if (store->error || !(column->is_in_file || is_too_large) || !grant_file(column, bytes)) {
		if (column->base && column->is_in_file)
			return_to_memory(column);
		grant_memory(column, bytes);
	}
	g_mutex_unlock(&store->lock);
}

struct column *table_begin(struct table *table, unsigned worker)
{
	struct column *column = &table->columns[worker];
	/* The rows of an item that has none still need an address. */
	column_add(column, column->base ? -column->used % sizeof(uint64_t) : sizeof(uint64_t));
	column->item_start = column->used;
	write_whole_items(column);
	return column;
}

void column_finish(struct column *column, bool needs_file)
{
	struct store *store = column->table->store;
	if (!column->base || column->is_in_file)
		return;
	bool to_file = needs_file || goes_to_file(column), is_written = to_file && write_out(column, column->used);
	g_mutex_lock(&store->lock);
	if (is_written) {
		map_file(column, column->written + column->used, PROT_READ);
	} else if (!to_file || survives_failed_write(column)) {
		size_t kept = round_up(column->used, getpagesize());
		madvise(column->base + kept, column->mapped - kept, MADV_DONTNEED);
		store->memory_bytes -= column->granted - kept;
		column->granted = kept;
	}
	g_mutex_unlock(&store->lock);
}

/* Workers may be reading it, so the file takes the place of the memory. */
void column_evict(struct column *column)
{
	struct store *store = column->table->store;
	if (column->is_in_file || column->used < buffer_bytes(store) || store->error)
		return;
	if (write_out(column, column->used) || store_fail(store)) {
		store_map(column->base, column->mapped, PROT_READ, column->fd);
		column->is_in_file = true;
		store->memory_bytes -= column->granted;
		store_start_trimming(store);
	}
	column_close(column);
}

void column_close(struct column *column)
{
	if (column->fd >= 0)
		close(column->fd);
	column->fd = -1;
}

void column_release(struct column *column)
{
	unmap(column);
	column_close(column);
	*column = (struct column){.fd = -1, .table = column->table};
}
