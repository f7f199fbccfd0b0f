/* A ledger's totals, against a plain pass over its changes. */
#include "view/digest_ledger.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define KEYS 5

static uint64_t random_bits(GRand *dice, int most)
{
	return ((uint64_t)g_rand_int(dice) << 32 | g_rand_int(dice)) >> g_rand_int_range(dice, 64 - most, 64);
}

static void add_plainly(const struct ledger_change *change, int64_t from, int64_t to, struct totals *by_key)
{
	uint64_t *values = by_key[change->key].values;
	for (int i = 0; i < LEDGER_VALUES && change->time >= from && change->time < to; i++)
		values[i] += change->values[i];
	for (int i = 0; i < LEDGER_RATES && change->time < to; i++)
		values[i] += (uint64_t)change->rises[i] * (to - MAX(from, change->time));
}

static void check_ledger(GRand *dice, size_t count)
{
	g_autofree struct ledger_change *changes = g_new0(struct ledger_change, count + 1);
	GByteArray *bytes = ledger_new(KEYS);
	for (size_t i = 0; i < count; i++) {
		changes[i] = (struct ledger_change){
		        (int64_t)random_bits(dice, 59),
		        g_rand_int_range(dice, 0, KEYS),
		        {random_bits(dice, 64), random_bits(dice, 40), random_bits(dice, 34)},
		        {g_rand_int_range(dice, -1, 2), g_rand_int_range(dice, -1, 2)},
		};
		ledger_add(bytes, &changes[i]);
	}
	g_autoptr(GBytes) ledger = ledger_finish(bytes, &(struct digest_order){0});
	for (int round = 0; round < 100; round++) {
		int64_t from = changes[random_bits(dice, 30) % (count + 1)].time - round % 3;
		int64_t to = from + 1 + (int64_t)random_bits(dice, 60);
		struct totals got[KEYS] = {0}, wanted[KEYS] = {0};
		ledger_totals(ledger, from, to, got);
		for (size_t i = 0; i < count; i++)
			add_plainly(&changes[i], from, to, wanted);
		assert_memory_equal(got, wanted, sizeof(got));
	}
}

static void totals_match_a_plain_pass(G_GNUC_UNUSED void **state)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	const size_t counts[] = {0, 1, 30, 700, 9000};
	for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
		check_ledger(dice, counts[i]);
}

static void one_that_is_too_large_or_cancelled_is_given_up(G_GNUC_UNUSED void **state)
{
	GByteArray *wide = ledger_new(MOST_DIGEST_BYTES / 16);
	ledger_add(wide, &(struct ledger_change){0});
	assert_null(ledger_finish(wide, &(struct digest_order){0}));
	assert_null(ledger_finish(ledger_new(1), &(struct digest_order){.is_cancelled = true}));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(totals_match_a_plain_pass),
	        cmocka_unit_test(one_that_is_too_large_or_cancelled_is_given_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
