#include "merge/teams.h"

struct version {
	uint64_t from_ticks;
	uint32_t roster;
	uint32_t *members; /* until the roster is known */
};

static void *history_key(uint32_t team, uint32_t size)
{
	return GSIZE_TO_POINTER(record_pair(team, size));
}

static struct version *version_at(const GArray *history, guint index)
{
	return &g_array_index(history, struct version, index);
}

/* A team's region begins after its last has ended, so the facts come in order. */
static struct version *version_from(GArray *history, uint32_t size, uint64_t ticks)
{
	struct version *last = history->len ? version_at(history, history->len - 1) : NULL;
	if (last && last->from_ticks >= ticks)
		return last;
	struct version next = {ticks, NO_TEAM, g_new(uint32_t, size)};
	for (uint32_t rank = 0; rank < size; rank++)
		next.members[rank] = last ? last->members[rank] : NO_TEAM;
	g_array_append_val(history, next);
	return version_at(history, history->len - 1);
}

static void add_member(struct teams *teams, GPtrArray *keys, const char *fact)
{
	enum {
		TEAM,
		SIZE,
		TICKS,
		RANK,
		THREAD,
		FIELDS
	};
	uint64_t n[FIELDS];
	if (!facts_read_numbers(fact, n, FIELDS) || n[SIZE] > TEAM_SIZE_MAX || n[RANK] >= n[SIZE])
		return;
	void *key = history_key(n[TEAM], n[SIZE]);
	GArray *history = g_hash_table_lookup(teams->histories, key);
	if (!history) {
		history = g_array_new(FALSE, FALSE, sizeof(struct version));
		g_hash_table_insert(teams->histories, key, history);
		g_ptr_array_add(keys, key);
	}
	uint32_t *members = version_from(history, n[SIZE], n[TICKS])->members;
	/* After a kill, nobody may have taken the place that it had before. */
	for (uint32_t rank = 0; rank < n[SIZE]; rank++)
		if (members[rank] == n[THREAD])
			members[rank] = NO_TEAM;
	members[n[RANK]] = n[THREAD];
}

static void number_rosters(struct teams *teams, GHashTable *numbers, const GArray *history, uint32_t size)
{
	for (guint i = 0; i < history->len; i++) {
		struct version *version = version_at(history, i);
		g_autoptr(GBytes) roster =
		        g_bytes_new_take(g_steal_pointer(&version->members), size * sizeof(uint32_t));
		if (!g_hash_table_contains(numbers, roster)) {
			g_hash_table_insert(numbers, roster, GUINT_TO_POINTER(teams->rosters->len));
			g_ptr_array_add(teams->rosters, g_bytes_ref(roster));
		}
		version->roster = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, roster));
	}
}

struct teams *teams_read(const struct facts *facts)
{
	struct teams *teams = g_new(struct teams, 1);
	*teams = (struct teams){g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
	                        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
	                        facts_all(facts, FACT_PTHREADS)->len > 0};
	/* Converting and sealing must come to the same numbers, so these follow the facts and not a hash. */
	g_autoptr(GPtrArray) keys = g_ptr_array_new();
	const GPtrArray *members = facts_all(facts, FACT_TEAM_MEMBER);
	for (guint i = 0; i < members->len; i++)
		add_member(teams, keys, members->pdata[i]);
	g_autoptr(GHashTable) numbers = g_hash_table_new(g_bytes_hash, g_bytes_equal);
	for (guint i = 0; i < keys->len; i++)
		number_rosters(teams, numbers, g_hash_table_lookup(teams->histories, keys->pdata[i]),
		               GPOINTER_TO_SIZE(keys->pdata[i]) >> 32);
	return teams;
}

uint32_t teams_find(const struct teams *teams, uint32_t team, uint32_t size, uint64_t ticks)
{
	const GArray *history = g_hash_table_lookup(teams->histories, history_key(team, size));
	guint low = 0, high = history ? history->len : 0;
	while (low < high) {
		guint middle = low + (high - low) / 2;
		if (version_at(history, middle)->from_ticks <= ticks)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? version_at(history, low - 1)->roster : NO_TEAM;
}

void teams_free(struct teams *teams)
{
	g_hash_table_unref(teams->histories);
	g_ptr_array_unref(teams->rosters);
	g_free(teams);
}
