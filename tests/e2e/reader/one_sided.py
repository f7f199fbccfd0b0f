"""Checks the events of one-sided communication, and keeps what they say."""
from collections import Counter

from invalid import require

EVERY_TARGET = 2**32 - 1


class Windows:
    """What the threads of one process have open."""

    def __init__(self):
        self.open = set()
        self.operations = set()
        self.locks = set()
        self.collectives = Counter()
        self.targets = set()
        self.partners = set()


class OneSided:
    """The part of a timeline that replays RMA events. It needs `windows`."""

    def window(self, event):
        self.mpi_call()
        require(event.win in self.windows.open, "the window is not open")
        return event.win

    def on_RmaWinCreate(self, event):
        self.world_rank(event.win.comm, 0)
        require(event.win not in self.windows.open, "the window is open already")
        self.windows.open.add(event.win)

    def on_RmaWinDestroy(self, event):
        self.windows.open.remove(self.window(event))
        require(all(win is not event.win for win, _ in self.windows.operations | self.windows.locks),
                "the window still has operations or locks")

    def on_RmaCollectiveBegin(self, event):
        self.on_MpiCollectiveBegin(event)

    def on_RmaCollectiveEnd(self, event):
        require(self.mpi_call().in_collective, "never began")
        self.mpi_call().in_collective = False
        self.windows.collectives[event.win] += 1

    def operate(self, event, sent, received):
        operation = self.window(event), event.matching_id
        require(operation not in self.windows.operations, "the matching id is in use")
        self.windows.operations.add(operation)
        self.windows.targets.add((self.rank, self.world_rank(event.win.comm, event.remote)))
        self.mpi_call().totals.update(bytes_sent=sent, bytes_received=received)

    def on_RmaPut(self, event):
        self.operate(event, event.bytes, 0)

    def on_RmaGet(self, event):
        self.operate(event, 0, event.bytes)

    def on_RmaAtomic(self, event):
        self.operate(event, event.bytes_sent, event.bytes_received)

    def on_RmaOpCompleteNonBlocking(self, event):
        operation = self.window(event), event.matching_id
        require(operation in self.windows.operations, "no such operation is pending")
        self.windows.operations.remove(operation)

    def lock(self, event):
        if event.remote != EVERY_TARGET:
            self.world_rank(event.win.comm, event.remote)
        return self.window(event), event.remote

    def on_RmaRequestLock(self, event):
        require(self.lock(event) not in self.windows.locks, "locks twice")
        self.windows.locks.add(self.lock(event))

    def on_RmaReleaseLock(self, event):
        require(self.lock(event) in self.windows.locks, "releases a lock that it does not hold")
        self.windows.locks.remove(self.lock(event))

    def on_RmaSync(self, event):
        self.lock(event)

    def on_RmaGroupSync(self, event):
        require(set(event.group.members) <= set(self.window(event).comm.group.members), "partners outside the window")
        self.windows.partners.update((self.rank, self.ranks[member.group]) for member in event.group.members)


def summarise_windows(timelines, partial):
    """Targets and partners are pairs of world ranks."""
    by_process = {timeline.location.group: timeline.windows for timeline in timelines}
    each = by_process.values()
    windows = {win for own in each for win in own.collectives}
    for win in () if partial else windows:
        require(len({by_process[member.group].collectives[win] for member in win.comm.group.members}) <= 1,
                "the members disagree about the fences of", win)
    return {"windows": len(windows), "targets": sorted(pair for own in each for pair in own.targets),
            "partners": sorted(pair for own in each for pair in own.partners)}
