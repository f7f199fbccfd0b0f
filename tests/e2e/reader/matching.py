"""Matches what the locations say about messages and collectives, as MPI itself would."""
from collections import defaultdict

from otf2 import CollectiveOp

from definitions import is_self
from invalid import require

ROOTED = {"BCAST", "GATHER", "GATHERV", "SCATTER", "SCATTERV", "REDUCE"}
NO_ROOT = 2**32 - 1


def by_envelope(messages):
    queues = defaultdict(list)
    for message in sorted(messages, key=lambda message: message.order):
        queues[message.comm, message.sender, message.receiver, message.tag].append(message)
    return queues


def match_messages(timelines, partial):
    """Returns (send, receive) pairs. Messages with one envelope match in the order in which they were posted."""
    sends = by_envelope(send for timeline in timelines for send in timeline.sends)
    receives = by_envelope(receive for timeline in timelines for receive in timeline.receives)
    pairs = []
    for envelope in sends.keys() | receives.keys():
        sent, received = sends[envelope], receives[envelope]
        require(partial or len(sent) == len(received), "sent", len(sent), "received", len(received), "of", *envelope)
        pairs += zip(sent, received)
    for send, receive in pairs:
        require(send.length == receive.length, "lengths differ:", send, receive)
    return pairs


def check_operation(function, event):
    name = function.removeprefix("MPI_").upper()
    if not hasattr(CollectiveOp, name):
        name = name.removeprefix("I")
    if hasattr(CollectiveOp, name):
        require(event.collective_op == getattr(CollectiveOp, name), function, "has", event.collective_op)
    if name in ROOTED:
        require(event.root < max(len(event.communicator.group.members), 1), function, "has no valid root")
    else:
        require(event.root == NO_ROOT, function, "has a root")


def match_collectives(timelines, partial):
    """Returns each communicator's (function, operation, root) in order, which all its members must agree on."""
    sequences = defaultdict(lambda: defaultdict(list))
    for timeline in timelines:
        for _, function, event in sorted(timeline.collectives, key=lambda collective: collective[0]):
            check_operation(function, event)
            sequences[event.communicator][timeline.location.group].append((function, event.collective_op, event.root))
    agreed = {}
    for comm, by_process in sequences.items():
        agreed[comm] = longest = max(by_process.values(), key=len)
        for member in () if is_self(comm) else comm.group.members:
            own = by_process[member.group]
            require(own == (longest[:len(own)] if partial else longest),
                    member.group.name, "disagrees about the collectives of", comm)
    return agreed
