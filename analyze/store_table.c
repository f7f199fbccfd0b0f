/*
 * Publishes tables. On one node a task maps the others' columns. Across nodes all write theirs into one file for the
 * table, so that the file server's work grows with the tasks and not with their square.
 */
#include "analyze/store_parts.h"
#include "common/error.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Nodes must not write to the same page of a file, whatever their pages' size. */
#define PIECE_ALIGNMENT (64UL << 10)

/* What the tasks tell one another of a column. */
struct piece {
	uint64_t bytes;
	uint32_t pid, fd;
};

struct table *table_new(struct store *store, uint32_t items, struct table_kind kind)
{
	struct table *table = g_new(struct table, 1);
	*table = (struct table){
	        .store = store,
	        .kind = kind,
	        .items = items,
	        .extents = g_new0(struct extent, items + 1),
	        .columns = g_aligned_alloc(store->crew->threads, sizeof(struct column), _Alignof(struct column)),
	        .views = g_array_new(FALSE, FALSE, sizeof(struct view))};
	for (unsigned worker = 0; worker < store->crew->threads; worker++)
		table->columns[worker] = (struct column){.fd = -1, .table = table};
	g_mutex_lock(&store->lock);
	table->serial = store->table_serial++;
	g_ptr_array_add(store->tables, table);
	g_mutex_unlock(&store->lock);
	return table;
}

static size_t first_own_piece(const struct store *store)
{
	return (size_t)store->crew->task * store->most_threads;
}

static size_t piece_count(const struct store *store)
{
	return (size_t)store->crew->tasks * store->most_threads;
}

void table_end(struct column *column, uint32_t item)
{
	struct table *table = column->table;
	table->extents[item] = (struct extent){.piece = first_own_piece(table->store) + (column - table->columns),
	                                       .offset = column->written + column->item_start,
	                                       .bytes = column->used - column->item_start};
}

static const char *add_view(struct table *table, const char *path, size_t bytes, GError **error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		fail_errno(error, "cannot read another task's table %s", path);
		return NULL;
	}
	struct view view = {store_map(NULL, bytes, PROT_READ, fd), bytes};
	close(fd);
	g_mutex_lock(&table->store->lock);
	g_array_append_val(table->views, view);
	store_start_trimming(table->store);
	g_mutex_unlock(&table->store->lock);
	return view.base;
}

static gboolean map_neighbours(struct table *table, const struct piece *pieces, GError **error)
{
	for (size_t i = 0; i < piece_count(table->store); i++) {
		if (!pieces[i].bytes || table->pieces[i])
			continue;
		g_autofree char *path = g_strdup_printf("/proc/%u/fd/%u", pieces[i].pid, pieces[i].fd);
		if (!(table->pieces[i] = add_view(table, path, pieces[i].bytes, error)))
			return FALSE;
	}
	return TRUE;
}

static gboolean agree_on_files(struct store *store, GError **error)
{
	return crew_agree(store->crew, !store->error || fail(error, "%s", store->error->message), error);
}

static char *shared_path(const struct table *table)
{
	return g_strdup_printf("%s/%u", table->store->directory, table->serial);
}

/* Other nodes see the rows if they open the file after it is closed here. */
static void move_to_shared_file(struct table *table, const char *path, const uint64_t *own_offsets)
{
	struct store *store = table->store;
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	gboolean ok = fd >= 0;
	for (unsigned worker = 0; ok && worker < store->crew->threads; worker++)
		ok = store_write(fd, table->columns[worker].base, table->columns[worker].used, own_offsets[worker]);
	ok = ok && !fsync(fd);
	g_mutex_lock(&store->lock);
	if (!ok)
		store_fail(store);
	for (unsigned worker = 0; worker < store->crew->threads; worker++)
		column_release(&table->columns[worker]);
	g_mutex_unlock(&store->lock);
	if (fd >= 0)
		close(fd);
}

static gboolean share_across_nodes(struct table *table, const struct piece *pieces, GError **error)
{
	struct store *store = table->store;
	size_t count = piece_count(store);
	g_autofree uint64_t *offsets = g_new0(uint64_t, count + 1);
	for (size_t i = 0; i < count; i++)
		offsets[i + 1] = offsets[i] + pieces[i].bytes + -pieces[i].bytes % PIECE_ALIGNMENT;
	if (!offsets[count])
		return TRUE;
	g_autofree char *path = shared_path(table);
	const uint64_t *own_offsets = offsets + first_own_piece(store);
	if (own_offsets[store->most_threads] > own_offsets[0])
		move_to_shared_file(table, path, own_offsets);
	const char *base = agree_on_files(store, error) ? add_view(table, path, offsets[count], error) : NULL;
	for (size_t i = 0; base && i < count; i++)
		table->pieces[i] = base + offsets[i];
	return base != NULL;
}

static gboolean share(struct table *table, GError **error)
{
	const struct store *store = table->store;
	const struct crew *crew = store->crew;
	g_autofree struct piece *pieces = g_new0(struct piece, piece_count(store));
	for (unsigned worker = 0; worker < crew->threads; worker++)
		pieces[first_own_piece(store) + worker] =
		        (struct piece){table->columns[worker].used, getpid(), table->columns[worker].fd};
	crew_sum(crew, &pieces->bytes, piece_count(store) * (sizeof(struct piece) / sizeof(uint64_t)));
	crew_sum(crew, &table->extents->piece, (size_t)table->items * (sizeof(struct extent) / sizeof(uint64_t)));
	return crew_agree(crew,
	                  crew->spans_nodes ? share_across_nodes(table, pieces, error)
	                                    : map_neighbours(table, pieces, error),
	                  error);
}

gboolean table_publish(struct table *table, GError **error)
{
	struct store *store = table->store;
	const struct crew *crew = store->crew;
	table->pieces = g_new0(const char *, piece_count(store));
	for (unsigned worker = 0; worker < crew->threads; worker++) {
		column_finish(&table->columns[worker], crew->tasks > 1 && !crew->spans_nodes);
		table->pieces[first_own_piece(store) + worker] = table->columns[worker].base;
	}
	gboolean ok = agree_on_files(store, error) && (crew->tasks == 1 || share(table, error));
	for (unsigned worker = 0; worker < crew->threads; worker++)
		column_close(&table->columns[worker]);
	return ok;
}

uint32_t table_items(const struct table *table)
{
	return table->items;
}

const void *table_rows(const struct table *table, uint32_t item, uint32_t *count)
{
	const struct extent *extent = &table->extents[item];
	if (count)
		*count = extent->bytes / table->kind.row_bytes;
	return extent->bytes ? table->pieces[extent->piece] + extent->offset : NULL;
}

void table_free(struct table *table)
{
	struct store *store = table->store;
	g_mutex_lock(&store->lock);
	g_ptr_array_remove(store->tables, table);
	for (unsigned worker = 0; worker < store->crew->threads; worker++)
		column_release(&table->columns[worker]);
	g_mutex_unlock(&store->lock);
	for (guint i = 0; i < table->views->len; i++)
		munmap(g_array_index(table->views, struct view, i).base,
		       g_array_index(table->views, struct view, i).bytes);
	/* A file server forgets a removed file even if other nodes still read it. */
	if (store->crew->spans_nodes && crew_agree(store->crew, TRUE, NULL) && !store->crew->task) {
		g_autofree char *path = shared_path(table);
		unlink(path);
	}
	g_array_unref(table->views);
	g_aligned_free(table->columns);
	g_free(table->pieces);
	g_free(table->extents);
	g_free(table);
}
