"""Added peak resident memory of a rank, in a short run and in one ten times as long."""
from statistics import median

import table
from harness import ALL_MODES, EZTRACE, UNTRACED

PROCESS_MIB = {"mpi": 4, "summary": 4, "full": 16, "sample": 16}
THREAD_MIB = 0.5


def measure(bench, iterations):
    """Returns each variant's added MiB, and the threads of a rank."""
    results = bench.interleave(
        (UNTRACED, EZTRACE, *ALL_MODES),
        lambda variant: bench.launch(variant, "mpi_kernels", "exchange", iterations).printed_json(), 3)
    peak_mib = {variant: median(run["peak_kib"] for run in runs) / 1024 for variant, runs in results.items()}
    return {variant: peak - peak_mib[UNTRACED] for variant, peak in peak_mib.items()}, results[UNTRACED][0]["threads"]


def run(bench):
    iterations = bench.scaled(60_000, least=100)
    table.heading(f"Added memory of a rank, after {3 * iterations:,} and {30 * iterations:,} calls")
    short, threads = measure(bench, iterations)
    long, _ = measure(bench, 10 * iterations)
    figures = {variant: f"{short[variant]:.1f} MiB, {long[variant]:.1f} MiB" for variant in short}
    table.row(EZTRACE, figures[EZTRACE])
    for mode in ALL_MODES:
        limit = PROCESS_MIB[mode] + THREAD_MIB * threads
        table.judged(mode, f"{figures[mode]} with {threads} threads", f"at most {limit} MiB",
                     max(short[mode], long[mode]) <= limit)
