"""flawed_trace.py DIRECTORY FLAW: writes a trace of one message and one barrier, with that flaw or with "none"."""
import sys

import otf2
from otf2 import CollectiveOp, GroupType, Paradigm

directory, flaw = sys.argv[1:]


def define_ranks(definitions):
    machine = definitions.system_tree_node("cluster", class_name="machine")
    node = definitions.system_tree_node("n1", class_name="host" if flaw == "node_class" else "node", parent=machine)
    processes = [definitions.location_group(f"rank {rank}", system_tree_parent=node) for rank in range(2)]
    return [definitions.location("thread", group=process) for process in processes]


def define_world(definitions, locations):
    definitions.group("all", group_type=GroupType.COMM_LOCATIONS, paradigm=Paradigm.MPI, members=locations)
    group = definitions.group("world", group_type=GroupType.COMM_GROUP, paradigm=Paradigm.MPI, members=[0, 1])
    return definitions.comm("world", group=group)


def write_send(writer, region, world):
    writer.enter(1, region)
    writer.mpi_isend(2, 1, world, 5, 8, 1)
    if flaw != "request":
        writer.mpi_isend_complete(3, 1)
    writer.leave(4, region)


def write_receive(writer, region, world):
    writer.enter(1, region)
    writer.mpi_recv(3, 0, world, 6 if flaw == "tag" else 5, 4 if flaw == "length" else 8)
    if flaw != "unbalanced":
        writer.leave(4, region)


def write_barrier(writer, region, world):
    writer.enter(5, region)
    writer.mpi_collective_begin(5)
    writer.mpi_collective_end(6, CollectiveOp.BARRIER, world, 2**32 - 1, 0, 0)
    writer.leave(6, region)


with otf2.writer.open(directory, timer_resolution=1) as trace:
    ranks = define_ranks(trace.definitions)
    comm = define_world(trace.definitions, ranks)
    send, receive, barrier = (trace.definitions.region(name, paradigm=Paradigm.MPI)
                              for name in ("MPI_Isend", "MPI_Recv", "MPI_Barrier"))
    writers = [trace.event_writer_from_location(location) for location in ranks]
    write_send(writers[0], send, comm)
    write_receive(writers[1], receive, comm)
    for each in writers[:1] if flaw == "collective" else writers:
        write_barrier(each, barrier, comm)
    if flaw == "uncounted":
        ranks[1]._number_of_events_written = 0
