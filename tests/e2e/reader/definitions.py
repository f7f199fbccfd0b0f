"""The conventions for definitions that Score-P follows and Scalasca relies on.

The bindings themselves refuse a definition that refers to a later one.
"""
import os

import _otf2
from otf2 import GroupType, LocationType, Paradigm
from otf2.definitions import Comm, InterComm

from invalid import require

COMPLETE = "OTF2::MPI_COMMUNICATION_COMPLETE"

# In the bindings of OTF2 3.0 an intercommunicator has the fields of Comm before its own, and so cannot be read.
if any(field.name == "group" for field in InterComm._fields):
    InterComm._fields = (Comm._fields[0], *InterComm._fields[-4:-2], *Comm._fields[-2:])


def check_locations(definitions, anchor):
    directory = os.path.splitext(anchor)[0]
    for location in definitions.locations:
        require(location.type == LocationType.CPU_THREAD, "not a CPU thread:", location)
        for suffix in ("evt", "def"):
            path = f"{directory}/{location._ref}.{suffix}"
            require(os.path.exists(path), "missing:", path)
        node = location.group.system_tree_parent
        require(node.class_name == "node", "a process is not on a node:", location.group)
        require(node.parent and node.parent.class_name == "machine", "a node is not in a machine:", node)


def world_ranks(definitions):
    """Returns the rank of each process, which is empty for a program without MPI."""
    groups = [group for group in definitions.groups if group.paradigm == Paradigm.MPI]
    if not groups:
        return {}
    world, *others = groups
    require(world.group_type == GroupType.COMM_LOCATIONS, "the first MPI group is", world.group_type)
    require(all(group.group_type != GroupType.COMM_LOCATIONS for group in others), "two lists of MPI locations")
    ranks = {location.group: rank for rank, location in enumerate(world.members)}
    require(len(ranks) == len(world.members), "a process has two ranks")
    return ranks


def check_communicators(definitions):
    for comm in definitions.comms:
        members = all_members(comm)
        require(len(set(members)) == len(members), "a member is listed twice in", comm)
        if comm.parent:
            require(comm._ref > comm.parent._ref, "id not above the parent's:", comm)
            require(is_self(comm.parent) or set(members) <= set(all_members(comm.parent)),
                    "members outside the parent:", comm)


def sides(comm):
    return (comm.groupA, comm.groupB) if isinstance(comm, InterComm) else (comm.group,)


def all_members(comm):
    return [member for side in sides(comm) for member in side.members]


def peers(comm, location):
    """Returns the locations that ranks mean to a member: on an intercommunicator, those of the other side."""
    if is_self(comm):
        return [location]
    for own, other in zip(sides(comm), reversed(sides(comm))):
        if any(member.group is location.group for member in own.members):
            return other.members
    return require(False, "not a member of", comm)


def is_self(comm):
    return sides(comm)[0].group_type == GroupType.COMM_SELF


def claims_completeness(trace):
    try:
        return _otf2.Reader_GetBoolProperty(trace.handle, COMPLETE)
    except _otf2.Error:
        return False
