/* A tree grows from left to right, with one open page on each level. Full pages go to the end of the file. */
#include "analyze/bulk_load.h"

#include "analyze/store_parts.h"
#include "common/database.h"
#include "common/error.h"

#include <fcntl.h>
#include <unistd.h>

#define PAGE_BYTES 16384
#define PAGE_COUNT_OFFSET 28
/* It holds SQLite's locks, and no data. */
#define LOCK_PAGE ((1U << 30) / PAGE_BYTES + 1)
#define BUFFERED_PAGES 16
#define PAGES_A_SYNC 256
/* With a child's page and a row id. */
#define MOST_CELL_BYTES (4 + 9 + BULK_MOST_ROW_BYTES)
/* Enough for more pages than a file may have. */
#define LEVELS 6

enum page_flag {
	PAGE_HAS_ROWID = 0x05,
	PAGE_WITHOUT_ROWID = 0x02,
	PAGE_IS_LEAF = 0x08,
};

struct open_page {
	unsigned count, used;
	uint16_t starts[PAGE_BYTES / 4];
	uint8_t cells[PAGE_BYTES];
};

struct bulk_table {
	struct bulk_file *file;
	uint32_t root;
	bool has_rowid;
	uint64_t rows;
	struct open_page levels[LEVELS]; /* from the leaves up */
};

struct bulk_file {
	char *path;
	int fd;
	GError *error;
	GMutex lock;
	GPtrArray *tables;
	uint32_t written, buffered, synced; /* pages */
	uint8_t buffer[BUFFERED_PAGES][PAGE_BYTES];
};

/* For up to 56 bits. */
static uint8_t *put_varint(uint8_t *at, uint64_t value)
{
	for (unsigned shift = (g_bit_storage(value) - 1) / 7 * 7; shift; shift -= 7)
		*at++ = value >> shift | 0x80;
	*at++ = value & 0x7f;
	return at;
}

static void write_bytes(struct bulk_file *file, const void *bytes, size_t count, uint64_t offset)
{
	if (!file->error && !store_write(file->fd, bytes, count, offset))
		fail(&file->error, "%s", g_strerror(errno));
}

/* The disk works meanwhile, so that little is left for the sync at the end. */
static void flush(struct bulk_file *file)
{
	write_bytes(file, file->buffer, (size_t)file->buffered * PAGE_BYTES, (uint64_t)file->written * PAGE_BYTES);
	file->written += file->buffered;
	file->buffered = 0;
	if (file->written - file->synced < PAGES_A_SYNC)
		return;
	sync_file_range(file->fd, (off_t)file->synced * PAGE_BYTES, (off_t)(file->written - file->synced) * PAGE_BYTES,
	                SYNC_FILE_RANGE_WRITE);
	file->synced = file->written;
}

/* Its number is then the file's count of pages. */
static uint8_t *add_page(struct bulk_file *file)
{
	if ((file->written + file->buffered) % BUFFERED_PAGES == 0)
		flush(file);
	uint8_t *page = file->buffer[file->buffered++];
	if (file->written + file->buffered != LOCK_PAGE)
		return page;
	memset(page, 0, PAGE_BYTES);
	return add_page(file);
}

/* Empties the level's page into `bytes`. `last_child` is for one that is no leaf. */
static void lay_out(struct bulk_table *table, unsigned level, uint32_t last_child, uint8_t *bytes)
{
	struct open_page *page = &table->levels[level];
	unsigned content = PAGE_BYTES - page->used;
	uint8_t *at = bytes;
	*at++ = (table->has_rowid ? PAGE_HAS_ROWID : PAGE_WITHOUT_ROWID) | (level ? 0 : PAGE_IS_LEAF);
	at = bulk_put_integer(at, 0, 2); /* no free blocks */
	at = bulk_put_integer(at, page->count, 2);
	at = bulk_put_integer(at, content, 2);
	*at++ = 0; /* nor fragments */
	if (level)
		at = bulk_put_integer(at, last_child, 4);
	for (unsigned i = 0; i < page->count; i++)
		at = bulk_put_integer(at, content + page->starts[i], 2);
	memset(at, 0, bytes + content - at);
	memcpy(bytes + content, page->cells, page->used);
	page->count = page->used = 0;
}

static uint32_t close_page(struct bulk_table *table, unsigned level, uint32_t last_child)
{
	lay_out(table, level, last_child, add_page(table->file));
	return table->file->written + table->file->buffered;
}

static inline bool is_full(const struct open_page *page)
{
	const unsigned header_bytes = 12;
	return header_bytes + 2 * (page->count + 1) + page->used + MOST_CELL_BYTES > PAGE_BYTES;
}

static inline uint8_t *begin_cell(struct open_page *page)
{
	page->starts[page->count++] = page->used;
	return page->cells + page->used;
}

/*
 * A page's last cell moves up to divide it from the next; only a leaf with row ids keeps it. This waits until there is
 * a cell for that next page, as none may be empty.
 */
static void start_next_page(struct bulk_table *table, unsigned level)
{
	struct open_page *page = &table->levels[level], *parent = page + 1;
	if (is_full(parent))
		start_next_page(table, level + 1);
	uint8_t *cell = begin_cell(parent), *end = cell + sizeof(uint32_t);
	uint32_t last_child = 0;
	if (!level && table->has_rowid) {
		end = put_varint(end, table->rows);
	} else {
		unsigned start = page->starts[--page->count], child_bytes = level ? sizeof(last_child) : 0;
		memcpy(&last_child, page->cells + start, child_bytes);
		end = mempcpy(end, page->cells + start + child_bytes, page->used - start - child_bytes);
		page->used = start;
	}
	uint32_t child = GUINT32_TO_BE(close_page(table, level, GUINT32_FROM_BE(last_child)));
	memcpy(cell, &child, sizeof(child));
	parent->used = end - parent->cells;
}

/* These take rows for a leaf that is not full, and return the first that is left. */
static const uint8_t *take_numbered_row(struct bulk_table *table, const uint8_t *row)
{
	struct open_page *leaf = table->levels;
	uint8_t *cell = begin_cell(leaf);
	*cell = *row;
	leaf->used = (uint8_t *)mempcpy(put_varint(cell + 1, ++table->rows), row + 1, *row) - leaf->cells;
	return row + 1 + *row;
}

static const uint8_t *take_rows(struct open_page *leaf, const uint8_t *first, const uint8_t *end)
{
	uint8_t *cells = leaf->cells + leaf->used;
	const uint8_t *row = first;
	for (; row < end && !is_full(leaf); row += 1 + *row) {
		begin_cell(leaf);
		leaf->used += 1 + *row;
	}
	memcpy(cells, first, row - first);
	return row;
}

void bulk_append(struct bulk_table *table, struct bulk_rows *rows)
{
	if (!rows->used)
		return;
	g_mutex_lock(&table->file->lock);
	for (const uint8_t *row = rows->bytes, *end = row + rows->used; row < end;) {
		if (is_full(table->levels))
			start_next_page(table, 0);
		row = table->has_rowid ? take_numbered_row(table, row) : take_rows(table->levels, row, end);
	}
	g_mutex_unlock(&table->file->lock);
	rows->used = 0;
}

struct bulk_file *bulk_open(const char *path)
{
	struct bulk_file *file = g_new0(struct bulk_file, 1);
	file->path = g_strdup(path);
	file->tables = g_ptr_array_new_with_free_func(g_free);
	if ((file->fd = open(path, O_WRONLY | O_CLOEXEC)) < 0)
		fail(&file->error, "%s", g_strerror(errno));
	else
		file->written = lseek(file->fd, 0, SEEK_END) / PAGE_BYTES;
	return file;
}

static gboolean read_root(void *context, sqlite3_stmt *row)
{
	struct bulk_table *table = context;
	table->root = sqlite3_column_int(row, 0);
	table->has_rowid = sqlite3_column_int(row, 1);
	return TRUE;
}

struct bulk_table *bulk_table(struct bulk_file *file, const char *name)
{
	struct bulk_table *table = g_new0(struct bulk_table, 1);
	table->file = file;
	g_ptr_array_add(file->tables, table);
	g_autofree char *sql = g_strdup_printf(
	        "SELECT rootpage, sql NOT LIKE '%%WITHOUT ROWID' FROM sqlite_master WHERE name = '%s'", name);
	g_autoptr(sqlite3) database = file->error ? NULL : database_open(file->path, NULL, &file->error);
	if (database)
		database_read(database, &(struct database_query){name, sql, read_root}, 1, 0, table, &file->error);
	return table;
}

/* The top page takes the place of the empty root that SQLite made. */
static void close_table(struct bulk_table *table)
{
	unsigned level = 0;
	uint32_t last_child = 0;
	for (; table->levels[level + 1].count; level++)
		last_child = close_page(table, level, last_child);
	uint8_t root[PAGE_BYTES];
	lay_out(table, level, last_child, root);
	write_bytes(table->file, root, sizeof(root), (uint64_t)(table->root - 1) * PAGE_BYTES);
}

gboolean bulk_close(struct bulk_file *file, GError **error)
{
	for (guint i = 0; i < file->tables->len; i++)
		close_table(file->tables->pdata[i]);
	flush(file);
	uint32_t count = GUINT32_TO_BE(file->written);
	write_bytes(file, &count, sizeof(count), PAGE_COUNT_OFFSET);
	if (file->fd >= 0 && close(file->fd) && !file->error)
		fail(&file->error, "%s", g_strerror(errno));
	gboolean ok = !file->error || fail(error, "cannot write %s: %s", file->path, file->error->message);
	g_clear_error(&file->error);
	g_ptr_array_unref(file->tables);
	g_free(file->path);
	g_free(file);
	return ok;
}
