"""awkward_trace.py DIRECTORY: writes a trace that is hard to draw. Its ticks are microseconds."""
import sys

import otf2
from otf2 import GroupType, MetricMode, Paradigm

DEPTH = 600
NAMES = ("step 1", "phase 2.5", "level\u00a03.", "1 2 3 ", "line\u2028break", "new\u2029paragraph", "array<int, 3>")


def call(rank, name, begin, end, *records):
    region = define.region(name, paradigm=Paradigm.MPI if name.startswith("MPI_") else Paradigm.COMPILER)
    writers[rank].enter(begin, region)
    for record in records:
        record()
    writers[rank].leave(end, region)


def send(time):
    return lambda: writers[0].mpi_send(time, 1, world, 0, 8)


def receive(time):
    return lambda: writers[1].mpi_recv(time, 0, world, 0, 8)


def read_counters(time, value):
    for counter in counters:
        writers[0].metric(time, counter, value)


def write_sender():
    read_counters(0, 1)
    call(0, "MPI_Send", 10, 11, send(10))  # late
    for name in ("MPI_Bsend", "MPI_Rsend", "MPI_Ssend"):  # all in one tick, as are their receives
        call(0, name, 20, 20, send(20))
    read_counters(25, 26)
    send(30)()  # outside any call
    call(0, "MPI_Send", 40, 48, send(47))  # recorded after it was received
    for _ in range(DEPTH):
        writers[0].enter(50, recursion)
    call(0, "MPI_Send", 51, 52, send(51))
    for _ in range(DEPTH):
        writers[0].leave(53, recursion)
    read_counters(55, 86)


def write_receiver():
    call(1, "MPI_Comm_rank", 1, 1)
    call(1, "MPI_Recv", 1, 12, receive(12))
    for name in ("MPI_Mrecv", "MPI_Sendrecv", "MPI_Sendrecv_replace"):
        call(1, name, 20, 20, receive(20))
    call(1, "MPI_Recv", 29, 31, receive(31))
    call(1, "MPI_Recv", 39, 42, receive(42))
    receive(55)()
    for time, name in enumerate(NAMES, 60):
        call(1, name, time, time + 1)


with otf2.writer.open(sys.argv[1], timer_resolution=10**6) as trace:
    define = trace.definitions
    node = define.system_tree_node("n1", class_name="node")
    ranks = [define.location("thread", group=define.location_group(f"rank {rank}", system_tree_parent=node))
             for rank in range(2)]
    define.group("all", group_type=GroupType.COMM_LOCATIONS, paradigm=Paradigm.MPI, members=ranks)
    world = define.comm("world", group=define.group("world", group_type=GroupType.COMM_GROUP, paradigm=Paradigm.MPI,
                                                    members=[0, 1]))
    recursion = define.region("recurse", paradigm=Paradigm.COMPILER)
    counters = [define.metric("level", unit="m", metric_mode=MetricMode.ABSOLUTE_POINT),
                define.metric("way", unit="m", metric_mode=MetricMode.ACCUMULATED_START)]
    writers = [trace.event_writer_from_location(location) for location in ranks]
    call(0, "start", 0, 0)
    write_sender()
    write_receiver()
