"""The slowdown of LAMMPS, measured and as counts times unit costs."""
from contextlib import ExitStack
from random import Random
from statistics import median

import calls
import table
from harness import ALL_MODES, EZTRACE, UNTRACED, Launch
from turns import Job

LIMIT = 0.01
CONTROL = "untraced again"
VARIANTS = (UNTRACED, CONTROL, EZTRACE, *ALL_MODES)
ROUNDS = 28
TURNS = 15
# Each turn begins with cold caches and a reading of the counters, which in much shorter ones would outweigh the rest.
TURN_STEPS = 200


def sample_cost_s(bench, mode):
    def measure(variant):
        # A program without MPI is sampled from its second second on.
        launch = bench.launch(variant, "busy", "stolen", 1500, launcher=(), options=("--trace-set=sample_rate=1000",))
        return float(launch.output), variant != UNTRACED and bench.report(launch)["samples"]["count"]

    results = bench.interleave((UNTRACED, mode), measure, 3)
    untraced_s = median(stolen_s for stolen_s, _ in results[UNTRACED])
    return median((stolen_s - untraced_s) / samples for stolen_s, samples in results[mode])


def figures(bench, variant, job):
    """Returns the seconds of all turns together, and the calls and samples of a rank."""
    functions = bench.report(Launch(job.directory, "", 0, 0))["functions"] if variant in ALL_MODES else []
    return sum(job.loops_s()), *(sum(f.get(key, 0) for f in functions) / 2 for key in ("calls", "samples"))


def run_round(bench, chance):
    """Returns each variant's figures, from fresh processes that take turns in random order."""
    directory = bench.fresh_directory()
    with ExitStack() as stack:
        jobs = {}
        for number, variant in enumerate(chance.sample(VARIANTS, len(VARIANTS))):
            jobs[variant] = stack.enter_context(Job(bench, variant, directory / str(number)))
            jobs[variant].set_up()
        for _ in range(bench.scaled(TURNS)):
            for variant in chance.sample(VARIANTS, len(VARIANTS)):
                jobs[variant].take_turn(TURN_STEPS)
        for job in jobs.values():
            job.end()
    return {variant: figures(bench, variant, job) for variant, job in jobs.items()}


def print_interval(variant, runs, untraced):
    slowdowns = [run[0] / baseline[0] - 1 for run, baseline in zip(runs, untraced)]
    table.slowdown(variant, slowdowns, LIMIT if variant in ALL_MODES else None)


def print_estimate(bench, mode, runs, loop_s, call_ns):
    _, call_count, sample_count = map(median, zip(*runs))
    sample_s = sample_cost_s(bench, mode) if sample_count else 0
    slowdown = (call_count * call_ns * 1e-9 + sample_count * sample_s) / loop_s
    figure = f"{slowdown:.2%}: {call_count:.0f} calls x {call_ns:.0f} ns"
    if sample_count:
        figure += f" + {sample_count:.0f} samples x {sample_s * 1e6:.1f} us"
    table.judged(mode, figure, f"at most {LIMIT:.0%}", slowdown <= LIMIT)


def run(bench):
    table.heading("LAMMPS slowdown, interleaved")
    chance = Random(1)
    rounds = [run_round(bench, chance) for _ in range(bench.rounds or ROUNDS)]
    results = {variant: [result[variant] for result in rounds] for variant in VARIANTS}
    loop_s = median(run[0] for run in results[UNTRACED])
    table.row(UNTRACED, f"a loop of {loop_s:.2f} s")
    for variant in VARIANTS[1:]:
        print_interval(variant, results[variant], results[UNTRACED])

    table.heading("LAMMPS slowdown, as a rank's counts times unit costs")
    _, added = calls.measure(bench, "exchange", ALL_MODES, 3)
    for mode in ALL_MODES:
        print_estimate(bench, mode, results[mode], loop_s, added[mode][0])
