#include "runtime/functions/census.h"

#include "common/hash.h"
#include "common/log_format.h"
#include "runtime/describe.h"
#include "runtime/functions/verdicts.h"
#include "runtime/process.h"
#include "runtime/stage.h"

#include <sys/param.h>

#define ENTRY_BITS 16
#define PROBES_MAX 256
#define TINY_US 1
#define FIRST_DROP_CALLS 30000
#define DROPS_TO_HALVE 8
#define HALVINGS_MAX 4

enum standing {
	STANDING_UNKNOWN,
	STANDING_RECORDED,
	STANDING_KEPT, /* however tiny */
	STANDING_LEFT_OUT,
};

struct census_entry {
	_Atomic uint64_t key; /* frame_key(), which outlasts a library's unloading */
	_Atomic int32_t tiny_surplus;
	_Atomic enum standing standing;
};

static struct census_entry entries[1U << ENTRY_BITS];
static atomic_uint dropped_count;

static struct census_entry *find(const struct module *module, uintptr_t start, bool adds)
{
	uint64_t key = module ? frame_key(module->index, start - module->bias) : 0;
	uint64_t slot = hash_spread(key) >> (64 - ENTRY_BITS);
	for (int i = 0; key && i < PROBES_MAX; i++) {
		struct census_entry *entry = &entries[(slot + i) % (1U << ENTRY_BITS)];
		uint64_t found = entry->key;
		if (!found && (!adds || atomic_compare_exchange_strong(&entry->key, &found, key)))
			return adds ? entry : NULL;
		if (found == key)
			return entry;
	}
	return NULL;
}

struct census_entry *census_find(uintptr_t start)
{
	static const uint8_t standings[] = {[FILTER_PASSES] = STANDING_RECORDED,
	                                    [FILTER_EXCLUDES] = STANDING_LEFT_OUT,
	                                    [FILTER_INSISTS] = STANDING_KEPT};
	const struct module *module = module_find(start);
	struct census_entry *entry = find(module, start, true);
	enum standing unknown = STANDING_UNKNOWN;
	if (entry && entry->standing == unknown) {
		/* A task records from its start, but may yet be taken for a mere launcher. */
		process_earn_run();
		atomic_compare_exchange_strong(&entry->standing, &unknown,
		                               standings[verdicts_find(module, start - module->bias)]);
	}
	return entry;
}

struct census_entry *census_find_known(uintptr_t start)
{
	return find(module_find(start), start, false);
}

bool census_leaves_out(const struct census_entry *entry)
{
	return entry && entry->standing == STANDING_LEFT_OUT;
}

/* By how much a function's tiny calls have to outnumber its others. It falls, as C++ can have hundreds to drop. */
static int64_t drop_calls(void)
{
	return FIRST_DROP_CALLS >> MIN(dropped_count / DROPS_TO_HALVE, HALVINGS_MAX);
}

static void tally(struct census_entry *entry, int64_t tiny_calls)
{
	if (!entry || entry->standing != STANDING_RECORDED)
		return;
	/* Threads that race here lose a little of the count. */
	int64_t surplus = entry->tiny_surplus + tiny_calls;
	enum standing recorded = STANDING_RECORDED;
	if (surplus < drop_calls()) {
		entry->tiny_surplus = (int32_t)MAX(surplus, INT32_MIN);
	} else if (atomic_compare_exchange_strong(&entry->standing, &recorded, STANDING_LEFT_OUT)) {
		dropped_count++;
		describe_module_in_use(module_at(frame_module(entry->key)));
		stage_fact(FACT_DROPPED_FUNCTION, "%" PRIu64, entry->key);
	}
}

bool census_review(struct census_entry *entry, uint64_t calls, uint64_t ticks)
{
	int64_t new_calls = (int64_t)(calls - calls / 2);
	tally(entry, ticks < calls * TINY_US * process.ticks_per_us ? new_calls : -new_calls);
	return census_leaves_out(entry);
}

void census_count_unrecordable(struct census_entry *entry)
{
	tally(entry, 1);
}
