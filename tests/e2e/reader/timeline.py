"""Replays the events of one location, checks their order and keeps what they say."""
import os
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

from otf2 import Paradigm
from otf2.definitions import SourceCodeLocation

from definitions import peers
from invalid import require
from one_sided import OneSided, Windows
from threads import Threads


@dataclass
class Call:
    region: object
    totals: Counter
    in_collective: bool = False


@dataclass
class Message:
    """One side's view. Ranks are those of the world."""
    order: int
    comm: object
    sender: int
    receiver: int
    tag: int
    length: int
    time: int


@dataclass
class Request:
    kind: str
    order: int
    call: Call
    send: Message
    sends: list


@lru_cache(maxsize=None)
def path_of(context):
    return path_of(context.parent) + (context.region,) if context else ()


@lru_cache(maxsize=None)
def site_name(source):
    return source and f"{os.path.basename(source.file)}:{source.line_number}"


@lru_cache(maxsize=None)
def shared_by(process):
    """Any thread may complete a request or use a window. The counter puts the events of all of them in one order."""
    return {}, Windows(), count()


class Timeline(Threads, OneSided):
    def __init__(self, location, ranks):
        self.location = location
        self.ranks = ranks
        self.rank = ranks.get(location.group)
        self.events = 0
        self.time = 0
        self.kinds = Counter()
        self.stack = []
        self.path = ()
        self.requests, self.windows, self.turns = shared_by(location.group)
        self.turn = 0
        self.sends = []
        self.receives = []
        self.collectives = []
        self.calls = defaultdict(Counter)
        self.sampled_paths = Counter()

    def replay(self, event):
        require(event.time >= self.time, "time runs backwards")
        self.time = event.time
        self.events += 1
        self.turn = next(self.turns)
        kind = type(event).__name__
        self.kinds[kind] += 1
        handler = getattr(self, "on_" + kind, None)
        if handler:
            handler(event)

    def finish(self, partial):
        declared = self.location.number_of_events
        require(self.events == declared, "events:", self.events, "declared:", declared)
        require(not self.stack, "never left:", *(call.region.name for call in self.stack))
        require(partial or not self.requests, "requests never completed:", *list(self.requests)[:10])

    def enter(self, event, region, source):
        attributes = {attribute.name: value for attribute, value in (event.attributes or {}).items()}
        source = next((value for value in attributes.values() if isinstance(value, SourceCodeLocation)), source)
        is_mpi = region.paradigm == Paradigm.MPI
        require(is_mpi or not region.name.startswith("MPI_"), "not of the MPI paradigm:", region.name)
        totals = self.calls[region.name, site_name(source)] if is_mpi else Counter()
        totals["calls"] += attributes.get("strail::calls", 1)
        totals["entries"] += 1
        totals["ticks"] -= event.time
        self.stack.append(Call(region, totals))

    def leave(self, event, region):
        require(self.stack and self.stack[-1].region is region, "leaves what is not the innermost region")
        call = self.stack.pop()
        require(not call.in_collective, "leaves inside a collective")
        call.totals["ticks"] += event.time

    def on_Enter(self, event):
        self.enter(event, event.region, None)

    def on_Leave(self, event):
        self.leave(event, event.region)

    def unwind(self, event):
        """The unwind distance is one more than the number of frames that are new."""
        path = path_of(event.calling_context)
        kept = len(path) - max(event.unwind_distance - 1, 0)
        require(0 <= kept <= len(self.path) and path[:kept] == self.path[:kept], "impossible unwind distance")
        require(all(call.region in path[:kept] for call in self.stack), "the stack lacks an open region")
        self.path = path

    def on_CallingContextEnter(self, event):
        context = event.calling_context
        require(event.unwind_distance >= 2, "enters no new frame")
        self.unwind(event)
        source = context.source_code_location or context.parent and context.parent.source_code_location
        self.enter(event, context.region, source)

    def on_CallingContextLeave(self, event):
        self.leave(event, event.calling_context.region)
        self.path = path_of(event.calling_context)[:-1]

    def on_CallingContextSample(self, event):
        self.unwind(event)
        self.sampled_paths[";".join(region.name for region in self.path)] += 1

    def mpi_call(self):
        require(self.stack and self.stack[-1].region.paradigm == Paradigm.MPI, "outside any MPI call")
        return self.stack[-1]

    def world_rank(self, comm, member):
        members = peers(comm, self.location)
        require(member < len(members), "no such member of", comm)
        return self.ranks[members[member].group]

    def start_request(self, event, kind, send=None):
        require(event.request_id not in self.requests, "the request id is in use")
        self.requests[event.request_id] = Request(kind, self.turn, self.mpi_call(), send, self.sends)

    def end_request(self, event, *kinds):
        self.mpi_call()
        request = self.requests.pop(event.request_id, None)
        require(request and request.kind in kinds, "no such request is pending")
        return request

    def on_MpiSend(self, event):
        receiver = self.world_rank(event.communicator, event.receiver)
        self.sends.append(Message(self.turn, event.communicator, self.rank, receiver, event.msg_tag,
                                  event.msg_length, event.time))
        self.mpi_call().totals["bytes_sent"] += event.msg_length

    def receive(self, event, order):
        sender = self.world_rank(event.communicator, event.sender)
        self.receives.append(Message(order, event.communicator, sender, self.rank, event.msg_tag, event.msg_length,
                                     event.time))
        self.mpi_call().totals["bytes_received"] += event.msg_length

    def on_MpiRecv(self, event):
        self.receive(event, self.turn)

    def on_MpiIsend(self, event):
        self.on_MpiSend(event)
        self.start_request(event, "send", self.sends[-1])

    def on_MpiIsendComplete(self, event):
        self.end_request(event, "send")

    def on_MpiIrecvRequest(self, event):
        self.start_request(event, "receive")

    def on_MpiIrecv(self, event):
        self.receive(event, self.end_request(event, "receive").order)

    def on_MpiRequestTest(self, event):
        require(event.request_id in self.requests, "no such request is pending")

    def on_MpiRequestCancelled(self, event):
        request = self.end_request(event, "send", "receive")
        if request.send:
            request.sends.remove(request.send)

    def collective(self, event, order, call):
        self.world_rank(event.communicator, 0)
        self.collectives.append((order, call.region.name, event))
        call.totals["bytes_sent"] += event.size_sent
        call.totals["bytes_received"] += event.size_received

    def on_MpiCollectiveBegin(self, event):
        require(not self.mpi_call().in_collective, "begins twice")
        self.mpi_call().in_collective = True

    def on_MpiCollectiveEnd(self, event):
        require(self.mpi_call().in_collective, "never began")
        self.mpi_call().in_collective = False
        self.collective(event, self.turn, self.mpi_call())

    def on_NonBlockingCollectiveRequest(self, event):
        self.start_request(event, "collective")

    def on_NonBlockingCollectiveComplete(self, event):
        request = self.end_request(event, "collective")
        self.collective(event, request.order, request.call)
