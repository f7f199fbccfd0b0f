"""Measures strail beside EZTrace, in interleaved runs. Figures are medians, and mean little on a busy machine."""
import argparse
import importlib
import os
import re
import signal
import tempfile
from pathlib import Path

import table
from harness import Bench

# Each is a module here with a function run(bench).
BENCHMARKS = ("calls", "lammps", "steps", "hpcc", "memory", "stacks", "merge", "bindings", "functions", "openmp",
              "commands", "growth", "subcommands", "idle", "analysis", "view")


def parse_options():
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--rounds", type=int, help="runs of each variant; by default each benchmark has its own number")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes of the workloads")
    parser.add_argument("names", nargs="*", metavar="BENCHMARK", help=f"any of {', '.join(BENCHMARKS)}; by default all")
    options = parser.parse_args()
    for name in set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark {name}; there are {', '.join(BENCHMARKS)}")
    return options


def describe_machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpus = len(os.sched_getaffinity(0))
    return f"{model[1] if model else os.uname().machine}, {cpus} CPUs, load {os.getloadavg()[0]:.2f} at the start"


def main():
    options = parse_options()
    # Like Ctrl-C, so that no stopped job stays behind.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    print(describe_machine())
    with tempfile.TemporaryDirectory(prefix="bench.") as work:
        bench = Bench(options.build.resolve(), Path(work), options.rounds, options.scale)
        for name in options.names or BENCHMARKS:
            importlib.import_module(name).run(bench)
    print("\n{met} met, {MISSED} missed, {unresolved} unresolved".format_map(table.verdicts))


main()
