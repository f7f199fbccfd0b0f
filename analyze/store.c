/* Keeps the process within its limit of memory. */
#include "analyze/shared_directory.h"
#include "analyze/store_parts.h"
#include "common/error.h"
#include "common/headroom.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#define TRIMS_A_TOUCH 8192
#define TRIM_PERIOD_US 1000
/* Once a task has mapped its share of all files this often in a stage, trims pause for so many times their length. */
#define MOST_MAPPINGS 32
#define PAUSE_RATIO 50
#define PASSED_BYTES (2UL << 20)
/* Its code counts as pages of files. */
#define PROGRAM_BYTES (16UL << 20)
/* Room for the pages of files that come in between two trims, unless the limit is far smaller or larger. */
#define USUAL_HEADROOM_BYTES (64UL << 20)
/* About what the kernel reads ahead in the tables of one location. */
#define STREAM_BYTES (1UL << 20)

struct resident {
	uint64_t bytes, file_bytes;
};

static struct resident measure_resident(const struct store *store)
{
	char text[128] = "";
	char *field = pread(store->statm, text, sizeof(text) - 1, 0) > 0 ? strchr(text, ' ') : NULL;
	if (!field)
		return (struct resident){store->memory_bytes, 0};
	uint64_t pages = g_ascii_strtoull(field, &field, 10);
	return (struct resident){pages * getpagesize(), g_ascii_strtoull(field, NULL, 10) * getpagesize()};
}

static void advise_table(const struct table *table, int advice)
{
	for (unsigned worker = 0; worker < table->store->crew->threads; worker++)
		if (table->columns[worker].is_in_file)
			madvise(table->columns[worker].base, table->columns[worker].mapped, advice);
	for (guint i = 0; i < table->views->len; i++) {
		const struct view *view = &g_array_index(table->views, struct view, i);
		madvise(view->base, view->bytes, advice);
	}
}

/* Pages of files count as the process's own for as long as they are mapped. Those dropped here come back when used. */
static void trim_table(const struct table *table)
{
	advise_table(table, MADV_DONTNEED);
}

static void trim(const struct store *store, bool only_cold)
{
	for (guint i = 0; i < store->tables->len; i++) {
		const struct table *table = store->tables->pdata[i];
		if (table->kind.is_cold || !only_cold)
			trim_table(table);
	}
}

static uint64_t published_bytes(const struct store *store)
{
	uint64_t bytes = 0;
	for (guint i = 0; i < store->tables->len; i++) {
		const struct table *table = store->tables->pdata[i];
		for (uint32_t item = 0; item < table->items; item++)
			bytes += table->extents[item].bytes;
	}
	return bytes;
}

/* What is read ahead, but evicted before its turn, is read again and again: 30 times the tables with 4,096 streams. */
void store_expect_streams(struct store *store, uint32_t streams)
{
	uint64_t room_bytes = headroom_now_bytes();
	g_mutex_lock(&store->lock);
	int advice = room_bytes < MIN(streams * STREAM_BYTES, published_bytes(store)) ? MADV_RANDOM : MADV_NORMAL;
	for (guint i = 0; i < store->tables->len; i++)
		advise_table(store->tables->pdata[i], advice);
	g_mutex_unlock(&store->lock);
}

void table_pass(struct table *table, size_t rows)
{
	if ((table->passed_bytes += rows * table->kind.row_bytes) < PASSED_BYTES)
		return;
	table->passed_bytes = 0;
	g_mutex_lock(&table->store->lock);
	trim_table(table);
	g_mutex_unlock(&table->store->lock);
}

struct trims {
	unsigned table_serial; /* each stage begins with a new table */
	uint64_t dropped_bytes;
	gint64 next_us;
};

static uint64_t file_bytes(const struct store *store)
{
	uint64_t bytes = 0;
	for (guint i = 0; i < store->tables->len; i++) {
		const struct table *table = store->tables->pdata[i];
		for (unsigned worker = 0; worker < store->crew->threads; worker++)
			bytes += table->columns[worker].is_in_file ? table->columns[worker].mapped : 0;
		for (guint view = 0; view < table->views->len; view++)
			bytes += g_array_index(table->views, struct view, view).bytes;
	}
	return bytes;
}

/*
 * A pass that takes thousands of locations in turn needs a piece of each one's tables at all times. If those do not
 * fit, they come back as fast as they are dropped: that saves no memory, and takes many times as long as the pass.
 */
static void trim_unless_futile(const struct store *store, bool only_cold, struct trims *trims)
{
	if (trims->table_serial != store->table_serial)
		*trims = (struct trims){.table_serial = store->table_serial};
	gint64 begin_us = g_get_monotonic_time();
	if (begin_us < trims->next_us)
		return;
	uint64_t before = measure_resident(store).file_bytes;
	trim(store, only_cold);
	trims->dropped_bytes += before - MIN(before, measure_resident(store).file_bytes);
	gint64 end_us = g_get_monotonic_time();
	if (trims->dropped_bytes > MOST_MAPPINGS * file_bytes(store) / store->crew->tasks)
		trims->next_us = end_us + PAUSE_RATIO * (end_us - begin_us);
}

/* Files keep a quarter of the limit however much memory the rest takes, or their pages would go at once. */
static void *trim_until_the_end(void *shared)
{
	struct store *store = shared;
	struct trims trims = {0};
	uint64_t most_bytes =
	        store->limit_bytes - CLAMP(USUAL_HEADROOM_BYTES, store->limit_bytes / 8, store->limit_bytes / 3);
	for (uint64_t turn = 0; !g_atomic_int_get(&store->is_ending); g_usleep(TRIM_PERIOD_US)) {
		if (store->crew->spans_nodes && !store->crew->task && ++turn % TRIMS_A_TOUCH == 0)
			shared_directory_touch(store->directory);
		g_mutex_lock(&store->lock);
		struct resident resident = measure_resident(store);
		if (resident.bytes > most_bytes)
			trim_unless_futile(store, resident.file_bytes <= MAX(store->limit_bytes / 4, PROGRAM_BYTES),
			                   &trims);
		g_mutex_unlock(&store->lock);
	}
	return NULL;
}

void store_start_trimming(struct store *store)
{
	if (!store->trimmer)
		store->trimmer = g_thread_try_new("trim", trim_until_the_end, store, NULL);
}

static bool has_room(const struct store *store, size_t bytes)
{
	return measure_resident(store).bytes + bytes <= store->limit_bytes;
}

void store_make_room(struct store *store, size_t bytes)
{
	if (store->is_full || has_room(store, bytes))
		return;
	trim(store, true);
	malloc_trim(0);
	if (has_room(store, bytes))
		return;
	g_atomic_int_set(&store->is_full, TRUE);
	for (guint i = 0; i < store->tables->len; i++) {
		const struct table *table = store->tables->pdata[i];
		for (unsigned worker = 0; table->pieces && worker < store->crew->threads; worker++)
			column_evict(&table->columns[worker]);
	}
}

gboolean store_fail(struct store *store)
{
	if (!store->error)
		fail(&store->error,
		     "cannot keep the analysis's tables in %s: %s. Name a larger file system with 'strail analyze "
		     "--scratch', or allow more with --memory",
		     store->directory, g_strerror(errno));
	return FALSE;
}

static unsigned find_most_threads(const struct crew *crew)
{
	uint64_t tasks_with[CREW_MOST_THREADS + 1] = {0};
	tasks_with[crew->threads] = 1;
	crew_sum(crew, tasks_with, G_N_ELEMENTS(tasks_with));
	unsigned most = CREW_MOST_THREADS;
	while (!tasks_with[most])
		most--;
	return most;
}

struct store *store_new(const struct crew *crew, uint64_t memory_bytes, const char *directory, GError **error)
{
	char *own = crew->spans_nodes ? shared_directory_new(crew, directory, error) : g_strdup(directory);
	if (!own)
		return NULL;
	struct store *store = g_new(struct store, 1);
	*store = (struct store){.crew = crew,
	                        .most_threads = find_most_threads(crew),
	                        .directory = own,
	                        .limit_bytes = memory_bytes,
	                        .tables = g_ptr_array_new(),
	                        /* The tasks of one node read one another's very columns. */
	                        .is_full = crew->tasks > 1 && !crew->spans_nodes,
	                        .statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC)};
	g_mutex_init(&store->lock);
	if (crew->spans_nodes)
		store_start_trimming(store);
	return store;
}

void store_free(struct store *store)
{
	g_atomic_int_set(&store->is_ending, TRUE);
	if (store->trimmer)
		g_thread_join(store->trimmer);
	while (store->tables->len)
		table_free(store->tables->pdata[0]);
	if (store->crew->spans_nodes)
		shared_directory_remove(store->crew, store->directory);
	if (store->statm >= 0)
		close(store->statm);
	g_mutex_clear(&store->lock);
	g_ptr_array_unref(store->tables);
	g_clear_error(&store->error);
	g_free(store->directory);
	g_free(store);
}
