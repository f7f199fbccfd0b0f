/* Finds when the two sides of each wait last met. */
#include "analyze/causes.h"
#include "analyze/channels.h"

/* Past these, an earlier meeting is taken for the last one. */
#define RECENT_GROUPS 16
#define MOST_WAITS_SEARCHED 32

struct recent_group {
	struct link instance;
	uint32_t step;
	bool has_rest;
};

struct finder {
	const struct analysis *analysis;
	uint32_t location;
	const struct timeline *line;
	struct peer *peers;
	struct recent_group groups[RECENT_GROUPS];
	unsigned group_count;
	uint32_t next_completion;
};

static void note_group(struct finder *finder, struct recent_group group)
{
	unsigned at = 0;
	while (at < finder->group_count && finder->groups[at].instance.to != group.instance.to)
		at++;
	if (at == finder->group_count && at < RECENT_GROUPS)
		finder->group_count++;
	for (at = MIN(at, RECENT_GROUPS - 1); at; at--)
		finder->groups[at] = finder->groups[at - 1];
	finder->groups[0] = group;
}

/* All members meet in these; in the others only a pair does, of which one waited. */
static inline void pass_completions(struct finder *finder, uint32_t index)
{
	const unsigned meetings =
	        1 << OP_BARRIER | 1 << OP_NXN | 1 << OP_FENCE | 1 << OP_INIT | 1 << OP_FORK | 1 << OP_TEAM_BARRIER;
	const struct timeline *line = finder->line;
	for (; finder->next_completion < line->completion_count; finder->next_completion++) {
		struct completion done = line->completions[finder->next_completion];
		if (done.step >= index)
			break;
		struct op op = line->ops[done.op];
		if (meetings >> op.type & 1 && line->links[done.op].to != TRACE_NONE &&
		    (op.step == done.step || op.type == OP_TEAM_BARRIER))
			note_group(finder,
			           (struct recent_group){line->links[done.op], op.step, op.type != OP_TEAM_BARRIER});
	}
}

/* As in Scalasca, so that the costs compare. */
static inline bool leaves_rest(const struct wait *wait, bool on_waiting_side)
{
	return wait->kind != WAIT_OMP_BARRIER && !(on_waiting_side && wait->kind == WAIT_LATE_RECEIVER);
}

static inline void consider(struct meeting *last, struct meeting meeting, const struct wait *wait)
{
	if (meeting.own + 1 > last->own + 1 && meeting.own < wait->step && meeting.other < wait->cause_step)
		*last = meeting;
}

static inline void consider_groups(const struct finder *finder, struct meeting *last, const struct wait *wait)
{
	const struct analysis *analysis = finder->analysis;
	const struct trace_location *place = &analysis->trace->locations[wait->cause];
	for (unsigned i = 0; i < finder->group_count && finder->groups[i].step + 1 > last->own + 1; i++) {
		struct link instance = finder->groups[i].instance;
		bool has_rest = finder->groups[i].has_rest;
		const struct member *member = member_find(group_at(analysis, instance.to), place->rank, place->thread);
		if (member && instance.op < member->count && member->ends[instance.op].location == wait->cause)
			consider(last,
			         (struct meeting){finder->groups[i].step, member->ends[instance.op].step, has_rest,
			                          has_rest},
			         wait);
	}
}

static inline struct meeting find_meeting(struct finder *finder, const struct wait *wait, struct blame *blame)
{
	const struct timeline *other = &finder->analysis->timelines[wait->cause];
	struct peer *peer = &finder->peers[wait->cause];
	struct meeting last = {.own = TRACE_NONE, .other = TRACE_NONE};
	if (peer->owner == finder->location + 1)
		consider(&last, peer->met, wait);
	pass_completions(finder, wait->step);
	consider_groups(finder, &last, wait);
	uint32_t end = waits_before(other, wait->cause_step), first = end;
	for (; first && end - first < MOST_WAITS_SEARCHED && other->waits[first - 1].step + 1 > last.other + 1;
	     first--) {
		const struct wait *earlier = &other->waits[first - 1];
		if (earlier->cause != finder->location || !wait_spreads(earlier->kind) ||
		    earlier->cause_step >= wait->step)
			continue;
		consider(&last,
		         (struct meeting){earlier->cause_step, earlier->step, leaves_rest(earlier, false),
		                          leaves_rest(earlier, true)},
		         wait);
		break;
	}
	*blame = (struct blame){.first_wait = waits_before(other, last.other + 1), .end_wait = end};
	return last;
}

/* First the marks of the cause's waits are fetched, and then the last of those. */
PREFETCHER prefetch_causes(const struct analysis *analysis, const struct wait *near, const struct wait *far)
{
	__builtin_prefetch(&analysis->timelines[far->cause].marks[far->cause_step >> STEP_BLOCK_BITS]);
	const struct timeline *other = &analysis->timelines[near->cause];
	uint32_t end = waits_before(other, near->cause_step);
	if (end) {
		__builtin_prefetch(&other->waits[end - 1].cause_step);
		__builtin_prefetch(&other->waits[end - MIN(end, 4)]);
	}
}

/* The meeting is close to the one at hand. */
PREFETCHER prefetch_meeting(const struct finder *finder, const struct wait *wait)
{
	const struct analysis *analysis = finder->analysis;
	if (!finder->group_count)
		return;
	struct link instance = finder->groups[0].instance;
	const struct group *group = group_at(analysis, instance.to);
	uint32_t rank = analysis->trace->locations[wait->cause].rank;
	if (rank < group->member_count && instance.op + WAITS_AHEAD < group->members[rank].count) {
		__builtin_prefetch(&group->members[rank].ends[instance.op]);
		__builtin_prefetch(&group->members[rank].ends[instance.op + WAITS_AHEAD]);
	}
}

void meetings_find(const struct analysis *analysis, uint32_t location, struct peer *peers, struct meeting *meetings,
                   struct blame *blames)
{
	const struct timeline *line = &analysis->timelines[location];
	struct finder finder = {.analysis = analysis, .location = location, .line = line, .peers = peers};
	for (uint32_t i = 0; i < line->wait_count; i++) {
		const struct wait *wait = &line->waits[i];
		if (i + 2 * WAITS_AHEAD < line->wait_count) {
			prefetch_causes(analysis, wait + WAITS_AHEAD, wait + 2 * WAITS_AHEAD);
			prefetch_meeting(&finder, wait + WAITS_AHEAD);
		}
		if (!wait_has_cost(wait))
			continue;
		meetings[i] = find_meeting(&finder, wait, &blames[i]);
		if (wait_spreads(wait->kind) && !wait->goes_on) {
			peers[wait->cause].owner = location + 1;
			peers[wait->cause].met = (struct meeting){wait->step, wait->cause_step, leaves_rest(wait, true),
			                                          leaves_rest(wait, false)};
		}
	}
}
