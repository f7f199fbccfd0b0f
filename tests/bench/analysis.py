"""`strail analyze` against reading the same archive: speed, growth, memory, and two tasks against one.

A generated trace is written once, measured in rounds that alternate with the peer, and removed.
"""
import re
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Callable, Iterator, Sequence

import melt
import steps
import table
from harness import Bench

MILLION = 10**6
RANKS = 16
TENFOLD_RANKS = ((2, 20), (41, 410), (410, 4096))
RANK_SERIES = sorted({ranks for pair in TENFOLD_RANKS for ranks in pair})
# With so few atoms a step is little more than its 180 events.
MELT_STEPS = 60000
MOST_GROWTH = 1.3
FEW_FILES = ("bash", "-c", 'ulimit -n 1024 && exec "$@"', "limited")
# The peer opens the files of all locations at once.
MANY_FILES = ("bash", "-c", 'ulimit -n hard && exec "$@"', "unlimited")
PEER = ("otf2-print", "--silent")


@dataclass
class Figures:
    events: int
    own_s: float
    peer_s: float
    peak_bytes: int

    @property
    def event_ns(self) -> float:
        return self.own_s / self.events * 1e9


def timed(bench: Bench, *command: object) -> tuple[float, int]:
    """Returns the seconds, and the peak resident bytes of the largest process."""
    # A child of this process would inherit its peak, which earlier benchmarks have raised.
    peak = bench.work / "peak"
    words = ["timeout", "-k", "5", "600", "time", "--format=%M", f"--output={peak}", *map(str, command)]
    start = time.perf_counter()
    status = subprocess.call(words, env=bench.environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    if status:
        raise SystemExit(f"bench: status {status} from {' '.join(words)}")
    return time.perf_counter() - start, int(peak.read_text()) * 1024


def count_events(bench: Bench, anchor: Path) -> int:
    """Of a trace that has been analysed."""
    said = bench.run("strail", "analyze", anchor)
    with closing(sqlite3.connect(bench.work / said.partition("the result is ")[2].strip())) as analysis:
        return analysis.execute("SELECT value FROM fact WHERE name = 'events'").fetchone()[0]


def analyse(bench: Bench, anchor: Path, threads: int = 2, launcher: Sequence[object] = FEW_FILES) -> tuple[float, int]:
    return timed(bench, *launcher, "strail", "analyze", "--force", f"--threads={threads}", anchor)


def measure(bench: Bench, anchor: Path, rounds: int) -> Figures:
    variants: dict[str, Callable[[], tuple[float, int]]] = {
        "own": lambda: analyse(bench, anchor), "peer": lambda: timed(bench, *MANY_FILES, *PEER, anchor)}
    own, peer = bench.interleave(tuple(variants), lambda variant: variants[variant](), rounds).values()
    return Figures(count_events(bench, anchor), median(run[0] for run in own), median(run[0] for run in peer),
                   max(run[1] for run in own))


def show_speed(label: str, figures: Figures, is_judged: bool = True) -> None:
    figure = f"{figures.events / MILLION:.3g}M in {figures.own_s:.2f} s, {figures.peak_bytes >> 20} MiB"
    if is_judged:
        table.against_peer(label, figure, figures.own_s, figures.peer_s, "2")
    else:
        table.row(label, f"{figure}, {figures.own_s / figures.peer_s:.2f} of the peer's")


def show_growth(label: str, small: Figures, large: Figures) -> None:
    growth = large.event_ns / small.event_ns
    table.judged(label, f"{small.event_ns:.0f} to {large.event_ns:.0f} ns an event, {growth:.2f} times",
                 f"at most {MOST_GROWTH}", growth <= MOST_GROWTH)


def show_memory(label: str, events: int, peak_bytes: int) -> None:
    table.judged(label, f"{peak_bytes >> 20} MiB, {peak_bytes / events:.1f} bytes an event", "at most 12",
                 peak_bytes <= 12 * events)


@contextmanager
def generated(bench: Bench, millions: int, ranks: int = RANKS) -> Iterator[Path]:
    trace = bench.work / "generated"
    bench.run("generate_trace", trace, "--events", bench.scaled(millions * MILLION), "--ranks", ranks)
    yield trace / "traces.otf2"
    shutil.rmtree(trace)
    shutil.rmtree(bench.work / "cache", ignore_errors=True)


def compare_tasks(bench: Bench, anchor: Path) -> None:
    """Each task has a CPU of its own only if nothing else runs: the private cluster binds none."""
    with steps.private_cluster(bench) as on_cluster:
        def seconds(tasks: int) -> float:
            return analyse(bench, anchor, 1, (*on_cluster, "srun", "--nodes=1", f"--ntasks={tasks}"))[0]

        one_s, two_s = map(median, bench.interleave((1, 2), seconds, 3).values())
    table.judged("two tasks against one", f"{two_s:.2f} s against {one_s:.2f} s, {one_s / two_s:.2f} times as fast",
                 "at least 1.7", one_s >= 1.7 * two_s)


def by_events(bench: Bench) -> None:
    table.heading(f"Analysis on two threads, against `otf2-print --silent`: generated traces of {RANKS} ranks")
    series = []
    for millions, rounds in ((1, 5), (10, 5), (100, 3)):
        with generated(bench, millions) as anchor:
            series.append(measure(bench, anchor, rounds))
            show_speed("speed", series[-1], millions >= 10)
            if millions >= 10:
                show_growth("  ten times the events", *series[-2:])
                show_memory("  memory", series[-1].events, series[-1].peak_bytes)
            if millions == 100:
                compare_tasks(bench, anchor)
    for ranks in (RANKS, RANK_SERIES[-1]):
        with generated(bench, 200, ranks) as anchor:
            own_s, peak_bytes = analyse(bench, anchor)
            figure = f"{count_events(bench, anchor) / MILLION:.3g}M in {own_s:.2f} s, {peak_bytes >> 20} MiB"
            table.judged(f"memory, {ranks:,} ranks", figure, "at most 1,024 MiB", peak_bytes <= 1 << 30)


def by_ranks(bench: Bench) -> None:
    table.heading("Analysis by the number of ranks, under `ulimit -n 1024`")
    series = {}
    for ranks in RANK_SERIES:
        with generated(bench, 10, ranks) as anchor:
            series[ranks] = measure(bench, anchor, 3)
            show_speed(f"{ranks:,} ranks", series[ranks])
            show_memory("  memory", series[ranks].events, series[ranks].peak_bytes)
    for few, many in TENFOLD_RANKS:
        show_growth(f"from {few} to {many:,} ranks", series[few], series[many])


def by_ranks_of_long_runs(bench: Bench) -> None:
    """Here what a rank costs however few its events weighs a tenth as much."""
    series = []
    for ranks in TENFOLD_RANKS[-1]:
        with generated(bench, 100, ranks) as anchor:
            series.append(measure(bench, anchor, 3))
            show_speed(f"{ranks:,} ranks", series[-1])
            show_memory("  memory", series[-1].events, series[-1].peak_bytes)
    show_growth("  ten times the ranks", *series)


def real_traces(bench: Bench) -> None:
    table.heading("Analysis of real traces")
    files = {name: re.sub(r"block( 0 10){3}", "block 0 3 0 3 0 3", text)
             for name, text in melt.files(f"run {bench.scaled(MELT_STEPS)}").items()}
    for mode in ("mpi", "full"):
        figures = measure(bench, bench.launch(mode, *melt.COMMAND, files=files).anchor(), 5)
        show_speed(f"LAMMPS, {mode}", figures)
        show_memory("  memory", figures.events, figures.peak_bytes)


def run(bench: Bench) -> None:
    by_events(bench)
    by_ranks(bench)
    by_ranks_of_long_runs(bench)
    real_traces(bench)
