/* The analysis's tables give back what was put in, wherever they had to keep it. */
#include "analyze/radix_sort.h"
#include "analyze/steps.h"
#include "common/hash.h"
#include "tests/unit/view_fixture.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define ITEMS 40
#define TABLE_COUNT 4

static const struct crew crew = {.threads = 2, .tasks = 1};

/* Steps whose lengths have up to `length_bits`. */
static void check_packing(struct store *store, GRand *dice, uint32_t count, unsigned node_bits, unsigned length_bits)
{
	struct table *rows = table_new(store, 1, (struct table_kind){.row_bytes = 1});
	struct table *blocks = table_new(store, 1, (struct table_kind){.row_bytes = sizeof(int64_t)});
	struct column *column = table_begin(rows, 0), *block_column = table_begin(blocks, 0);
	g_autofree step *plain = g_new0(step, count);
	for (uint64_t i = 0, time = g_rand_int(dice); i < count; i++) {
		plain[i] = time << NODE_BITS | g_rand_int_range(dice, 0, 1 << node_bits);
		time += hash_combine(g_rand_int(dice), i) & ((1ULL << length_bits) - 1);
	}
	memcpy(column_add(column, count * sizeof(step)), plain, count * sizeof(step));
	struct step_packing packing = steps_pack(column, 1U << node_bits, block_column);
	table_end(column, 0);
	table_end(block_column, 0);
	assert_true(table_publish(rows, NULL) && table_publish(blocks, NULL));
	struct steps steps = steps_open(packing, table_rows(rows, 0, NULL), table_rows(blocks, 0, NULL));
	struct step_walk walk = step_walk_from(&steps, 0);
	for (uint32_t i = 0; i < count; i++) {
		assert_int_equal(steps_time(&steps, i), step_time(plain[i]));
		assert_int_equal(steps_node(&steps, i), step_node(plain[i]));
		if (i + 1 == count)
			break;
		struct stretch next = step_walk_next(&walk);
		assert_int_equal(next.node, step_node(plain[i]));
		assert_int_equal(next.length, step_time(plain[i + 1]) - step_time(plain[i]));
	}
	table_free(rows);
	table_free(blocks);
}

static void packed_steps_keep_their_times_and_nodes_at_any_width(G_GNUC_UNUSED void **state)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	struct store *store = store_new(&crew, UINT64_MAX, directory, NULL);
	for (unsigned node_bits = 2; node_bits <= NODE_BITS; node_bits += 3)
		for (unsigned length_bits = 0; length_bits <= 35; length_bits++)
			check_packing(store, dice, g_rand_int_range(dice, 1, 250), node_bits, length_bits);
	store_free(store);
}

/* From none to more than a buffer holds. */
static uint32_t rows_of(uint32_t item)
{
	return item % 7 ? 1U << item % 17 : 0;
}

static gboolean fill_item(uint32_t item, unsigned worker, void *table, G_GNUC_UNUSED GError **error)
{
	struct column *column = table_begin(table, worker);
	for (uint32_t row = 0; row < 2 * rows_of(item); row++)
		*(uint64_t *)column_add(column, sizeof(uint64_t)) += hash_combine(item, row);
	column_cut(column, rows_of(item) * sizeof(uint64_t));
	table_end(column, item);
	return TRUE;
}

static void assert_filled(const struct table *table)
{
	for (uint32_t item = 0, count; item < ITEMS; item++) {
		const uint64_t *rows = table_rows(table, item, &count);
		assert_int_equal(count, rows_of(item));
		for (uint32_t row = 0; row < count; row++)
			if (rows[row] != hash_combine(item, row))
				fail_msg("row %u of item %u has changed", row, item);
	}
}

static uint64_t resident_bytes(void)
{
	g_autofree char *text = NULL;
	assert_true(g_file_get_contents("/proc/self/statm", &text, NULL, NULL));
	return g_ascii_strtoull(strchr(text, ' '), NULL, 10) * getpagesize();
}

/* The tables outgrow the limits at different moments, at which earlier ones move to files. */
static void rows_survive_any_limit_of_memory(G_GNUC_UNUSED void **state)
{
	for (uint64_t room_mib = 0; room_mib <= 12; room_mib += 2) {
		uint64_t limit_bytes = room_mib ? resident_bytes() + (room_mib << 20) : 1 << 20;
		struct store *store = store_new(&crew, limit_bytes, directory, NULL);
		struct table *tables[TABLE_COUNT];
		for (int i = 0; i < TABLE_COUNT; i++) {
			tables[i] = table_new(store, ITEMS, (struct table_kind){sizeof(uint64_t), .is_cold = i == 1});
			assert_true(crew_run(&crew, &(struct crew_work){"", ITEMS, NULL, fill_item, tables[i]}, NULL));
			assert_true(table_publish(tables[i], NULL));
		}
		for (int i = 0; i < TABLE_COUNT; i++)
			assert_filled(tables[i]);
		store_free(store);
	}
}

/* The disk is full from the start, in the middle of the table or at its end. */
static void only_tables_past_the_limit_need_room_on_disk(G_GNUC_UNUSED void **state)
{
	struct rlimit usual;
	getrlimit(RLIMIT_FSIZE, &usual);
	signal(SIGXFSZ, SIG_IGN);
	for (rlim_t room_kib = 0; room_kib <= 1900; room_kib += 100)
		for (int fits = 0; fits <= 1; fits++) {
			uint64_t limit_bytes = fits ? resident_bytes() + (32 << 20) : 1 << 20;
			struct store *store = store_new(&crew, limit_bytes, directory, NULL);
			struct table *table = table_new(store, ITEMS, (struct table_kind){sizeof(uint64_t), true});
			setrlimit(RLIMIT_FSIZE, &(struct rlimit){room_kib << 10, usual.rlim_max});
			for (uint32_t item = 0; item < ITEMS; item++)
				fill_item(item, 0, table, NULL);
			gboolean is_published = table_publish(table, NULL);
			setrlimit(RLIMIT_FSIZE, &usual);
			assert_int_equal(is_published, fits);
			if (fits)
				assert_filled(table);
			store_free(store);
		}
}

static void the_radix_sort_is_stable_whichever_bits_vary(G_GNUC_UNUSED void **state)
{
	for (uint32_t count = 0; count < 200; count++) {
		uint64_t mask = hash_combine(count, 1) & hash_combine(count, 2) & hash_combine(count, 3), sum = 0;
		g_autofree struct keyed *rows = g_new(struct keyed, 2 * count + 1);
		for (uint32_t i = 0; i < count; i++)
			rows[i] = (struct keyed){hash_combine(count, i) & mask, .integer = i};
		const struct keyed *sorted = radix_sort(rows, rows + count, count).next;
		for (const struct keyed *row = sorted; row < sorted + count; row++) {
			assert_int_equal(row->key, hash_combine(count, row->integer) & mask);
			assert_true(row == sorted || row[-1].key < row->key ||
			            (row[-1].key == row->key && row[-1].integer < row->integer));
			sum += row->integer + 1;
		}
		assert_int_equal(sum, count * (count + 1) / 2);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(packed_steps_keep_their_times_and_nodes_at_any_width),
	        cmocka_unit_test(rows_survive_any_limit_of_memory),
	        cmocka_unit_test(only_tables_past_the_limit_need_room_on_disk),
	        cmocka_unit_test(the_radix_sort_is_stable_whichever_bits_vary),
	};
	return cmocka_run_group_tests(tests, make_directory, remove_directory);
}
