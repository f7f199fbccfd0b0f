/* The numbers in answers, against the C library's. */
#include "view/query_json.h"

#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void expect_integer(int64_t value)
{
	g_autoptr(GString) out = g_string_new(NULL);
	g_autofree char *wanted = g_strdup_printf("%" PRId64 ",0,%" PRId64, value, value);
	put_integer(out, NULL, value);
	PUT_FLAT(out, 0, value);
	assert_string_equal(out->str, wanted);
	assert_int_equal(out->len, strlen(wanted));
}

static void integers_are_those_of_printf(G_GNUC_UNUSED void **state)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	for (int i = 0; i < 20000; i++) {
		expect_integer(i * 10001LL);
		expect_integer((int64_t)((uint64_t)g_rand_int(dice) << 32 | g_rand_int(dice)) >> i % 64);
	}
	for (uint64_t power = 1; power < INT64_MAX; power *= 10) {
		expect_integer((int64_t)power);
		expect_integer((int64_t)power - 1);
	}
	expect_integer(INT64_MIN);
	expect_integer(INT64_MAX);
}

static void expect_real(double value, int digits, const char *wanted)
{
	g_autoptr(GString) out = g_string_new(NULL);
	put_real(out, NULL, value, digits);
	if (wanted)
		assert_string_equal(out->str, wanted);
	assert_true(fabs(g_ascii_strtod(out->str, NULL) - value) <= fabs(value) * 0.55 * pow(10, 1 - digits));
}

static void reals_keep_their_digits(G_GNUC_UNUSED void **state)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	for (int i = 0; i < 20000; i++)
		expect_real(g_rand_double_range(dice, -1, 10) * pow(10, i % 25 - 6), 1 + i / 25 % 15, NULL);
	expect_real(1200.25, 15, "1200.25");
	expect_real(0.00101, 15, "0.00101");
	expect_real(1.0 / 3, 6, "0.333333");
	expect_real(9.9999999, 6, "10");
	expect_real(20.0000001, 6, "20");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(integers_are_those_of_printf),
	        cmocka_unit_test(reals_keep_their_digits),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
