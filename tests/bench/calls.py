"""Added time an MPI call, on two ranks over shared memory."""
from statistics import mean, median

import table
from harness import ALL_MODES, EZTRACE, MODES, MPIRUN, UNTRACED

KERNELS = (
    ("ping_pong", "8-byte ping-pong", "1/7"),
    ("allreduce", "Allreduce", "1/7"),
    ("exchange", "Irecv/Isend/Waitall", "1/5"),
    ("polling", "Iprobe/Test", "1/4"),
)


def time_calls(bench, variant, kernel, program="mpi_kernels", launcher=MPIRUN):
    """Returns ns a call through the usual names, and how much more that is than going straight to the library.

    Means, since a median of blocks would hide the rare ones in which a tracer writes its buffer out.
    """
    launch = bench.launch(variant, program, kernel, bench.scaled(400_000, least=100), launcher=launcher)
    usual, direct = (mean(blocks[1:]) for blocks in zip(*launch.printed_json()["blocks_ns"]))
    if variant in ALL_MODES:
        bench.report(launch)
    return usual, usual - direct


def measure(bench, kernel, variants, rounds):
    """Returns each variant's added ns, taken within runs and as the plain difference from untraced runs."""
    results = bench.interleave((UNTRACED, *variants), lambda variant: time_calls(bench, variant, kernel), rounds)
    untraced = [usual for usual, _ in results[UNTRACED]]
    return median(untraced), {
        variant: (median(added for _, added in runs), table.median_difference([usual for usual, _ in runs], untraced))
        for variant, runs in results.items()
    }


def run(bench):
    for kernel, title, limit in KERNELS:
        table.heading(f"Added time a call, {title}: within a run (and between runs)")
        untraced_ns, added = measure(bench, kernel, (EZTRACE, *MODES), 7)
        figures = {variant: "{:.1f} ns ({:.1f})".format(*both) for variant, both in added.items()}
        table.row(UNTRACED, f"{figures[UNTRACED]}, on a call of {untraced_ns:.0f} ns")
        table.row(EZTRACE, figures[EZTRACE])
        for mode in MODES:
            table.against_peer(mode, figures[mode], added[mode][0], added[EZTRACE][0], limit)
