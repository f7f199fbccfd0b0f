"""`strail view` over HTTP, on generated traces of 1 and 100 million events.

A session zooms from the whole trace down to a 65,536th of it, and pans at each step. Each kind of query is judged by
the zoom with the worst ratio, in the best of the rounds. The ratio of the slowest zooms is shown too; it is lower,
because the small trace runs out of events to draw. So is the first round's slowest zoom, as the server builds its
digests then.

The page itself is timed in headless Chromium, from a key or the start of the load until the answer is painted.
"""
import http.client
import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from math import isqrt
from pathlib import Path
from statistics import median
from typing import Any, Iterator
from urllib.parse import urljoin, urlsplit

import table
from harness import Bench

RANKS = 16
MANY_RANKS = 4096
MANY_PATHS = 100_000
TIMING = Path(__file__).resolve().parent.parent / "browser/timing.js"
WIDTH = 1500
ZOOMS = [4.0**-step for step in range(9)]
PLACES = (0.2, 0.45, 0.7)
KERNEL = 18
QUERIES = {
    "master timeline": f"timeline?rows=0-{RANKS - 1}/1&critical=1",
    "  filtered by function": f"timeline?rows=0-{RANKS - 1}/1&functions={KERNEL}",
    "summary timeline": "summary?",
    "process timeline": "stack?location=1",
    "function summary": "functions?",
    "spread over ranks": f"spread?function={KERNEL}",
    "communication matrix": "matrix?",
    "message sizes": "sizes?",
    "context": "at?location=1",
    "search": f"search?function={KERNEL}",
}
WIDE_QUERIES = {
    "master timeline, 256 rows": f"timeline?rows=0-{MANY_RANKS - 1}/16&critical=1",
    "function summary": "functions?",
    "spread over ranks": f"spread?function={KERNEL}",
    "communication matrix": "matrix?",
}
# Ten planes in base64, a long call and a wait every three pixels, and 500 arrows and 500 collectives.
MOST_BYTES = RANKS * WIDTH * (10 * 4 // 3 + 2 * 32 // 3) + 1000 * 50


class Viewer:
    def __init__(self, url: str) -> None:
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=600)
        self.connection.request("GET", urlsplit(url).path)
        response = self.connection.getresponse()
        response.read()
        self.url = urljoin(url, response.getheader("Location"))
        self.prefix = f"{urlsplit(self.url).path}api/"
        self.prefix += f"runs/{self.json('session')['run']}/"

    def get(self, path: str) -> bytes:
        self.connection.request("GET", self.prefix + path)
        response = self.connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise SystemExit(f"bench: status {response.status} for {path}: {body.decode()}")
        return body

    def json(self, path: str) -> Any:
        return json.loads(self.get(path))

    def wait_for(self, build: str) -> set[float]:
        """Returns the fractions of progress that it showed."""
        fractions = set()
        deadline = time.monotonic() + 600
        while (status := self.json("status")[build])["state"] != "ready":
            if status["state"] == "failed" or time.monotonic() > deadline:
                raise SystemExit(f"bench: the {build} is not built: {status}")
            fractions.add(status.get("fraction", 0))
            time.sleep(0.05 if any(fractions) else 0.001)
        return fractions


@contextmanager
def opened(bench: Bench, trace: Path) -> Iterator[tuple[Viewer, float, set[float]]]:
    """Yields the viewer, the seconds to its first timeline, and the progress shown until then."""
    start = time.perf_counter()
    with subprocess.Popen(["strail", "view", trace / "traces.otf2"], stdout=subprocess.PIPE, text=True,
                          env={**bench.environment, "XDG_CACHE_HOME": str(trace / "cache")}) as server:
        try:
            viewer = Viewer(next(line for line in server.stdout or () if "http://" in line).split()[-1])
            fractions = viewer.wait_for("index")
            viewer.get("query/definitions")
            viewer.get(f"query/{QUERIES['master timeline']}&width={WIDTH}")
            yield viewer, time.perf_counter() - start, fractions
        finally:
            server.terminate()


def bytes_in(directory: Path, pattern: str) -> int:
    return sum(file.stat().st_size for file in directory.rglob(pattern))


def first_open(bench: Bench, trace: Path) -> None:
    shown: set[float] = set()

    def measure(variant: str) -> float:
        if variant == "peer":
            start = time.perf_counter()
            bench.run("otf2-print", "--silent", trace / "traces.otf2")
            return time.perf_counter() - start
        shutil.rmtree(trace / "cache", ignore_errors=True)
        with opened(bench, trace) as (_, seconds, fractions):
            shown.update(fractions)
            return seconds

    own, peer = map(median, bench.interleave(("own", "peer"), measure, 3).values())
    table.against_peer("first open", f"{own:.2f} s, {len(shown)} steps of progress", own, peer, "1.5")


def session(viewer: Viewer, query: str) -> list[tuple[float, int]]:
    """Returns for each zoom the median time of a request, and the most bytes."""
    viewer.connection.close()  # The server may have dropped it as idle; it reopens by itself.
    length = viewer.json("query/status")["length"]

    def request(zoom: float, place: float) -> tuple[float, int]:
        begin = round(length * (1 - zoom) * place)
        view = f"width={WIDTH}&from={begin}&to={begin + round(length * zoom) + 1}&time={begin}"
        start = time.perf_counter()
        size = len(viewer.get(f"query/{query}&{view}"))
        return time.perf_counter() - start, size

    pans = [zip(*(request(zoom, place) for place in PLACES)) for zoom in ZOOMS]
    return [(median(times), max(sizes)) for times, sizes in pans]


def zoom_times(sessions: list[list[tuple[float, int]]]) -> list[float]:
    return [min(seconds for seconds, _ in zoom) for zoom in zip(*sessions)]


def compare(label: str, small_s: float, large_s: float, more: str = "") -> None:
    figure = f"{large_s * 1e3:.2f} ms, {large_s / small_s:.2f} times the small trace's{more}"
    table.judged(label, figure, "at most 2", large_s <= 2 * small_s)


def queries(bench: Bench, traces: tuple[Path, Path], chosen: dict[str, str]) -> int:
    """Returns the most bytes of any answer."""
    most = 0
    with opened(bench, traces[0]) as (first, *_), opened(bench, traces[1]) as (second, *_):
        first.wait_for("analysis")
        second.wait_for("analysis")
        for label, query in chosen.items():
            runs = bench.interleave((first, second), lambda viewer: session(viewer, query), 5)
            small, large = map(zoom_times, runs.values())
            worst = max(zip(small, large), key=lambda pair: pair[1] / pair[0])
            at_first = max(seconds for seconds, _ in runs[second][0])
            compare(label, *worst, f"; slowest {max(large) * 1e3:.2f} ms, {max(large) / max(small):.2f} times"
                                   f"; {at_first * 1e3:.2f} ms in the first round")
            most = max(most, *(size for _, size in runs[second][0]))
    return most


def later_open(bench: Bench, trace: Path) -> float:
    with opened(bench, trace) as (_, seconds, _):
        return seconds


def in_browser(bench: Bench, title: str, trace: Path) -> None:
    table.heading(f"Viewer in Chromium at 1,920 by 1,080, {title}")
    with opened(bench, trace) as (viewer, *_):
        viewer.wait_for("analysis")
        for action, times in json.loads(bench.run("node", TIMING, viewer.url, bench.rounds or 3)).items():
            table.row(action, f"{median(times):.0f} ms, at most {max(times):.0f}")


def many_paths(bench: Bench) -> None:
    """Paths of distinct functions, as the page joins those that differ only in their call sites."""
    functions, trace = isqrt(bench.scaled(MANY_PATHS, least=100)) + 1, bench.work / "view-paths"
    bench.run("generate_trace", trace, "--events", 50 * functions**2, "--functions", functions, "--ranks", RANKS)
    in_browser(bench, f"{functions**2:,} call paths", trace)
    shutil.rmtree(trace)


def size_on_disk(trace: Path) -> None:
    archive = bytes_in(trace, "*.evt") + bytes_in(trace, "*.def")
    index = bytes_in(trace, "view-*")
    table.judged("index on disk", f"{index / 1e6:.0f} MB, {index / archive:.2f} of the archive", "at most 0.5",
                 2 * index <= archive)


@contextmanager
def generated(bench: Bench, ranks: int) -> Iterator[tuple[Path, Path]]:
    events = bench.scaled(10**8, least=10**6)
    table.heading(f"Viewer, {events:,} events of {ranks:,} ranks against a hundredth of them")
    traces = bench.work / "view-small", bench.work / "view-large"
    for trace, count in zip(traces, (events // 100, events)):
        bench.run("generate_trace", trace, "--events", count, "--ranks", ranks)
    yield traces
    for trace in traces:
        shutil.rmtree(trace)


def run(bench: Bench) -> None:
    with generated(bench, RANKS) as traces:
        first_open(bench, traces[1])
        most = queries(bench, traces, QUERIES)
        opens = bench.interleave(traces, lambda trace: later_open(bench, trace), 9)
        compare("later open", *map(median, opens.values()))
        table.judged("bytes for a view", f"{most / 1e3:.0f} kB at most, for {RANKS} rows of {WIDTH} pixels",
                     f"at most {MOST_BYTES / 1e3:.0f} kB", most <= MOST_BYTES)
        size_on_disk(traces[1])
    with generated(bench, MANY_RANKS) as traces:
        queries(bench, traces, WIDE_QUERIES)
        size_on_disk(traces[1])
        in_browser(bench, f"{MANY_RANKS:,} ranks", traces[1])
    many_paths(bench)
