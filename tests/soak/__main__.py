"""Runs many small jobs with random kills and faults, and counts what must never happen."""
import argparse
import json
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from cluster import Cluster
from plan import MESSAGES, draw_job

# The queue must move at least this often; a time limit takes up to 90 s.
PATIENCE_S = 180


def submit(cluster, job, directory):
    directory.mkdir()
    (directory / "job.sh").write_text(job.script())
    if job.breaks_helpers:
        (directory / "helper-fault").write_text(job.helper_fault())
    result = cluster.run("sbatch", "--parsable", f"--trace={job.mode}", f"--nodes={job.nodes}", "--ntasks=2",
                         f"--time={1 if job.runs_out_of_time else 0}", "job.sh", cwd=directory)
    result.check_returncode()
    job.id = result.stdout.strip()


def wait_for_jobs(cluster):
    """Returns the jobs that do not end."""
    queued, moved = None, 0
    while (now := cluster.queued()) and (now != queued or time.monotonic() - moved < PATIENCE_S):
        if now != queued:
            queued, moved = now, time.monotonic()
        time.sleep(1)
    return now


def mend(cluster, experiment):
    """What the messages tell a user to do: merge, and merge again on each node that still has something."""
    cluster.run("strail", "merge", experiment)
    nodes = {path.read_text().split("\n")[0] for path in experiment.glob("raw/*.pending")}
    nodes |= {path.name.split("@")[0] for path in experiment.glob("raw/*.counter")}
    for node in nodes:
        cluster.run("srun", "--mpi=none", "--nodelist", node, "strail", "merge", experiment)


def check_runs(cluster, job, report):
    runs = report["runs"]
    if len(runs) != 1 or runs[0]["ranks_recorded"] != 2:
        return f"ranks of its runs: {[run['ranks_recorded'] for run in runs]}"
    calls = sum(function["calls"] for function in runs[0]["functions"] if function["name"] == job.counted_call)
    if job.counted_call and calls != 2 * MESSAGES:
        return f"{calls} calls of {job.counted_call}"
    if job.status == 0 and report["state"] != "complete":
        return f"it is partial: {runs[0].get('reason')}, {report['losses']}"
    if job.runs_out_of_time and not runs[0]["reason"].startswith("the job reached its time limit"):
        return f"its reason is: {runs[0]['reason']}"
    if "trace" in runs[0] and cluster.run("otf2-print", "-Werror", "--silent", runs[0]["trace"]).returncode:
        return "otf2-print refuses its trace"
    return None


def check_experiment(cluster, job, directory):
    """Returns what is wrong with it, or None."""
    experiment = directory / f"strail-{job.id}"
    if not experiment.exists():
        return "there is none"
    if job.breaks_helpers:
        mend(cluster, experiment)
    left = [path.name for path in experiment.iterdir() if not path.match("run-*") and path.name != "experiment.json"]
    if left:
        return f"it still has {left}"
    result = cluster.run("strail", "report", "--json", experiment)
    if result.returncode:
        return result.stderr
    has_counts = any((directory / name).exists() for name in ("reached", "hanging"))
    return check_runs(cluster, job, json.loads(result.stdout)) if has_counts and job.records else None


def is_harmed(job, state, status):
    return state != "TIMEOUT" if job.runs_out_of_time else job.status is not None and status != job.status


def soak(cluster, jobs, directory):
    for number, job in enumerate(jobs):
        submit(cluster, job, directory / str(number))
    hung = wait_for_jobs(cluster)
    endings = cluster.endings()
    faults = ((number, job, check_experiment(cluster, job, directory / str(number)))
              for number, job in enumerate(jobs) if job.id not in hung)
    return {
        "lost experiments": [f"{number}: {job}: {fault}" for number, job, fault in faults if fault],
        "hung jobs": hung,
        "changed exit statuses": [f"{job}: {endings[job.id]}" for job in jobs
                                  if job.id not in hung and is_harmed(job, *endings[job.id])],
        "drained nodes": cluster.drained(),
        "leftover scratch files": cluster.leftovers(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    generator = random.Random(options.seed)
    jobs = [draw_job(generator, number) for number in range(options.jobs)]
    directory, start = Path(tempfile.mkdtemp(prefix="soak.")), time.monotonic()
    with Cluster(directory, options.build.resolve()) as cluster:
        findings = soak(cluster, jobs, directory)
    print(f"{len(jobs)} jobs with seed {options.seed} in {time.monotonic() - start:.0f} s:",
          f"{sum(bool(job.cancel) for job in jobs)} with a kill, {sum(bool(job.fault) for job in jobs)} with a fault")
    for name, cases in findings.items():
        print(f"{name}: {len(cases)}", *cases, sep="\n  ")
    if any(findings.values()):
        sys.exit(f"The jobs' directories and the daemons' logs are in {directory}")
    shutil.rmtree(directory)


main()
