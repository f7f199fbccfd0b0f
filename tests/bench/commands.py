"""What the dormant runtime costs a script that only starts short commands."""
from statistics import median

import table
from harness import UNTRACED

LIMIT = 1.25
# Counts what is in scratch while the job still runs.
SCRIPT = 'for ((i = 0; i < $1; i++)); do /bin/true; done; find "${_STRAIL_STAGE:-none}" 2>/dev/null | wc -l'


def run(bench):
    count = bench.scaled(1000)
    table.heading(f"A shell script that starts {count:,} short commands")

    def measure(variant):
        launch = bench.launch(variant, "bash", "-c", SCRIPT, "script", count, launcher=())
        return launch.program_s, int(launch.output)

    results = bench.interleave((UNTRACED, "full"), measure, 15)
    table.row(UNTRACED, f"{median(seconds for seconds, _ in results[UNTRACED]):.3f} s")
    ratio = median(traced / untraced for (traced, _), (untraced, _) in zip(results["full"], results[UNTRACED]))
    files = max(files for _, files in results["full"])
    table.judged("full", f"{ratio:.2f} times as long", f"at most {LIMIT}", ratio <= LIMIT)
    table.judged("files", str(files), "none", files == 0)
