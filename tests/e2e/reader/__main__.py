"""Checks an OTF2 archive without any of strail's code, and prints its totals as JSON."""
import argparse
import json
import sys
from collections import Counter, defaultdict

import otf2

import definitions
from files import Files
from invalid import InvalidTrace, require
from matching import match_collectives, match_messages
from metrics import Metrics
from one_sided import summarise_windows
from threads import summarise_threads
from timeline import Timeline


def describe(event):
    """The bindings cannot print a combination of flags."""
    try:
        return str(event)
    except KeyError:
        return f"{type(event).__name__} at {event.time}"


def replay(trace, ranks, partial, watchers):
    timelines = {location: Timeline(location, ranks) for location in trace.definitions.locations}
    clock = trace.definitions.clock_properties
    location = event = None
    try:
        for location, event in trace.events:
            require(0 <= event.time - clock.global_offset <= clock.trace_length, "outside the trace's time span")
            timelines[location].replay(event)
            for watcher in watchers:
                watcher.replay(timelines[location], event)
        event = "the end"
        for location, timeline in timelines.items():
            timeline.finish(partial)
    except InvalidTrace as fault:
        raise InvalidTrace(f"location {location._ref}, {describe(event)}: {fault}") from None
    return list(timelines.values())


def call_sites(timelines, ticks_per_s):
    totals = defaultdict(Counter)
    for timeline in timelines:
        for key, counts in timeline.calls.items():
            totals[key].update(counts)
    return [{"function": function, "site": site, "seconds": counts["ticks"] / ticks_per_s,
             **{key: counts[key] for key in ("calls", "entries", "bytes_sent", "bytes_received")}}
            for (function, site), counts in totals.items()]


def traffic(messages):
    lengths = defaultdict(list)
    for send, _ in messages:
        lengths[send.sender, send.receiver].append(send.length)
    return [{"sender": sender, "receiver": receiver, "count": len(each), "bytes": sum(each)}
            for (sender, receiver), each in sorted(lengths.items())]


def members(comm, ranks):
    """Every rank has its own MPI_COMM_SELF, which a trace may define once or once a rank."""
    if comm is None:
        return None
    sides = [[ranks[member.group] for member in side.members] for side in definitions.sides(comm)]
    if len(sides) > 1:
        return sorted(sides)
    return sides[0] if len(sides[0]) > 1 else "self"


def summarise(trace, timelines, ranks, partial):
    messages = match_messages(timelines, partial)
    collectives = match_collectives(timelines, partial)
    kinds = sum((timeline.kinds for timeline in timelines), Counter())
    require(not (kinds["Enter"] and any(kind.startswith("CallingContext") for kind in kinds)),
            "calling contexts are mixed with Enter and Leave")
    ticks_per_s = trace.timer_resolution
    return {
        "complete": definitions.claims_completeness(trace),
        "nodes": [process.system_tree_parent.name for process in ranks],
        "events": kinds,
        "call_sites": call_sites(timelines, ticks_per_s),
        "pairs": traffic(messages),
        "tags": sorted({send.tag for send, _ in messages}),
        "reversed_s": max([0, *(send.time - receive.time for send, receive in messages)]) / ticks_per_s,
        "communicators": [{"members": members(comm, ranks), "parent": members(comm.parent, ranks)}
                          for comm in {send.comm for send, _ in messages}],
        "roots": {function: root for each in collectives.values() for function, _, root in each},
        "one_sided": summarise_windows(timelines, partial),
        "threads": summarise_threads(timelines, partial),
        "samples": sum((timeline.sampled_paths for timeline in timelines), Counter()),
    }


def read(anchor, partial):
    with otf2.reader.open(anchor) as trace:
        definitions.check_locations(trace.definitions, anchor)
        definitions.check_communicators(trace.definitions)
        ranks = definitions.world_ranks(trace.definitions)
        watchers = Files(), Metrics(trace)
        totals = summarise(trace, replay(trace, ranks, partial, watchers), ranks, partial)
        for watcher in watchers:
            totals.update(watcher.summarise())
        return totals


def main():
    # Call paths are followed by recursion, and may have over a thousand frames.
    sys.setrecursionlimit(10000)
    parser = argparse.ArgumentParser(prog="reader", description=__doc__)
    parser.add_argument("--partial", action="store_true", help="the run was cut short: allow loose ends")
    parser.add_argument("anchor")
    options = parser.parse_args()
    try:
        print(json.dumps(read(options.anchor, options.partial)))
    except InvalidTrace as fault:
        sys.exit(f"{options.anchor}: {fault}")


main()
