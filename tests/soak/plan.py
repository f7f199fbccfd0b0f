"""What each job of the soak does, and what must be left of it."""
from dataclasses import dataclass
from typing import Optional

MESSAGES = 2000
TIME_LIMIT_EVERY = 250

# Command, the script's exit status, and the call whose count is known once the file 'reached' exists.
# After a crash, srun -K terminates the other rank and returns the highest status.
PROGRAMS = {
    "serial": ("busy for 5", 0, None),
    "clean": (f"mpi_unruly plain {MESSAGES // 2}", 0, "MPI_Barrier"),
    "hang": (f"mpi_endings hang {MESSAGES}", None, "MPI_Send"),
    "killed": (f"mpi_endings killed {MESSAGES}", 143, "MPI_Send"),
    "crashed": (f"mpi_endings crashed {MESSAGES}", 143, "MPI_Send"),
}
FAULTS = {
    None: 12,
    "no scratch": 1,
    "file limit": 1,
    "descriptor limit": 1,
    "helpers killed": 4,
    "helpers hang": 0.5,
}
PREPARATIONS = {
    "no scratch": "export STRAIL_SCRATCH=$PWD/job.sh/below",
    "file limit": "ulimit -f 128",
    "descriptor limit": "ulimit -n 256",
}


@dataclass
class Job:
    program: str
    mode: str
    nodes: int
    fault: Optional[str]
    helper_life_s: float
    cancel: Optional[str] = None
    id: Optional[str] = None

    @property
    def status(self):
        """What the script exits with, or None if Slurm may end it first."""
        return None if self.cancel else PROGRAMS[self.program][1]

    @property
    def counted_call(self):
        return PROGRAMS[self.program][2]

    @property
    def runs_out_of_time(self):
        return self.program == "hang" and not self.cancel

    @property
    def records(self):
        """A trace's buffer does not fit under the file limit."""
        return self.fault != "no scratch" and not (self.fault == "file limit" and self.mode in ("mpi", "full"))

    @property
    def breaks_helpers(self):
        return self.fault in ("helpers killed", "helpers hang")

    def script(self):
        lines = ["#!/bin/bash", "touch started", PREPARATIONS.get(self.fault, "")]
        if self.cancel:
            lines.append(f"({self.cancel} $SLURM_JOB_ID) &")
        mpi = "none" if self.program == "serial" else "pmix"
        lines.append(f"srun -K --mpi={mpi} {PROGRAMS[self.program][0]}")
        lines += ["status=$?", f"[ $status != {PROGRAMS[self.program][1]} ] || touch reached", "exit $status"]
        return "\n".join(lines) + "\n"

    def helper_fault(self):
        """Shell code that runs in place of strail-node, whose path is in $real."""
        if self.fault == "helpers hang":
            return "exec sleep 100\n"
        return f'exec timeout -s KILL {self.helper_life_s:.4f} "$real" "$@"\n'


def draw_job(random, number):
    program = random.choices(list(PROGRAMS), weights=(8, 3, 2, 1, 1))[0]
    job = Job(program, random.choice(("summary", "sample", "mpi", "full")), random.choice((1, 2)),
              random.choices(list(FAULTS), weights=FAULTS.values())[0], random.uniform(0.002, 0.06))
    if number % TIME_LIMIT_EVERY == 0:
        job.program, job.fault = "hang", None
    elif program == "hang" or random.random() < 0.3:
        waits_for_hang = program == "hang" and random.random() < 0.7
        pause = "until [ -e hanging ]; do sleep 0.3; done" if waits_for_hang else f"sleep {random.random() ** 2:.3f}"
        job.cancel = f"{pause}; scancel {random.choice(('', '--signal=KILL'))}"
    return job
