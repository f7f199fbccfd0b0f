/* OpenMP's teams, tasks and locks, and plain threads, as OTF2's thread events. */
#include "merge/domain_threads.h"

#include "merge/teams.h"

/* A team or a task that the thread has begun. What ends after a pause was closed by it, and finds none. */
struct bracket {
	bool is_task;
	OTF2_CommRef team; /* undefined if its members are unknown; it then has no events */
	uint32_t rank;     /* of this thread in the team */
	uint32_t creator;  /* of the task; for a team that is the implicit one */
	uint32_t generation;
	guint depth; /* the regions that were open before it */
};

struct timeline {
	struct teams *teams;
	GArray *brackets;
	GHashTable *held_locks; /* to their acquisition order */
	uint64_t last_team;     /* the value of the last RECORD_TEAM_BEGIN */
	bool has_begun;         /* as a plain thread */
};

static struct timeline *timeline_of(const struct converter *to, void **state)
{
	if (*state)
		return *state;
	struct timeline *timeline = *state = g_new(struct timeline, 1);
	*timeline = (struct timeline){teams_read(to->facts), g_array_new(FALSE, FALSE, sizeof(struct bracket)),
	                              g_hash_table_new(NULL, NULL), 0, false};
	return timeline;
}

static struct bracket *innermost(const struct timeline *timeline)
{
	GArray *brackets = timeline->brackets;
	return brackets->len ? &g_array_index(brackets, struct bracket, brackets->len - 1) : NULL;
}

static bool is_in_known_team(const struct timeline *timeline)
{
	return innermost(timeline) && innermost(timeline)->team != OTF2_UNDEFINED_COMM;
}

static void begin_team(struct converter *to, struct timeline *timeline, uint64_t value)
{
	uint32_t id = (uint32_t)value, place = value >> 32;
	timeline->last_team = value;
	uint32_t rank = place % (1U << TEAM_RANK_BITS), size = place >> TEAM_RANK_BITS;
	uint32_t roster = teams_find(timeline->teams, id, size, to->ticks);
	struct bracket team = {.team = roster == NO_TEAM ? OTF2_UNDEFINED_COMM : to->comm_limit + roster,
	                       .rank = rank,
	                       .creator = rank,
	                       .depth = to->regions->len};
	g_array_append_val(timeline->brackets, team);
	if (roster == NO_TEAM)
		return;
	if (!rank)
		OTF2_EvtWriter_ThreadFork(to->writer, NULL, after_call(to), OTF2_PARADIGM_OPENMP, size);
	OTF2_EvtWriter_ThreadTeamBegin(to->writer, NULL, after_call(to), team.team);
}

static void switch_task(struct converter *to, const struct bracket *task)
{
	OTF2_EvtWriter_ThreadTaskSwitch(to->writer, NULL, after_call(to), task->team, task->creator, task->generation);
}

static void begin_task(struct converter *to, struct timeline *timeline, uint64_t id)
{
	if (!is_in_known_team(timeline))
		return;
	const struct bracket *outer = innermost(timeline);
	struct bracket task = {true, outer->team, outer->rank, id >> 32, (uint32_t)id, to->regions->len};
	g_array_append_val(timeline->brackets, task);
	switch_task(to, &task);
}

static void end_innermost(struct converter *to, struct timeline *timeline, bool completes_task)
{
	struct bracket ended = *innermost(timeline);
	timeline->brackets->len--;
	if (ended.team == OTF2_UNDEFINED_COMM)
		return;
	if (ended.is_task) {
		if (completes_task)
			OTF2_EvtWriter_ThreadTaskComplete(to->writer, NULL, after_call(to), ended.team, ended.creator,
			                                  ended.generation);
		switch_task(to, innermost(timeline));
		return;
	}
	OTF2_EvtWriter_ThreadTeamEnd(to->writer, NULL, after_call(to), ended.team);
	if (!ended.rank)
		OTF2_EvtWriter_ThreadJoin(to->writer, NULL, after_call(to), OTF2_PARADIGM_OPENMP);
}

static bool is_in_task(const struct timeline *timeline)
{
	return innermost(timeline) && innermost(timeline)->is_task;
}

static void end_team(struct converter *to, struct timeline *timeline)
{
	while (is_in_task(timeline))
		end_innermost(to, timeline, false);
	if (innermost(timeline))
		end_innermost(to, timeline, false);
}

static bool begin_team_again(struct converter *to, struct timeline *timeline, uint64_t value)
{
	if (!converter_advance(to, value >> NODE_BITS))
		return false;
	begin_team(to, timeline, timeline->last_team);
	return converter_enter_region(to, value % NODES_MAX, 0);
}

static bool end_in_barrier(struct converter *to, struct timeline *timeline, uint64_t value)
{
	uint64_t times = value >> NODE_BITS;
	if (!converter_enter_region(to, value % NODES_MAX, times % (1U << RECORD_TIME_BITS)) ||
	    !converter_leave_region(to, times >> RECORD_TIME_BITS) || !converter_leave_region(to, 0))
		return false;
	end_team(to, timeline);
	return true;
}

static gboolean write_release(void *lock, void *order, void *converter)
{
	struct converter *to = converter;
	OTF2_EvtWriter_ThreadReleaseLock(to->writer, NULL, after_call(to), OTF2_PARADIGM_OPENMP, GPOINTER_TO_UINT(lock),
	                                 GPOINTER_TO_UINT(order));
	return TRUE;
}

static void release(struct converter *to, struct timeline *timeline, uint32_t lock)
{
	void *order;
	if (g_hash_table_steal_extended(timeline->held_locks, GUINT_TO_POINTER(lock), NULL, &order))
		write_release(GUINT_TO_POINTER(lock), order, to);
}

/* It still seems to hold the lock if an untied task took that to another thread. */
static void acquire(struct converter *to, struct timeline *timeline, uint32_t lock, uint32_t order)
{
	release(to, timeline, lock);
	g_hash_table_insert(timeline->held_locks, GUINT_TO_POINTER(lock), GUINT_TO_POINTER(order));
	OTF2_EvtWriter_ThreadAcquireLock(to->writer, NULL, after_call(to), OTF2_PARADIGM_OPENMP, lock, order);
}

static OTF2_CommRef contingent(const struct converter *to, const struct timeline *timeline)
{
	return to->comm_limit + timeline->teams->rosters->len;
}

/* Joins are not recorded, which the undefined number says. */
static void end_thread(struct converter *to, struct timeline *timeline)
{
	if (timeline->has_begun)
		OTF2_EvtWriter_ThreadEnd(to->writer, NULL, after_call(to), contingent(to, timeline),
		                         OTF2_UNDEFINED_UINT64);
	timeline->has_begun = false;
}

/* The last thread of this location may have ended during a pause. */
static void begin_thread(struct converter *to, struct timeline *timeline, uint64_t number)
{
	end_thread(to, timeline);
	timeline->has_begun = timeline->teams->has_contingent;
	if (timeline->has_begun)
		OTF2_EvtWriter_ThreadBegin(to->writer, NULL, after_call(to), contingent(to, timeline), number);
}

static bool write_event(struct converter *to, void **state, enum record_kind kind, uint64_t value,
                        const uint64_t *record)
{
	(void)record;
	struct timeline *timeline = timeline_of(to, state);
	switch ((enum threads_record_kind)kind) {
	case RECORD_TEAM_BEGIN:
		begin_team(to, timeline, value);
		break;
	case RECORD_TEAM_END:
		end_team(to, timeline);
		break;
	case RECORD_TEAM_AGAIN:
		return begin_team_again(to, timeline, value);
	case RECORD_LAST_BARRIER:
		return end_in_barrier(to, timeline, value);
	case RECORD_ACQUIRE:
		acquire(to, timeline, value >> 32, (uint32_t)value);
		break;
	case RECORD_RELEASE:
		release(to, timeline, value);
		break;
	case RECORD_TASK_CREATE:
		if (is_in_known_team(timeline))
			OTF2_EvtWriter_ThreadTaskCreate(to->writer, NULL, after_call(to), innermost(timeline)->team,
			                                innermost(timeline)->rank, value);
		break;
	case RECORD_TASK_BEGIN:
		begin_task(to, timeline, value);
		break;
	case RECORD_TASK_END:
		if (is_in_task(timeline))
			end_innermost(to, timeline, value);
		break;
	case RECORD_THREAD_CREATE:
		if (timeline->teams->has_contingent)
			OTF2_EvtWriter_ThreadCreate(to->writer, NULL, after_call(to), contingent(to, timeline), value);
		break;
	case RECORD_THREAD_BEGIN:
		begin_thread(to, timeline, value);
		break;
	case RECORD_THREAD_END:
		end_thread(to, timeline);
		break;
	}
	return true;
}

static void cut_events(struct converter *to, void **state, uint32_t node)
{
	(void)node;
	struct timeline *timeline = *state;
	if (!timeline)
		return;
	g_hash_table_foreach_remove(timeline->held_locks, write_release, to);
	while (innermost(timeline) && innermost(timeline)->depth >= to->regions->len)
		end_innermost(to, timeline, false);
}

static void end_events(struct converter *to, void **state)
{
	struct timeline *timeline = *state;
	if (!timeline)
		return;
	end_thread(to, timeline);
	teams_free(timeline->teams);
	g_array_unref(timeline->brackets);
	g_hash_table_unref(timeline->held_locks);
	g_free(timeline);
}

#define WORDS(kind) [(kind)-RECORD_FIRST_THREADS]
const struct domain threads_domain = {
        .first_kind = RECORD_FIRST_THREADS,
        .record_words = {WORDS(RECORD_TEAM_BEGIN) = 1, WORDS(RECORD_TEAM_END) = 1, WORDS(RECORD_ACQUIRE) = 1,
                         WORDS(RECORD_RELEASE) = 1, WORDS(RECORD_TASK_CREATE) = 1, WORDS(RECORD_TASK_BEGIN) = 1,
                         WORDS(RECORD_TASK_END) = 1, WORDS(RECORD_THREAD_CREATE) = 1, WORDS(RECORD_THREAD_BEGIN) = 1,
                         WORDS(RECORD_THREAD_END) = 1, WORDS(RECORD_TEAM_AGAIN) = 1, WORDS(RECORD_LAST_BARRIER) = 1},
        .write_event = write_event,
        .cut_events = cut_events,
        .end_events = end_events,
        .open = thread_groups_open,
        .add_thread = thread_groups_add,
        .close = thread_groups_close,
};
