"""Added time an empty OpenMP parallel region of two threads, under each runtime."""
from statistics import mean, median

import table
from harness import EZTRACE, UNTRACED

MODES = ("full", "sample", "summary")
# The program, and the module of EZTrace that follows its runtime.
RUNTIMES = (("libgomp", "omp_kernel", "openmp"), ("LLVM's libomp", "omp_kernel_clang", "ompt"))
BOUND = ("env", "OMP_PROC_BIND=true", "OMP_WAIT_POLICY=active")


def time_regions(bench, variant, program, module):
    """Returns ns a region. A mean, since a median of blocks would hide those in which a buffer is written out."""
    launcher = (*BOUND, "eztrace", "-t", module) if variant == EZTRACE else BOUND
    launch = bench.launch(variant if variant in MODES else UNTRACED, program, bench.scaled(200_000, least=100),
                          launcher=launcher)
    printed = launch.printed_json()
    if variant in MODES:
        calls = sum(function["calls"] for function in bench.report(launch)["functions"]
                    if function["name"].startswith("!$omp parallel"))
        if calls != 2 * printed["regions"]:
            raise SystemExit(f"bench: {variant} counted {calls} entries into {printed['regions']} regions")
    return mean(printed["blocks_ns"][1:])


def run(bench):
    for title, program, module in RUNTIMES:
        table.heading(f"Added time an OpenMP parallel region of two threads, {title}")
        results = bench.interleave((UNTRACED, EZTRACE, *MODES),
                                   lambda variant: time_regions(bench, variant, program, module), 9)
        added = {variant: table.median_difference(runs, results[UNTRACED]) for variant, runs in results.items()}
        table.row(UNTRACED, f"a region takes {median(results[UNTRACED]):.0f} ns")
        table.row(EZTRACE, f"{added[EZTRACE]:.0f} ns")
        for mode in MODES:
            table.against_peer(mode, f"{added[mode]:.0f} ns", added[mode], added[EZTRACE], "1/5")
