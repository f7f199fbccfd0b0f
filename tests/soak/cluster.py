"""A private cluster whose strail-node fails as each job's directory says."""
import os
import shutil
import subprocess
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "contrib" / "cluster"

WRAPPER = """#!/bin/sh
real=$0.real
[ ! -e "$2/../helper-fault" ] || . "$2/../helper-fault"
exec "$real" "$@"
"""


class Cluster:
    def __init__(self, directory, build):
        self.directory = directory / "cluster"
        self.build = directory / "build"
        for part in ("bin", "lib"):
            shutil.copytree(build / part, self.build / part)
        node = self.build / "lib/strail/strail-node"
        node.rename(node.with_suffix(".real"))
        node.write_text(WRAPPER)
        node.chmod(0o755)
        self.environment = {"PATH": f"{build}/tests/programs:{os.environ['PATH']}", "HOME": str(directory)}

    def __enter__(self):
        subprocess.run([SCRIPT, "start", self.directory, "--build", self.build, "--nodes", "4", "--plugin-args",
                        "merge_timeout=10", "--conf", "UnkillableStepTimeout=20", "--conf", "MinJobAge=36000"],
                       check=True)
        variables = self.run("bash", "-c", '. "$0" && env -0', self.directory / "env").stdout
        self.environment = dict(entry.split("=", 1) for entry in variables.split("\0") if entry)
        return self

    def __exit__(self, *_):
        subprocess.run([SCRIPT, "stop", self.directory], check=True)

    def run(self, *command, cwd=None):
        return subprocess.run(command, env=self.environment, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, timeout=120, check=False)

    def queued(self):
        return self.run("squeue", "-h", "-o", "%A").stdout.split()

    def endings(self):
        """Job id to its state and exit status."""
        lines = self.run("squeue", "-h", "-t", "all", "-O", "JobID,State,exit_code").stdout.splitlines()
        return {id: (state, int(status) >> 8) for id, state, status in map(str.split, lines)}

    def drained(self):
        return self.run("sinfo", "-h", "-N", "-t", "drain,down", "-o", "%N: %E").stdout.splitlines()

    def leftovers(self):
        return [str(path) for path in self.directory.glob("scratch/*/*")]
