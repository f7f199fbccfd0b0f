"""Checks the events of OpenMP teams, tasks and locks, and of plain threads, on each location and between them."""
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from otf2 import Paradigm, RegionRole

from invalid import require


@dataclass
class Membership:
    """One thread's part in one instance of a team."""
    team: object
    depth: int
    begin: int
    task: tuple
    fork: int = None
    end: int = None
    join: int = None


@dataclass
class ThreadState:
    open: list = field(default_factory=list)
    ended: list = field(default_factory=list)
    fork: int = None
    joins: Membership = None
    held: dict = field(default_factory=dict)
    acquired: list = field(default_factory=list)
    tasks: dict = field(default_factory=lambda: defaultdict(list))
    created: dict = field(default_factory=dict)
    begun: list = field(default_factory=list)
    is_running: bool = False


class Threads:
    """Handlers for a Timeline."""

    @cached_property
    def thread(self):
        return ThreadState()

    def rank_in(self, comm, paradigm):
        require(comm.group.paradigm == paradigm and self.location in comm.group.members, "not a member of", comm)
        require(all(member.group is self.location.group for member in comm.group.members), "spans processes:", comm)
        return comm.group.members.index(self.location)

    def on_ThreadFork(self, event):
        require(self.thread.fork is None and not self.thread.joins, "forks twice")
        self.thread.fork = event.time

    def on_ThreadTeamBegin(self, event):
        state, rank = self.thread, self.rank_in(event.thread_team, Paradigm.OPENMP)
        require((rank == 0) == (state.fork is not None), "the primary, and only it, forks")
        state.open.append(Membership(event.thread_team, len(self.stack), event.time, (rank, 0), state.fork))
        state.fork = None

    def membership(self, event):
        require(self.thread.open and self.thread.open[-1].team is event.thread_team, "not the innermost team")
        return self.thread.open[-1]

    def on_ThreadTeamEnd(self, event):
        membership = self.membership(event)
        require(membership.depth == len(self.stack), "a team ends in other regions than it began")
        require(membership.task[1] == 0, "a team ends in an explicit task")
        membership.end = event.time
        self.thread.ended.append(self.thread.open.pop())
        self.thread.joins = membership if membership.fork is not None else None

    def on_ThreadJoin(self, event):
        require(self.thread.joins, "joins no team")
        self.thread.joins.join = event.time
        self.thread.joins = None

    def note_task(self, event, what):
        self.membership(event)
        task = event.creating_thread, event.generation_number
        self.thread.tasks[what].append((event.thread_team, *task))
        return task

    def on_ThreadTaskCreate(self, event):
        creator, generation = self.note_task(event, "created")
        require(generation and creator == self.rank_in(event.thread_team, Paradigm.OPENMP), "not this thread's task")

    def on_ThreadTaskSwitch(self, event):
        self.membership(event).task = self.note_task(event, "run")

    def on_ThreadTaskComplete(self, event):
        require(self.membership(event).task == self.note_task(event, "completed"), "not the running task")

    def on_ThreadAcquireLock(self, event):
        require(event.lock_id not in self.thread.held, "holds the lock already")
        require(self.stack and self.stack[-1].region.region_role in (RegionRole.CRITICAL, RegionRole.WRAPPER),
                "acquires a lock outside any wait for one")
        self.thread.held[event.lock_id] = event.acquisition_order
        self.thread.acquired.append((event.lock_id, event.acquisition_order, event.time))

    def on_ThreadReleaseLock(self, event):
        require(self.thread.held.pop(event.lock_id, None) == event.acquisition_order, "does not hold the lock")

    def on_ThreadCreate(self, event):
        self.rank_in(event.thread_contingent, Paradigm.PTHREAD)
        self.thread.created[event.thread_contingent, event.sequence_count] = event.time

    def on_ThreadBegin(self, event):
        self.rank_in(event.thread_contingent, Paradigm.PTHREAD)
        require(not self.thread.is_running and not self.stack, "a thread begins inside another")
        self.thread.is_running = True
        self.thread.begun.append(((event.thread_contingent, event.sequence_count), event.time))

    def on_ThreadEnd(self, event):
        require(self.thread.is_running and not self.stack, "ends no thread, or inside a region")
        self.thread.is_running = False


def match_instance(memberships):
    primary = next(membership for membership in memberships if membership.fork is not None)
    for membership in memberships:
        require(primary.fork <= membership.begin and membership.end <= primary.join, "outside its fork and join:",
                membership)


def match_teams(states, partial):
    """Returns the number of instances for each size of team."""
    by_team = defaultdict(lambda: defaultdict(list))
    for index, state in enumerate(states):
        for membership in state.ended:
            by_team[membership.team][index].append(membership)
    sizes = Counter()
    for team, members in by_team.items():
        counts = [len(memberships) for memberships in members.values()]
        sizes[len(team.group.members)] += max(counts)
        if not partial:
            require(counts == counts[:1] * len(team.group.members), "the members disagree about", team)
            for instance in zip(*members.values()):
                match_instance(instance)
    return dict(sorted(sizes.items()))


def match_locks(timelines, partial):
    """Returns how often each lock was acquired."""
    by_lock = defaultdict(list)
    for timeline in timelines:
        for lock, order, time in timeline.thread.acquired:
            by_lock[timeline.location.group, lock].append((order, time))
    for lock, acquisitions in by_lock.items():
        orders, times = zip(*sorted(acquisitions))
        require(times == tuple(sorted(times)), "the order of acquisitions is not that of time:", *lock)
        require(partial or orders == tuple(range(1, len(orders) + 1)), "acquisitions are missing:", *lock)
    return sorted(len(acquisitions) for acquisitions in by_lock.values())


def match_tasks(states, partial):
    created, run, completed = ([task for state in states for task in state.tasks[what] if task[2]]
                               for what in ("created", "run", "completed"))
    require(len(set(created)) == len(created), "two tasks have one id")
    require(len(set(completed)) == len(completed), "a task completes twice")
    require(partial or set(run) <= set(created), "a task runs that nobody created")
    return {"created": len(created), "completed": len(completed)}


def match_plain_threads(states, partial):
    created = {thread: time for state in states for thread, time in state.created.items()}
    begun = [each for state in states for each in state.begun]
    require(len(dict(begun)) == len(begun), "a thread begins twice")
    for thread, time in begun:
        require(created[thread] <= time if thread in created else partial, "begins before its creation:", *thread)
    return len(begun)


def summarise_threads(timelines, partial):
    states = [timeline.thread for timeline in timelines]
    for timeline, state in zip(timelines, states):
        require(not (state.open or state.joins or state.held or state.is_running) and state.fork is None,
                "a team, a lock or a thread is left open on", timeline.location._ref)
    return {"teams": match_teams(states, partial), "locks": match_locks(timelines, partial),
            "tasks": match_tasks(states, partial), "begun": match_plain_threads(states, partial)}
