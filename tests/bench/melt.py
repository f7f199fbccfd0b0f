"""The melt example of Debian's LAMMPS, which several benchmarks run."""
import re
from pathlib import Path

COMMAND = ("lmp", "-in", "in.melt", "-log", "none")


def files(run_lines):
    example = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    return {"in.melt": re.sub(r"(?m)^run.*", run_lines, example)}


def launch(bench, variant, steps):
    return bench.launch(variant, *COMMAND, files=files(f"run {bench.scaled(steps)}"))


def loop_s(output):
    return float(re.search(r"Loop time of (\S+)", output)[1])
