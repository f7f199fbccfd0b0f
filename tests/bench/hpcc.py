"""Added time and trace size of Debian's hpcc, which makes millions of short calls."""
import re
from pathlib import Path
from statistics import median

import table
from harness import EZTRACE, UNTRACED


def launch(bench, variant):
    example = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
    two_ranks = re.sub(r"(?m)^2(?= +Ps)", "1", example)
    sized = re.sub(r"(?m)^1000(?= +Ns)", str(bench.scaled(1000, least=200)), two_ranks)
    return bench.launch(variant, "hpcc", files={"hpccinf.txt": sized})


def measure(bench, variant):
    done = launch(bench, variant)
    if variant == "mpi":
        bench.report(done)
    return done.program_s, done.afterwards_s, 0 if variant == UNTRACED else done.trace_bytes() / 1e6


def run(bench):
    table.heading("hpcc under --trace=mpi")
    results = bench.interleave((UNTRACED, EZTRACE, "mpi"), lambda variant: measure(bench, variant), 9)
    untraced, _, _ = zip(*results[UNTRACED])
    peer_s, _, peer_mb = zip(*results[EZTRACE])
    own_s, merge_s, own_mb = zip(*results["mpi"])
    peer_added, own_added = (table.median_difference(times, untraced) for times in (peer_s, own_s))
    table.row(UNTRACED, f"{median(untraced):.3f} s")
    table.row(EZTRACE, f"{peer_added:+.3f} s, {median(peer_mb):.1f} MB")
    table.against_peer("added time", f"{own_added:+.3f} s", own_added, peer_added, "1/4")
    table.against_peer("trace size", f"{median(own_mb):.1f} MB", median(own_mb), median(peer_mb), "1/10")
    table.row("the merge afterwards", f"{median(merge_s):.3f} s")
