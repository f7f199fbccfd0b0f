#include "view/digest_ledger.h"

/* Entries from one row of running totals to the next. */
#define ENTRIES_FOR_A_KEY 4
#define LEAST_ENTRIES_APART 1024
#define FEW_ENTRIES 24

/* A change, or the upper halves of its values. */
struct entry {
	int64_t time;
	uint32_t key : 27;
	uint32_t is_upper : 1;
	int first_rise : 2, second_rise : 2;
	uint32_t values[LEDGER_VALUES];
};

/* A total is its value plus the time times its rate. */
struct running {
	uint64_t values[LEDGER_VALUES];
	int32_t rates[LEDGER_RATES];
};

/* After the entries come the rows: the first has the totals of `interval` entries, the last those of all. */
struct ledger {
	size_t keys, interval, count;
	struct entry entries[];
};

static size_t row_count(const struct ledger *ledger)
{
	return (ledger->count + ledger->interval - 1) / ledger->interval;
}

/* They count from 1. */
static struct running *row_of(const struct ledger *ledger, size_t row)
{
	return (struct running *)(ledger->entries + ledger->count) + (row - 1) * ledger->keys;
}

static size_t final_size(const struct ledger *ledger)
{
	return sizeof(*ledger) + ledger->count * sizeof(struct entry) +
	       row_count(ledger) * ledger->keys * sizeof(struct running);
}

GByteArray *ledger_new(uint32_t keys)
{
	struct ledger empty = {keys, .interval = MAX((size_t)keys * ENTRIES_FOR_A_KEY, LEAST_ENTRIES_APART)};
	return g_byte_array_append(g_byte_array_new(), (const guint8 *)&empty, sizeof(empty));
}

static void add_entry(GByteArray *bytes, const struct entry *entry)
{
	((struct ledger *)g_byte_array_append(bytes, (const guint8 *)entry, sizeof(*entry))->data)->count++;
}

void ledger_add(GByteArray *ledger, const struct ledger_change *change)
{
	const uint64_t *values = change->values;
	add_entry(ledger, &(struct entry){change->time, change->key, false, change->rises[0], change->rises[1],
	                                  .values = {values[0], values[1], values[2]}});
	if ((values[0] | values[1] | values[2]) >> 32)
		add_entry(ledger, &(struct entry){change->time, change->key, true,
		                                  .values = {values[0] >> 32, values[1] >> 32, values[2] >> 32}});
}

bool ledger_gives_up(const GByteArray *ledger, const struct digest_order *order)
{
	return digest_gives_up(order, final_size((const struct ledger *)ledger->data));
}

static void sort_few(struct entry *entries, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct entry entry = entries[i];
		size_t place = i;
		for (; place && entries[place - 1].time > entry.time; place--)
			entries[place] = entries[place - 1];
		entries[place] = entry;
	}
}

/* Moves each entry to its part: the one that eight bits of its time since `least` name. Gives the parts' ends. */
static void distribute(struct entry *entries, size_t count, int64_t least, unsigned shift, uint32_t ends[256])
{
	uint32_t next[256];
	memset(ends, 0, sizeof(next));
	for (size_t i = 0; i < count; i++)
		ends[(entries[i].time - least) >> shift]++;
	for (uint32_t part = 0, sum = 0; part < 256; part++) {
		next[part] = sum;
		ends[part] = sum += ends[part];
	}
	/* Sweeps, unlike the usual cycles, let the swaps wait for memory together. */
	for (bool is_done = false; !is_done;) {
		is_done = true;
		for (unsigned part = 0; part < 256; part++)
			for (uint32_t i = next[part]; i < ends[part]; i++, is_done = false) {
				struct entry entry = entries[i];
				struct entry *place = &entries[next[(entry.time - least) >> shift]++];
				entries[i] = *place;
				*place = entry;
			}
	}
}

/* In place, as the libraries' sorts would double the memory. */
static void sort(struct entry *entries, size_t count)
{
	if (count <= FEW_ENTRIES)
		return sort_few(entries, count);
	int64_t least = INT64_MAX, most = 0;
	for (size_t i = 0; i < count; i++) {
		least = MIN(least, entries[i].time);
		most = MAX(most, entries[i].time);
	}
	unsigned shift = MAX(g_bit_storage(most - least), 8) - 8;
	uint32_t ends[256];
	distribute(entries, count, least, shift, ends);
	for (uint32_t part = 0, first = 0; part < 256 && shift; first = ends[part++])
		if (ends[part] - first > 1)
			sort(entries + first, ends[part] - first);
}

/* What an entry has added by `time`. */
static inline void add_effect(uint64_t *values, const struct entry *entry, int64_t time, uint64_t sign)
{
	uint64_t scale = sign << 32 * entry->is_upper, since = sign * (time - entry->time);
	values[0] += scale * entry->values[0] + since * entry->first_rise;
	values[1] += scale * entry->values[1] + since * entry->second_rise;
	values[2] += scale * entry->values[2];
}

static void fill_row(const struct ledger *ledger, size_t number)
{
	struct running *row = row_of(ledger, number);
	if (number > 1)
		memcpy(row, row - ledger->keys, ledger->keys * sizeof(*row));
	else
		memset(row, 0, ledger->keys * sizeof(*row));
	for (size_t i = (number - 1) * ledger->interval; i < MIN(number * ledger->interval, ledger->count); i++) {
		const struct entry *entry = &ledger->entries[i];
		add_effect(row[entry->key].values, entry, 0, 1);
		row[entry->key].rates[0] += entry->first_rise;
		row[entry->key].rates[1] += entry->second_rise;
	}
}

GBytes *ledger_finish(GByteArray *bytes, const struct digest_order *order)
{
	if (ledger_gives_up(bytes, order)) {
		g_byte_array_unref(bytes);
		return NULL;
	}
	struct ledger *ledger = (void *)g_byte_array_set_size(bytes, final_size((void *)bytes->data))->data;
	sort(ledger->entries, ledger->count);
	for (size_t row = 1; row <= row_count(ledger); row++)
		fill_row(ledger, row);
	return g_byte_array_free_to_bytes(bytes);
}

static size_t entries_before(const struct ledger *ledger, int64_t time)
{
	size_t low = 0, high = ledger->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (ledger->entries[middle].time < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_row(const struct ledger *ledger, size_t number, uint64_t sign, uint64_t time, struct totals *by_key)
{
	const struct running *row = row_of(ledger, number);
	for (size_t key = 0, keys = ledger->keys; key < keys; key++) {
		by_key[key].values[0] += sign * (row[key].values[0] + time * row[key].rates[0]);
		by_key[key].values[1] += sign * (row[key].values[1] + time * row[key].rates[1]);
		by_key[key].values[2] += sign * row[key].values[2];
	}
}

/* Adds `sign` times the totals until `time`: those of the nearest row, and of the entries between. */
static void add_until(const struct ledger *ledger, int64_t time, uint64_t sign, struct totals *by_key)
{
	size_t end = entries_before(ledger, time);
	size_t row = end == ledger->count ? row_count(ledger) : (end + ledger->interval / 2) / ledger->interval;
	size_t known = MIN(row * ledger->interval, ledger->count);
	if (row)
		add_row(ledger, row, sign, time, by_key);
	for (size_t i = MIN(known, end); i < MAX(known, end); i++)
		add_effect(by_key[ledger->entries[i].key].values, &ledger->entries[i], time,
		           end < known ? -sign : sign);
}

void ledger_totals(GBytes *ledger, int64_t from, int64_t to, struct totals *by_key)
{
	add_until(g_bytes_get_data(ledger, NULL), from, -1, by_key);
	add_until(g_bytes_get_data(ledger, NULL), to, 1, by_key);
}
