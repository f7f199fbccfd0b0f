"""Added time a call of an instrumented function, beside uftrace."""
import shutil
from pathlib import Path
from statistics import median

import table
from harness import UNTRACED

SOURCE = Path(__file__).resolve().parent.parent / "programs" / "functions_loop.c"
UFTRACE = "uftrace"
RULES = {"recorded": "INCLUDE measured", "filtered": "EXCLUDE measured", "dropped": ""}
LIMITS = {"recorded": "2/5", "filtered": "1/20", "dropped": "1/20"}
CASES = (("full", "recorded"), ("sample", "recorded"), ("summary", "recorded"), ("full", "dropped"),
         ("full", "filtered"))


def build(bench, name, *compiler):
    bench.run(*compiler, "-O2", "-g", "-o", bench.work / name, SOURCE)
    return bench.work / name


def check_recording(bench, launch, fate):
    run = bench.report(launch)
    calls = sum(function.get("calls", 0) for function in run["functions"] if function["name"] == "measured")
    dropped = [function["name"] for function in run.get("dropped_functions", ())]
    expected_calls = launch.printed_json()["calls"] if fate == "recorded" else 0
    if calls != expected_calls or ("measured" in dropped) != (fate == "dropped") or run["lost_events"]:
        raise SystemExit(f"bench: the function was not {fate}: {calls} calls, dropped {dropped}")


def added_ns(bench, programs, variant):
    """Over the same function without instrumentation, in the same run."""
    compiler, mode, fate = variant
    command = (programs[compiler], bench.scaled(500_000, least=200_000))
    if compiler == UFTRACE:
        launch = bench.launch(UNTRACED, *command, launcher=(UFTRACE, "record", "--no-libcall", "--no-event"))
    elif mode == UNTRACED:
        launch = bench.launch(UNTRACED, *command, launcher=())
    else:
        rules = {"rules": f"SCOREP_REGION_NAMES_BEGIN {RULES[fate]} SCOREP_REGION_NAMES_END\n"}
        launch = bench.launch(mode, *command, launcher=(), files=rules, options=("--trace-filter=rules",))
        check_recording(bench, launch, fate)
    times = launch.printed_json()
    return times["measured_ns"] - times["plain_ns"]


def run(bench):
    compilers = [compiler for compiler in ("gcc", "clang") if shutil.which(compiler)]
    programs = {compiler: build(bench, f"loop-{compiler}", "strail", "cc", compiler) for compiler in compilers}
    programs[UFTRACE] = build(bench, "loop-uftrace", "gcc", "-pg")
    peer = (UFTRACE, None, None)
    variants = (peer, *((compiler, *case) for compiler in compilers for case in ((UNTRACED, None), *CASES)))
    results = bench.interleave(variants, lambda variant: added_ns(bench, programs, variant), 7)
    peer_ns = median(results[peer])
    table.heading("Added time a call of an instrumented function")
    table.row(UFTRACE, f"{peer_ns:.1f} ns")
    for variant in variants[1:]:
        compiler, mode, fate = variant
        own_ns = median(results[variant])
        if fate:
            table.against_peer(f"{compiler}, {mode}, {fate}", f"{own_ns:.1f} ns", own_ns, peer_ns, LIMITS[fate])
        else:
            table.row(f"{compiler}, {mode}", f"{own_ns:.1f} ns")
