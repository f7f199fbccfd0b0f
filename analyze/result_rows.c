/*
 * The tables of values, delays and traffic, which have millions of rows with many ranks. A worker takes a batch of
 * locations all the way, so that their rows stay in its cache. For two of the steps the batches take turns.
 */
#include "analyze/result.h"
#include "analyze/result_values.h"

/* With smaller ones, two workers wake one another so often that they come to share a CPU. */
#define BATCH_NODES 16384
/* More would only wait for their turns. */
#define MOST_THREADS 4
#define TRAFFIC_BATCH_BYTES (64U << 10)

struct turns {
	GMutex lock;
	GCond has_passed;
	uint32_t batch;
};

struct row_worker {
	GArray *tallies;
	GArray *value_ends; /* for each location of the batch */
	struct keyed_list keys, values;
	struct bulk_rows value_rows, delay_rows;
} __attribute__((aligned(64)));

struct row_writer {
	struct result *result;
	struct bulk_table *values, *delays, *traffic;
	struct tally_index *tallies;
	struct valuation *valuation;
	GArray *batch_starts; /* locations, and then their count */
	struct turns valuing, appending;
	struct row_worker workers[MOST_THREADS];
};

static void await_turn(struct turns *turns, uint32_t batch)
{
	g_mutex_lock(&turns->lock);
	while (turns->batch != batch)
		g_cond_wait(&turns->has_passed, &turns->lock);
	g_mutex_unlock(&turns->lock);
}

static void pass_turn(struct turns *turns)
{
	g_mutex_lock(&turns->lock);
	turns->batch++;
	g_mutex_unlock(&turns->lock);
	g_cond_broadcast(&turns->has_passed);
}

static void add_traffic(void *whole, const struct keyed *row)
{
	struct traffic *sum = whole;
	const struct traffic *part = row->row;
	sum->sent += part->sent;
	sum->sent_bytes += part->sent_bytes;
	sum->received += part->received;
	sum->received_bytes += part->received_bytes;
}

/* Each side of a pair has counted, on each of its threads. */
static struct sorted sort_traffic(const struct analysis *analysis, struct column *scratch)
{
	for (uint32_t location = 0, count; location < analysis->trace->location_count; location++) {
		const struct traffic *traffic = table_rows(analysis->tables[TABLE_TRAFFIC], location, &count);
		for (uint32_t i = 0; i < count; i++)
			COLUMN_ADD(scratch, struct keyed, (uint64_t)traffic[i].sender << 32 | traffic[i].receiver,
			           .row = &traffic[i]);
	}
	size_t count = COLUMN_COUNT(scratch, struct keyed);
	struct keyed *spare = column_add(scratch, count * sizeof(struct keyed));
	return radix_sort(column_rows(scratch), spare, count);
}

static void write_traffic(const struct analysis *analysis, unsigned worker, struct bulk_table *table)
{
	struct bulk_rows rows = {0};
	for (struct sorted parts = sort_traffic(analysis, stage_column(analysis, TABLE_SCRATCH, worker));
	     parts.next < parts.end;) {
		struct traffic sum = {0};
		uint64_t pair = sorted_sum_next(&parts, &sum, add_traffic);
		const int64_t row[] = {I(pair >> 32),     (uint32_t)pair,  I(sum.sent),
		                       I(sum.sent_bytes), I(sum.received), I(sum.received_bytes)};
		bulk_add(&rows, row, G_N_ELEMENTS(row), NULL, 0);
		if (rows.used >= TRAFFIC_BATCH_BYTES || parts.next == parts.end)
			bulk_append(table, &rows);
	}
	g_free(rows.bytes);
}

static void value_batch(struct valuation *valuation, struct row_worker *worker, uint32_t first, uint32_t end)
{
	const struct tally *all_end = &g_array_index(worker->tallies, struct tally, worker->tallies->len);
	struct tallies own = {.end = (const void *)worker->tallies->data};
	for (uint32_t location = first; location < end; location++) {
		own.first = own.end;
		while (own.end < all_end && own.end->location == location)
			own.end++;
		valuation_add(valuation, location, own, &worker->values, &worker->delay_rows);
		g_array_append_val(worker->value_ends, worker->values.count);
	}
}

static void add_real(void *sum, const struct keyed *row)
{
	*(double *)sum += row->real;
}

static void make_value_rows(struct row_worker *worker, uint32_t first_location)
{
	for (size_t i = 0, first = 0; i < worker->value_ends->len; i++) {
		size_t end = g_array_index(worker->value_ends, size_t, i);
		for (struct sorted parts = keyed_list_sort(&worker->values, first, end); parts.next < parts.end;) {
			double sum = 0;
			uint64_t key = sorted_sum_next(&parts, &sum, add_real);
			const int64_t ids[] = {I(first_location + i), I(key >> METRIC_BITS),
			                       I(key % (1 << METRIC_BITS))};
			bulk_add(&worker->value_rows, ids, G_N_ELEMENTS(ids), &sum, 1);
		}
		first = end;
	}
	worker->values.count = 0;
	g_array_set_size(worker->value_ends, 0);
}

static void write_batch(struct row_writer *writer, struct row_worker *worker, uint32_t batch)
{
	const uint32_t *starts = &g_array_index(writer->batch_starts, uint32_t, batch);
	g_array_set_size(worker->tallies, 0);
	for (uint32_t location = starts[0]; location < starts[1]; location++)
		tally_index_gather(writer->tallies, location, &worker->keys, worker->tallies);
	await_turn(&writer->valuing, batch);
	value_batch(writer->valuation, worker, starts[0], starts[1]);
	pass_turn(&writer->valuing);
	make_value_rows(worker, starts[0]);
	await_turn(&writer->appending, batch);
	bulk_append(writer->values, &worker->value_rows);
	bulk_append(writer->delays, &worker->delay_rows);
	pass_turn(&writer->appending);
}

/* The traffic is the first item. */
static gboolean write_item(uint32_t item, unsigned worker, void *context, G_GNUC_UNUSED GError **error)
{
	struct row_writer *writer = context;
	if (item)
		write_batch(writer, &writer->workers[worker], item - 1);
	else
		write_traffic(writer->result->analysis, worker, writer->traffic);
	return TRUE;
}

static GArray *find_batch_starts(const struct analysis *analysis)
{
	GArray *starts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint64_t next_node = 0;
	for (uint32_t location = 0; location < analysis->trace->location_count; location++)
		if (analysis->timelines[location].first_node >= next_node) {
			g_array_append_val(starts, location);
			next_node = analysis->timelines[location].first_node + BATCH_NODES;
		}
	return g_array_append_val(starts, analysis->trace->location_count);
}

static void row_worker_clear(struct row_worker *worker)
{
	g_array_unref(worker->tallies);
	g_array_unref(worker->value_ends);
	g_free(worker->keys.rows);
	g_free(worker->values.rows);
	g_free(worker->value_rows.bytes);
	g_free(worker->delay_rows.bytes);
}

void result_write_rows(struct result *result, struct bulk_file *file)
{
	const struct analysis *analysis = result->analysis;
	g_autoptr(GArray) starts = find_batch_starts(analysis);
	struct row_writer writer = {.result = result,
	                            .values = bulk_table(file, "value"),
	                            .delays = bulk_table(file, "delay"),
	                            .traffic = bulk_table(file, "traffic"),
	                            .tallies = tally_index_new(analysis),
	                            .valuation = valuation_new(result),
	                            .batch_starts = starts};
	struct crew crew = {.threads = MIN(analysis->crew->threads, MOST_THREADS), .tasks = 1};
	for (unsigned i = 0; i < crew.threads; i++) {
		writer.workers[i].tallies = g_array_sized_new(FALSE, FALSE, sizeof(struct tally), 1);
		writer.workers[i].value_ends = g_array_new(FALSE, FALSE, sizeof(size_t));
	}
	crew_run(&crew, &(struct crew_work){.items = starts->len, .run = write_item, .context = &writer}, NULL);
	for (unsigned i = 0; i < crew.threads; i++)
		row_worker_clear(&writer.workers[i]);
	valuation_free(writer.valuation);
	tally_index_free(writer.tallies);
}
