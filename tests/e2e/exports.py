"""Reads an exported file without any of strail's code, checks it, and prints its totals as JSON."""
import csv
import json
import re
import struct
import sys
import tarfile
from collections import Counter, defaultdict
from xml.etree import ElementTree


def cube_order(roots, metric):
    """An index counts call paths depth first; for an inclusive metric, siblings come together."""
    if metric.get("type") == "EXCLUSIVE":
        return [node for root in roots for node in root.iter("cnode")]
    return [node for root in roots for node in (root, *(child for parent in root.iter("cnode") for child in parent))]


def cube_rows(tar, metric, order, locations):
    name = metric.get("id")
    if f"{name}.index" not in tar.getnames():
        return {}
    index, data = (tar.extractfile(f"{name}.{kind}").read() for kind in ("index", "data"))
    marker, one, version, sparse, count = struct.unpack_from("<11sIHBI", index)
    assert (marker, one, version, sparse, data[:10]) == (b"CUBEX.INDEX", 1, 0, 1, b"CUBEX.DATA")
    places = struct.unpack(f"<{count}I", index[22:])
    code = "Q" if metric.findtext("dtype") == "UINT64" else "d"
    rows = struct.iter_unpack(f"<{locations}{code}", data[10:])
    return dict(zip((order[place] for place in places), rows, strict=True))


def read_cube(path):
    tar = tarfile.open(path, "r:")
    cube = ElementTree.parse(tar.extractfile("anchor.xml")).getroot()
    names = {region.get("id"): region.findtext("name") for region in cube.iter("region")}
    ranks = {int(location.get("Id")): group.findtext("rank")
             for group in cube.iter("locationgroup") for location in group.iter("location")}
    parents = {child: parent.findtext("uniq_name") for parent in cube.iter("metric") for child in parent}
    metrics = {}
    for metric in cube.iter("metric"):
        rows = cube_rows(tar, metric, cube_order(cube.findall("program/cnode"), metric), len(ranks))
        functions, by_rank = Counter(), Counter()
        for node, row in rows.items():
            functions[names[node.get("calleeId")]] += sum(row)
            for location, value in enumerate(row):
                by_rank[ranks[location]] += value
        metrics[metric.findtext("uniq_name")] = {"parent": parents.get(metric), "total": sum(functions.values()),
                                                 "functions": functions, "ranks": by_rank}
    return {"locations": len(ranks), "metrics": metrics}


def in_perfetto_order(events):
    """Events of one time keep their order, unless the file has a complete event: then ends come first."""
    ends_lead = any(event["ph"] == "X" for event in events)
    return sorted((event for event in events if event["ph"] in "BEsf"),
                  key=lambda event: (event["ts"], ends_lead and event["ph"] != "E"))


def close_slices(events):
    """Returns the slices, and each flow's two. It refuses what Perfetto would drop or turn round."""
    stacks, slices, flows = defaultdict(list), [], defaultdict(list)
    for event in in_perfetto_order(events):
        stack = stacks[event["tid"]]
        if event["ph"] == "B":
            stack.append({**event, "path": [*(stack[-1]["path"] if stack else []), event["name"]]})
            assert len(stack) <= 512, "too deep"
        elif event["ph"] == "E":
            stack[-1]["end"] = event["ts"]
            slices.append(stack.pop())
        else:
            ends = flows[event["id"]]
            assert len(ends) == "sf".index(event["ph"]), f"out of turn: {event}"
            assert not ends or ends[0]["ts"] <= stack[-1]["ts"], f"points backwards: {event}"
            ends.append(stack[-1])
    assert not any(stacks.values()), "a slice never ends"
    return slices, flows.values()


def check_order(events):
    """A thread's begins and ends are in the order of their times."""
    latest = defaultdict(float)
    for event in (event for event in events if event["ph"] in "BE"):
        assert latest[event["tid"]] <= event["ts"], event
        latest[event["tid"]] = event["ts"]


def read_perfetto(path):
    events = json.load(open(path, encoding="utf-8"))["traceEvents"]
    check_order(events)
    slices, flows = close_slices(events)
    waits, calls, counters = Counter(), Counter(), defaultdict(list)
    for event in (event for event in events if event["ph"] == "C"):
        counters[event["name"]].append([event["ts"], event["args"]["value"]])
    for piece in slices:
        if piece["cat"] == "wait":
            waits[piece["name"]] += (piece["end"] - piece["ts"]) / 1e6
        elif piece["cat"] not in ("sampled", "message"):
            calls[piece["name"]] += piece.get("args", {}).get("calls", 1)
    return {"calls": calls, "waits": waits,
            "sampled": sorted({";".join(s["path"]) for s in slices if s["cat"] == "sampled"}),
            "flows": Counter(f"{send['name']}>{mark['path'][-2:][0]}" for send, mark in flows),
            "counters": counters,
            "processes": sorted(event["args"]["name"] for event in events if event.get("name") == "process_name"),
            "span_s": [min(s["ts"] for s in slices) / 1e6, max(s["end"] for s in slices) / 1e6]}


def read_folded(path):
    """Lines end where Unicode has a break, as in speedscope. Two counts would be a difference to flamegraph.pl."""
    lines = [line.rsplit(" ", 1) for line in open(path, encoding="utf-8").read().splitlines()]
    assert not any(re.search(r"\s\d+(\.\d*)?$", stack) for stack, _ in lines), "a line has two counts"
    return [{"frames": stack.split(";"), "us": int(count)} for stack, count in lines]


def read_csv(path):
    rows = list(csv.DictReader(open(path, encoding="utf-8", newline=""), strict=True))
    assert all(None not in row and None not in row.values() for row in rows), "a row has another length"
    return rows


if __name__ == "__main__":
    print(json.dumps(globals()["read_" + sys.argv[1]](sys.argv[2])))
