#include "runtime/omp/team.h"

#include "runtime/omp/memory.h"
#include "runtime/stage.h"

#include <inttypes.h>
#include <sys/param.h>

static atomic_uint team_count;

COLD static struct team *add_team(struct team **place, struct team *outer)
{
	void *_Atomic memory = NULL;
	struct team *team = memory_map_once(&memory, sizeof(*team));
	if (team) {
		team->id = team_count++;
		team->outer = outer;
	}
	return *place = team;
}

INLINE struct team *next_team(struct omp_state *omp)
{
	struct team **place = omp->led ? &omp->led->inner : &omp->outermost;
	if (unlikely(omp->unrecorded))
		return NULL;
	return likely(*place) ? *place : add_team(place, omp->led);
}

INLINE struct fork *describe_fork(const struct thread *thread, struct team *team)
{
	struct fork *fork = &team->forks[hash_spread(thread->node) >> (64 - TEAM_FORK_BITS)];
	SET_IF_CHANGED(fork->team, team);
	SET_IF_CHANGED(fork->fork_key, record_pair(thread->node, thread->index));
	SET_IF_CHANGED(fork->code_key, thread->nodes[thread->node].key);
	return fork;
}

/* A reading of the clock waits for all that comes before it, so it comes first unless the stack has to be walked. */
INLINE const struct site *find_site_and_time(struct thread *thread, struct team *team, struct caller caller,
                                             uintptr_t address)
{
	team->fork_ticks = now_ticks();
	const struct site *site = site_at_hand(thread, NODE_OMP_PARALLEL, address, caller);
	if (likely(site && thread->scope->sp >= caller.sp))
		return site;
	region_unwind(thread, caller.sp);
	site = caller.return_address ? site_find(thread, NODE_OMP_PARALLEL, address, caller) : NULL;
	team->fork_ticks = now_ticks();
	return site;
}

struct fork *team_fork(struct caller caller, uintptr_t address)
{
	if (unlikely(!self || !self->omp.outermost) && !process_earn_run())
		return NULL;
	struct thread *thread = region_open(caller);
	if (!thread)
		return NULL;
	struct team *team = next_team(&thread->omp);
	if (unlikely(!team)) {
		thread->omp.unrecorded++;
		call_close(thread);
		return NULL;
	}
	const struct site *site = find_site_and_time(thread, team, caller, address);
	thread->node = site ? site->node : site_without_caller(thread, thread->context, NODE_OMP_PARALLEL, address);
	team->caller_sp = caller.sp + (site ? site->sp_offset : 0);
	thread->omp.led = team;
	thread->omp.is_forking = true;
	return describe_fork(thread, team);
}

/* Returns NULL for a team that is too large. */
INLINE struct thread_header **roster(struct team *team, uint32_t size)
{
	if (size == 1)
		return &team->only_member;
	struct thread_header **rosters =
	        memory_on_demand(&team->rosters, sizeof(void *) * TEAM_SIZE_MAX * (TEAM_SIZE_MAX + 1) / 2);
	return likely(rosters && size <= TEAM_SIZE_MAX) ? rosters + size * (size - 1) / 2 : NULL;
}

COLD static void announce(const struct thread *thread, const struct team *team, uint32_t rank, uint32_t size)
{
	if (process.traces && !thread->header->trace_end_ticks)
		stage_fact(FACT_TEAM_MEMBER, "%u %u %" PRIu64 " %u %u", team->id, size, team->joined_ticks, rank,
		           thread->index);
}

/* Rosters seldom change, so they stay in everybody's cache. `thread` is NULL for one that is not recorded. */
INLINE void take_place(struct thread *thread, struct team *team, uint32_t rank, uint32_t size)
{
	struct thread_header **members = roster(team, size);
	struct thread_header *header = thread ? tally_header(thread) : NULL;
	if (likely(!members || members[rank] == header))
		return;
	members[rank] = header;
	if (thread)
		announce(thread, team, rank, size);
}

__attribute__((noinline)) static void begin_team_in_steps(struct thread *thread, uint64_t team, uint32_t node,
                                                          uintptr_t frame_limit, uint64_t ticks)
{
	if (thread->tracing)
		thread->omp.logged_team = team + 1;
	construct_log_at(thread, RECORD_TEAM_BEGIN, team, ticks);
	construct_push(thread, NODE_OMP_PARALLEL, node, frame_limit, ticks);
}

/* Whether one record may stand for several, or none is due. A trace that has ended counts each that it lacks. */
INLINE bool logs_briefly(const struct thread *thread)
{
	return thread->tracing ? !thread->header->fold.sites : !thread->header->trace_end_ticks;
}

/* Enters the team and its region. */
INLINE void begin_team(struct thread *thread, const struct team *team, uint32_t size, uint32_t node,
                       uintptr_t frame_limit, uint64_t ticks)
{
	uint64_t value = record_pair(team->id, team_place(thread->omp.rank, size)), gap = ticks - thread->logged_ticks;
	bool is_new = thread->tracing && (thread->omp.logged_team != value + 1 || gap >> 2 * RECORD_TIME_BITS);
	struct scope scope = construct_scope(thread, NODE_OMP_PARALLEL, node, frame_limit);
	if (unlikely(is_new || !node || !logs_briefly(thread) || !region_push_unlogged(thread, scope, ticks))) {
		begin_team_in_steps(thread, value, node, frame_limit, ticks);
	} else if (thread->tracing) {
		thread->logged_ticks = ticks;
		log_word(thread, (enum record_kind)RECORD_TEAM_AGAIN, node | gap << NODE_BITS);
	}
}

/* Leaves the last barrier, the region and the team at once, as nearly all teams end. Else returns false. */
INLINE bool end_team_at_once(struct thread *thread, uint64_t ticks)
{
	struct scope *barrier = thread->scope, *region = barrier - 1;
	if (unlikely(barrier->kind != NODE_OMP_IMPLICIT_BARRIER || region->kind != NODE_OMP_PARALLEL ||
	             !barrier->node || !region->node || thread->context == CONTEXT_PAUSED || !logs_briefly(thread)))
		return false;
	uint64_t duration = ticks - thread->logged_ticks;
	if (thread->tracing && unlikely(!log_can_join_enter(thread, duration)))
		return false;
	thread->scope = region - 1;
	thread->context = thread->node = thread->scope->context;
	tally_add(thread, &thread->nodes[barrier->node].ticks, ticks);
	tally_add(thread, &thread->nodes[region->node].ticks, ticks);
	HEADER_SET(thread, alive_ticks, ticks);
	if (thread->tracing) {
		log_join_enter(thread, (enum record_kind)RECORD_LAST_BARRIER, duration);
		thread->logged_ticks = ticks;
	}
	return true;
}

/* Leaves the team and, unless it is NULL, `region`. */
__attribute__((noinline)) static void end_team_in_steps(struct thread *thread, const struct scope *region,
                                                        uint64_t ticks)
{
	while (region && thread->scope >= region)
		region_pop(thread, ticks);
	construct_log(thread, RECORD_TEAM_END, 0);
}

void team_lead(uint32_t size, uintptr_t frame_limit)
{
	struct thread *thread = self;
	if (!thread || !thread->omp.is_forking)
		return;
	struct team *team = thread->omp.led;
	team->size = size;
	team->outer_rank = thread->omp.rank;
	thread->omp.rank = 0;
	thread->omp.is_forking = false;
	take_place(thread, team, 0, size);
	begin_team(thread, team, size, thread->node, frame_limit ? frame_limit : team->caller_sp - 1, team->fork_ticks);
	call_close(thread);
}

INLINE void quit(struct thread *thread, uint64_t ticks)
{
	const struct thread_header *header = thread->header;
	if (!thread->omp.rank)
		return;
	uint64_t joined_ticks = header_is_idle(header) ? MIN(header->joined_ticks, ticks) : ticks;
	joined_ticks = MAX(joined_ticks, thread->scope->enter_ticks);
	HEADER_SET(thread, parked_ticks, 0);
	if (unlikely(thread->scope != thread->scopes + 2 || !end_team_at_once(thread, joined_ticks)))
		end_team_in_steps(thread, thread->scopes + 1, joined_ticks);
	if (likely(thread->context != CONTEXT_PAUSED && ticks > joined_ticks))
		tally_add(thread, &header->idle_ticks, ticks - joined_ticks);
	thread->omp.rank = 0;
}

void team_quit(struct thread *thread, uint64_t ticks)
{
	quit(thread, ticks);
}

void team_leave_pool(struct caller caller)
{
	struct thread *thread = self;
	if (!thread)
		return;
	call_occupy(thread, caller);
	team_quit(thread, now_ticks());
	call_close(thread);
}

/* The profile shows a worker's region at the path that it has on the primary. */
INLINE uint32_t forked_node(struct thread *thread, const struct fork *fork)
{
	if (unlikely(thread->context == CONTEXT_PAUSED || !(uint32_t)fork->fork_key))
		return 0;
	if (unlikely(thread->context))
		return tree_child(thread, thread->context, NODE_OMP_PARALLEL, fork->code_key);
	struct found_node *found = &thread->omp.regions[fork - fork->team->forks];
	if (unlikely(found->by != fork->fork_key)) {
		uint32_t parent = tree_find_or_add(thread, 0, NODE_FORK, fork->fork_key);
		found->node = tree_find_or_add(thread, parent, NODE_OMP_PARALLEL, fork->code_key);
		found->by = found->node ? fork->fork_key : 0;
	}
	return found->node;
}

void team_follow(struct caller caller, const struct fork *fork, uint32_t rank, uint32_t size)
{
	struct team *team = fork->team;
	struct thread *thread = likely(self) ? self : thread_enrol();
	if (unlikely(!thread)) {
		take_place(NULL, team, rank, size);
		return;
	}
	/* Unlike region_open(): the last team ended before the gate last changed. */
	call_occupy(thread, caller);
	uint64_t ticks = now_ticks();
	take_place(thread, team, rank, size);
	quit(thread, ticks);
	if (gate_has_changed(thread)) {
		gate_follow(thread);
		ticks = now_ticks();
	}
	thread->omp.rank = rank;
	begin_team(thread, team, size, forked_node(thread, fork), caller.sp - 1, ticks);
	call_close(thread);
}

/* Returns the innermost parallel region, or NULL, having left what was still open in it. */
INLINE struct scope *leave_body(struct thread *thread, uint64_t ticks)
{
	struct scope *region = construct_find(thread, NODE_OMP_PARALLEL);
	while (region && thread->scope > region)
		region_pop(thread, ticks);
	return region;
}

/* In a region that is recorded, or was until a pause. */
INLINE uint32_t barrier_node(struct thread *thread)
{
	struct found_node *found = &thread->omp.barriers[thread->context % (1U << TEAM_FORK_BITS)];
	if (unlikely(found->by != thread->context)) {
		found->node = construct_node_within(thread, NODE_OMP_IMPLICIT_BARRIER);
		found->by = found->node ? thread->context : 0;
	}
	return found->node;
}

void team_arrive(struct caller caller)
{
	struct thread *thread = region_open(caller);
	if (!thread)
		return;
	uint64_t ticks = now_ticks();
	const struct scope *region = leave_body(thread, ticks);
	if (region && region->node)
		construct_push(thread, NODE_OMP_IMPLICIT_BARRIER, barrier_node(thread), 0, ticks);
	if (thread->omp.rank)
		HEADER_SET(thread, parked_ticks, thread->header->joined_ticks + 1);
	call_close(thread);
}

INLINE void dismiss_workers(struct team *team, uint64_t ticks)
{
	struct thread_header **members = roster(team, team->size);
	for (uint32_t rank = 1; members && rank < team->size; rank++)
		if (members[rank])
			members[rank]->joined_ticks = ticks;
}

void team_join(struct caller caller)
{
	struct thread *thread = region_open(caller);
	if (!thread)
		return;
	struct team *team = thread->omp.led;
	if (unlikely(thread->omp.unrecorded)) {
		thread->omp.unrecorded--;
	} else if (likely(team)) {
		uint64_t ticks = now_ticks();
		dismiss_workers(team, team->joined_ticks = ticks);
		if (!end_team_at_once(thread, ticks))
			end_team_in_steps(thread, construct_find(thread, NODE_OMP_PARALLEL), ticks);
		thread->omp.rank = team->outer_rank;
		thread->omp.led = team->outer;
	}
	call_close(thread);
}
