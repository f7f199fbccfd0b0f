"""Matches what the locations say about messages and collectives, as MPI itself would."""
from collections import defaultdict

from otf2 import CollectiveOp

from definitions import all_members, is_self, peers, sides
from invalid import require

ROOTED = {"BCAST", "GATHER", "GATHERV", "SCATTER", "SCATTERV", "REDUCE"}
NO_ROOT = 2**32 - 1
ROOT_IS_SELF, ROOT_IS_ON_THIS_SIDE = NO_ROOT - 1, NO_ROOT - 2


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
    is_rooted = any(event.collective_op == getattr(CollectiveOp, rooted) for rooted in ROOTED)
    require(is_rooted == (event.root != NO_ROOT), function, "has the root", event.root)


def root_of(event, timeline):
    """Across an intercommunicator it is a world rank, and None for those beside the root, who cannot tell."""
    is_inter = len(sides(event.communicator)) > 1
    if event.root == NO_ROOT:
        return NO_ROOT
    if is_inter and event.root in (ROOT_IS_SELF, ROOT_IS_ON_THIS_SIDE):
        return timeline.rank if event.root == ROOT_IS_SELF else None
    require(event.root < len(peers(event.communicator, timeline.location)), "no such root in", event.communicator)
    return timeline.world_rank(event.communicator, event.root) if is_inter else event.root


def agrees(own, agreed):
    return all(one == other or one == (*other[:2], None) for one, other in zip(own, agreed))


def match_collectives(timelines, partial):
    """Returns each communicator's (function, operation, root) in order, which all its members must agree on."""
    sequences = defaultdict(lambda: defaultdict(list))
    collectives = [(*collective, timeline) for timeline in timelines for collective in timeline.collectives]
    for _, function, event, timeline in sorted(collectives, key=lambda collective: collective[0]):
        check_operation(function, event)
        sequences[event.communicator][timeline.location.group].append(
            (function, event.collective_op, root_of(event, timeline)))
    agreed = {}
    for comm, by_process in sequences.items():
        agreed[comm] = longest = max(by_process.values(),
                                     key=lambda own: (len(own), sum(root is not None for *_, root in own)))
        for member in () if is_self(comm) else all_members(comm):
            own = by_process[member.group]
            require(agrees(own, longest) and (partial or len(own) == len(longest)),
                    member.group.name, "disagrees about the collectives of", comm)
    return agreed
