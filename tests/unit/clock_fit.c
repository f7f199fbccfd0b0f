/* Simulated nodes with wrong clocks, of which the fit sees only a sample of the messages. */
#include "merge/clock_fit.h"

#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

#define HOSTS 24
#define RUN_S 3600.0
#define LATENCY_S 2e-6
#define SAMPLED 128
#define SEEDS 5

struct world {
	GRand *random;
	struct correction errors[HOSTS];
	GArray *sampled, *unseen;
};

static struct world world_new(guint32 seed)
{
	struct world world = {.random = g_rand_new_with_seed(seed),
	                      .sampled = g_array_new(FALSE, FALSE, sizeof(struct precedence)),
	                      .unseen = g_array_new(FALSE, FALSE, sizeof(struct precedence))};
	for (int host = 1; host < HOSTS; host++)
		world.errors[host] = (struct correction){.offset_s = g_rand_double_range(world.random, -10, 10),
		                                         .drift = g_rand_double_range(world.random, -50e-6, 50e-6)};
	return world;
}

static void world_clear(struct world *world)
{
	g_rand_free(world->random);
	g_array_unref(world->sampled);
	g_array_unref(world->unseen);
}

/* Half of the receives are posted late, and say little. */
static void send_messages(struct world *world, uint32_t from, uint32_t to)
{
	for (int i = 0; i < 8 * SAMPLED; i++) {
		double sent_s = g_rand_double_range(world->random, 0, RUN_S);
		double delay_s = g_rand_double(world->random) * (g_rand_boolean(world->random) ? LATENCY_S / 4 : 1e-2);
		struct precedence message = {from, to, correction_apply(world->errors[from], sent_s),
		                             correction_apply(world->errors[to], sent_s + LATENCY_S + delay_s)};
		g_array_append_val(i < SAMPLED ? world->sampled : world->unseen, message);
	}
}

static void assert_none_backwards(const GArray *messages, const struct correction *corrections)
{
	for (guint i = 0; i < messages->len; i++) {
		struct precedence message = g_array_index(messages, struct precedence, i);
		assert_true(correction_apply(corrections[message.cause_host], message.cause_s) <=
		            correction_apply(corrections[message.effect_host], message.effect_s));
	}
}

static double error_s(const struct world *world, const struct correction *corrections, int host, double true_s)
{
	return fabs(correction_apply(corrections[host], correction_apply(world->errors[host], true_s)) - true_s);
}

static void neighbours_that_talk_both_ways_are_fitted_below_the_latency(void **state)
{
	(void)state;
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		struct world world = world_new(seed);
		for (uint32_t host = 0; host < HOSTS; host++) {
			send_messages(&world, host, (host + 1) % HOSTS);
			send_messages(&world, (host + 1) % HOSTS, host);
		}
		g_autofree struct correction *corrections = clock_fit(world.sampled, HOSTS);
		assert_none_backwards(world.sampled, corrections);
		assert_none_backwards(world.unseen, corrections);
		for (int host = 0; host < HOSTS; host++) {
			assert_true(corrections[host].is_fitted);
			assert_true(error_s(&world, corrections, host, 0) < LATENCY_S);
			assert_true(error_s(&world, corrections, host, RUN_S) < LATENCY_S);
		}
		world_clear(&world);
	}
}

static void assert_one_way_is_ordered(uint32_t links, bool towards_reference)
{
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		struct world world = world_new(seed);
		for (uint32_t host = 0; host < links; host++) {
			uint32_t next = (host + 1) % HOSTS;
			send_messages(&world, towards_reference ? next : host, towards_reference ? host : next);
		}
		g_autofree struct correction *corrections = clock_fit(world.sampled, HOSTS);
		assert_none_backwards(world.sampled, corrections);
		assert_none_backwards(world.unseen, corrections);
		assert_false(corrections[HOSTS / 2].is_fitted);
		world_clear(&world);
	}
}

static void a_pipeline_is_put_in_order_but_not_called_fitted(void **state)
{
	(void)state;
	assert_one_way_is_ordered(HOSTS - 1, false);
	assert_one_way_is_ordered(HOSTS - 1, true);
}

static void a_ring_that_turns_one_way_is_put_in_order(void **state)
{
	(void)state;
	assert_one_way_is_ordered(HOSTS, false);
	assert_one_way_is_ordered(HOSTS, true);
}

static void a_clock_that_nothing_contradicts_is_left_alone(void **state)
{
	(void)state;
	struct world world = world_new(0);
	world.errors[1] = (struct correction){0};
	send_messages(&world, 0, 1);
	g_autofree struct correction *corrections = clock_fit(world.sampled, HOSTS);
	for (int host = 1; host < HOSTS; host++)
		assert_true(corrections[host].offset_s == 0 && corrections[host].drift == 0 &&
		            !corrections[host].is_fitted);
	world_clear(&world);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(neighbours_that_talk_both_ways_are_fitted_below_the_latency),
	        cmocka_unit_test(a_pipeline_is_put_in_order_but_not_called_fitted),
	        cmocka_unit_test(a_ring_that_turns_one_way_is_put_in_order),
	        cmocka_unit_test(a_clock_that_nothing_contradicts_is_left_alone),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
