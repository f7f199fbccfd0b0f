"""LAMMPS jobs that exist side by side and run one at a time, so that all of them meet the same state of the machine."""
import os
import select
import signal
import subprocess
from contextlib import AbstractContextManager, suppress

import melt
from harness import ALL_MODES, EZTRACE, MPIRUN

PATIENCE_S = 60
# mpirun makes each rank the leader of a process group.
NOTE_GROUP = ("bash", "-c", 'echo $$ >>groups; exec "$@"', "rank")


def open_pipe(path):
    """For both reading and writing, which waits for nobody."""
    os.mkfifo(path)
    return open(path, "r+b", buffering=0)


class Job(AbstractContextManager):
    """The melt example, stopped between its turns. It reads its commands from one pipe and answers through another."""

    def __init__(self, bench, variant, directory):
        directory.mkdir()
        self.directory = directory
        self.groups = []
        self.commands = open_pipe(directory / "in.melt")
        self.answers = open_pipe(directory / "answers")
        command = [*MPIRUN, *NOTE_GROUP, *(("eztrace", "-t", "openmpi") if variant == EZTRACE else ()),
                   *melt.COMMAND, "-screen", "screen"]
        if variant in ALL_MODES:
            command = ["strail", "run", f"--trace={variant}", f"--trace-dir={directory}", "--", *command]
        with open(directory / "output", "w") as output:
            self.process = subprocess.Popen(["timeout", "-k", "5", "600", *command], cwd=directory, stdout=output,
                                            stderr=output, stdin=subprocess.DEVNULL, env=bench.environment)

    def set_up(self):
        self.execute(melt.files("run 0 post no")["in.melt"])
        self.groups = list(map(int, (self.directory / "groups").read_text().split()))
        self.send(signal.SIGSTOP)

    def fail(self):
        raise SystemExit(f"bench: LAMMPS failed\n{(self.directory / 'output').read_text()}")

    def send(self, number):
        for group in self.groups:
            # A rank that has died must not leave the other stopped. LAMMPS's status tells of it.
            with suppress(ProcessLookupError):
                os.killpg(group, number)

    def execute(self, lines):
        self.commands.write(f"{lines}\nprint done append answers screen no\n".encode())
        if not select.select([self.answers], [], [], PATIENCE_S)[0]:
            self.fail()
        self.answers.read(select.PIPE_BUF)

    def take_turn(self, steps):
        """Goes on where the last turn ended. A rank that waits would spin, so it is stopped until the next."""
        self.send(signal.SIGCONT)
        self.execute(f"run {steps} pre no post no")
        self.send(signal.SIGSTOP)

    def end(self):
        """LAMMPS exits at the end of its input."""
        self.send(signal.SIGCONT)
        self.groups = []
        self.commands.close()

    def __exit__(self, exception, *_):
        self.end()
        self.answers.close()
        # It may be on its way to a pipe, which would now never open.
        if exception:
            self.process.terminate()
        if self.process.wait() and not exception:
            self.fail()

    def loops_s(self):
        """The turns' loop times by LAMMPS's own clock, once it has exited."""
        screen = (self.directory / "screen").read_text()
        return [melt.loop_s(line) for line in screen.splitlines() if line.startswith("Loop time")][1:]
