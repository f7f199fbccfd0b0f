"""Added time an MPI call from Fortran, on MPICH and with MPI_THREAD_MULTIPLE, beside that of C on Open MPI."""
from statistics import median

import table
from calls import KERNELS, time_calls
from harness import MPIRUN, UNTRACED

LIMIT = 1.25
BASELINE = "C, Open MPI"
# A program in the tests' build tree, and its launcher.
CASES = {
    BASELINE: ("mpi_kernels", MPIRUN),
    "use mpi": ("mpi_kernels_use_mpi", MPIRUN),
    "use mpi_f08": ("mpi_kernels_f08", MPIRUN),
    "MPI_THREAD_MULTIPLE": ("mpi_kernels", (*MPIRUN, "-x", "OMPI_MPI_THREAD_LEVEL=3")),
    "C, MPICH": ("mpich/mpi_kernels", ("mpiexec.mpich", "-n", "2", "-bind-to", "core", "-iface", "lo",
                                       "-genv", "UCX_TLS", "self,sm")),
}
CONTROL_CASES = (BASELINE, "use mpi", "MPI_THREAD_MULTIPLE")


def added_ns(bench, case, kernel, ranks):
    """A run compares its calls with C's straight into the library, so an untraced one gives the binding's own cost."""
    program, (command, option, _, *more) = CASES[case]
    launcher = (command, option, ranks, *more)
    traced, untraced = (time_calls(bench, variant, kernel, bench.build / "tests/programs" / program, launcher)[1]
                        for variant in ("mpi", UNTRACED))
    return traced - untraced


def judge(case, added, baseline):
    target = f"at most {LIMIT} times"
    if min(added, baseline) <= 0:
        table.row(case, f"{added:.1f} ns", target, "unresolved")
    else:
        table.judged(case, f"{added:.1f} ns, {added / baseline:.2f} times", target, added <= LIMIT * baseline)


def compare(bench, kernel, title, ranks):
    table.heading(f"Added time a call under --trace=mpi, {title}")
    results = bench.interleave(tuple(CASES), lambda case: added_ns(bench, case, kernel, ranks), 7)
    baseline = median(results.pop(BASELINE))
    table.row(BASELINE, f"{baseline:.1f} ns")
    for case, runs in results.items():
        judge(case, median(runs), baseline)


def control_ns(bench, case, readings):
    program, launcher = CASES[case]
    programs = bench.build / "tests/programs"
    tracer = ("-x", f"LD_PRELOAD={programs}/beside/libclock_only.so", "-x", f"CLOCK_READINGS={readings}")
    traced, untraced = (time_calls(bench, UNTRACED, "exchange", programs / program, (*launcher, *more))[1]
                        for more in (tracer, ()))
    return traced - untraced


def show_control(bench, readings):
    """What the exchange's figures owe to the ranks' timing, and not to the tracer."""
    table.heading(f"As a control: Irecv/Isend/Waitall under a tracer that only reads the clock {readings} times a call")
    results = bench.interleave(CONTROL_CASES, lambda case: control_ns(bench, case, readings), 7)
    for case, runs in results.items():
        table.row(case, f"{median(runs):.1f} ns")


def run(bench):
    for kernel, title, _ in KERNELS:
        if kernel != "polling":
            compare(bench, kernel, title, 2)
    # Between two ranks a part of the cost passes while a message is under way, the more the faster the binding is.
    compare(bench, "exchange", "Irecv/Isend/Waitall of one rank to itself, where no wait hides any of it", 1)
    for readings in (2, 4):
        show_control(bench, readings)
