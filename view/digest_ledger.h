/* A digest of totals by key: the changes of all locations in the order of their times, with running totals. */
#pragma once

#include "view/digest.h"
#include "view/index_checkpoints.h"

/* With fewer, visiting each takes only a few milliseconds. */
#define MANY_RANKS 256

#define LEDGER_VALUES 3
/* The first totals may also grow with time. */
#define LEDGER_RATES 2

struct ledger_change {
	int64_t time;
	uint32_t key;
	uint64_t values[LEDGER_VALUES]; /* are added to the key's totals */
	int rises[LEDGER_RATES];        /* of what they grow by in a nanosecond: -1, 0 or 1 */
};

/* Changes may come in any order. */
GByteArray *ledger_new(uint32_t keys);
void ledger_add(GByteArray *ledger, const struct ledger_change *change);

/* For a builder to ask. */
bool ledger_gives_up(const GByteArray *ledger, const struct digest_order *order);

/* Takes the ledger, and returns what the builder should. */
GBytes *ledger_finish(GByteArray *bytes, const struct digest_order *order);

/* Adds the totals of a range. */
void ledger_totals(GBytes *ledger, int64_t from, int64_t to, struct totals *by_key);
