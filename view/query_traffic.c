/* Exact statistics of a range: of messages. */
#include "view/digest_ledger.h"
#include "view/index_totals.h"
#include "view/query_axis.h"

#include <math.h>

/* Sorts messages into a table. Its bytes are the subject of a digest. */
struct sorting {
	uint32_t rows, columns, is_by_size;
	struct {
		uint32_t as_sender, as_receiver;
	} bins[]; /* of each rank, or TRACE_NONE */
};

/* A row for each bin of senders, and a column for each of receivers or else for each size. */
struct traffic {
	struct query *query;
	const struct axis *senders;
	struct sorting *sorting;
	struct totals *cells; /* of all rows if it is digested, else of the one at hand */
	bool is_digested;
};

static inline uint32_t column_of(const struct trace *trace, const struct sorting *sorting, uint64_t key)
{
	uint64_t receiver = key / SIZE_BUCKETS;
	if (receiver >= trace->location_count)
		return TRACE_NONE;
	uint32_t bin = sorting->bins[trace->locations[receiver].rank].as_receiver;
	return sorting->is_by_size && bin != TRACE_NONE ? key % SIZE_BUCKETS : bin;
}

static void enter_sends(GByteArray *ledger, const struct series *series, uint32_t row, const struct digest_order *order)
{
	const struct sorting *sorting = g_bytes_get_data(order->subject, NULL);
	struct mark_leaf leaf;
	struct series_walk walk;
	series_walk_start(&walk, series, 0, INT64_MAX, LEAVES_ONLY);
	for (const struct series_node *node; !ledger_gives_up(ledger, order) && (node = series_walk_next(&walk));) {
		marks_open(&leaf, series, node);
		for (unsigned i = 0; i < leaf.count; i++) {
			struct mark mark = marks_get(&leaf, i);
			uint64_t bytes = mark.fields[MESSAGE_BYTES];
			uint32_t column =
			        column_of(order->source.trace, sorting, message_key(mark.fields[MESSAGE_PEER], bytes));
			if (column != TRACE_NONE)
				ledger_add(ledger,
				           &(struct ledger_change){mark.time, row * sorting->columns + column,
				                                   .values = {1, bytes, mark.fields[MARK_LENGTH]}});
		}
	}
}

static GBytes *digest_sends(const struct digest_order *order)
{
	const struct trace *trace = order->source.trace;
	const struct sorting *sorting = g_bytes_get_data(order->subject, NULL);
	GByteArray *ledger = ledger_new(sorting->rows * sorting->columns);
	struct series series;
	for (uint32_t location = 0; location < trace->location_count; location++) {
		uint32_t row = sorting->bins[trace->locations[location].rank].as_sender;
		if (row != TRACE_NONE && index_file_series(order->source.overlay, location, SERIES_SENDS, &series))
			enter_sends(ledger, &series, row, order);
	}
	return ledger_finish(ledger, order);
}

static struct traffic traffic_of(struct query *query, const struct axis *senders, const struct axis *receivers,
                                 bool is_by_size)
{
	size_t size = offsetof(struct sorting, bins[query->trace->process_count]);
	struct sorting *sorting = g_malloc(size);
	*sorting = (struct sorting){MAX(senders->bins, 1), is_by_size ? SIZE_BUCKETS : MAX(receivers->bins, 1),
	                            is_by_size};
	for (uint32_t rank = 0; rank < query->trace->process_count; rank++) {
		sorting->bins[rank].as_sender = senders->bin_of_rank[rank];
		sorting->bins[rank].as_receiver = receivers->bin_of_rank[rank];
	}
	g_autoptr(GBytes) ledger = digest_pays(query, senders->rank_count >= MANY_RANKS)
	                                   ? digest_find(query, digest_sends, sorting, size)
	                                   : NULL;
	struct totals *cells = g_new0(struct totals, (size_t)(ledger ? sorting->rows : 1) * sorting->columns);
	if (ledger)
		ledger_totals(ledger, query->from, query->to, cells);
	return (struct traffic){query, senders, sorting, cells, ledger};
}

static void traffic_clear(struct traffic *traffic)
{
	g_free(traffic->sorting);
	g_free(traffic->cells);
}

typedef struct traffic Traffic;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Traffic, traffic_clear)

static void add_traffic(uint64_t key, const struct totals *totals, void *context)
{
	const struct traffic *traffic = context;
	uint32_t column = column_of(traffic->query->trace, traffic->sorting, key);
	for (int total = 0; total <= TOTAL_FLIGHT && column != TRACE_NONE; total++)
		traffic->cells[column].values[total] += totals->values[total];
}

/* It holds until the next call. */
static const struct totals *traffic_row(struct traffic *traffic, uint32_t row)
{
	const struct query *query = traffic->query;
	const struct axis *senders = traffic->senders;
	if (traffic->is_digested)
		return traffic->cells + (size_t)row * traffic->sorting->columns;
	memset(traffic->cells, 0, traffic->sorting->columns * sizeof(*traffic->cells));
	for (uint32_t place = row * senders->per_bin; place < bin_end(senders, row); place++) {
		const struct trace_process *process = &query->trace->processes[senders->ranks[place]];
		struct series series;
		for (uint32_t i = process->first_location; i < process->first_location + process->location_count; i++) {
			series_prefetch(query->overlay, SERIES_SENDS, i, query->from);
			if (index_file_series(query->overlay, i, SERIES_SENDS, &series))
				totals_of_sends(&series, query->from, query->to, add_traffic, traffic);
		}
	}
	return traffic->cells;
}

static void put_named_axis(GString *out, const char *key, const struct axis *axis)
{
	put_open(out, key, '{');
	put_axis(out, axis);
	put_close(out, '}');
}

void answer_matrix(struct query *query)
{
	uint32_t bins = query_number(query, "bins", 128, 1, 512);
	g_auto(Axis) senders = make_axis(query, "senders", bins);
	g_auto(Axis) receivers = make_axis(query, "receivers", bins);
	if (query->refusal)
		return;
	g_auto(Traffic) traffic = traffic_of(query, &senders, &receivers, false);
	uint64_t count = 0, bytes = 0;
	put_named_axis(query->out, "senders", &senders);
	put_named_axis(query->out, "receivers", &receivers);
	put_open(query->out, "cells", '[');
	for (uint32_t row = 0; row < senders.bins; row++) {
		const struct totals *cells = traffic_row(&traffic, row);
		for (uint32_t column = 0; column < receivers.bins; column++) {
			const uint64_t *cell = cells[column].values;
			if (cell[TOTAL_MESSAGES])
				PUT_FLAT(query->out, row, column, cell[TOTAL_MESSAGES], cell[TOTAL_BYTES],
				         cell[TOTAL_FLIGHT]);
			count += cell[TOTAL_MESSAGES];
			bytes += cell[TOTAL_BYTES];
		}
	}
	put_close(query->out, ']');
	put_integer(query->out, "count", (int64_t)count);
	put_integer(query->out, "bytes", (int64_t)bytes);
}

void answer_sizes(struct query *query)
{
	g_auto(Axis) senders = make_axis(query, "senders", 1);
	g_auto(Axis) receivers = make_axis(query, "receivers", 1);
	if (query->refusal)
		return;
	g_auto(Traffic) traffic = traffic_of(query, &senders, &receivers, true);
	const struct totals *buckets = traffic_row(&traffic, 0);
	put_open(query->out, "sizes", '[');
	for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++) {
		const uint64_t *values = buckets[bucket].values;
		if (!values[TOTAL_MESSAGES])
			continue;
		put_open(query->out, NULL, '{');
		put_real(query->out, "min_bytes", bucket ? ldexp(1, bucket - 1) : 0, 17);
		put_integer(query->out, "count", (int64_t)values[TOTAL_MESSAGES]);
		put_integer(query->out, "bytes", (int64_t)values[TOTAL_BYTES]);
		put_integer(query->out, "time", (int64_t)values[TOTAL_FLIGHT]);
		put_close(query->out, '}');
	}
	put_close(query->out, ']');
}
