"""The merge against reading its result.

The merge is all that `strail run` does once its command has ended: collect, convert and seal.
"""
import time
from statistics import median

import hpcc
import melt
import table

WORKLOADS = {
    "exchange loop, mpi": lambda bench: bench.launch("mpi", "mpi_kernels", "exchange", bench.scaled(10**6, least=100)),
    "hpcc, mpi": lambda bench: hpcc.launch(bench, "mpi"),
    "LAMMPS, full": lambda bench: melt.launch(bench, "full", 5000),
}


def seconds(bench, *command):
    start = time.perf_counter()
    bench.run(*command)
    return time.perf_counter() - start


def measure(bench, workload):
    launch = WORKLOADS[workload](bench)
    megabytes = launch.trace_bytes() / 1e6
    return launch.afterwards_s, seconds(bench, "otf2-print", "--silent", launch.anchor()), megabytes


def run(bench):
    table.heading("Merge, against `otf2-print --silent` on its result")
    for workload, runs in bench.interleave(tuple(WORKLOADS), lambda workload: measure(bench, workload), 3).items():
        merge_s, read_s, megabytes = map(median, zip(*runs))
        table.against_peer(workload, f"{merge_s:.3f} s for {megabytes:.1f} MB", merge_s, read_s, "1")
