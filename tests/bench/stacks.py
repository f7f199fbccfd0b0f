"""The share of LAMMPS's samples that have a complete stack."""
import melt
import table


def run(bench):
    table.heading("Samples with a complete stack, LAMMPS")
    results = bench.interleave(("sample", "full"), lambda mode: bench.report(melt.launch(bench, mode, 5000)), 1)
    for mode, runs in results.items():
        complete, count = (sum(run["samples"][key] for run in runs) for key in ("complete", "count"))
        table.judged(mode, f"{complete / count:.2%} of {count}", "at least 99%", complete >= 0.99 * count)
