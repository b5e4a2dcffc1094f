#!/usr/bin/env python3
"""Runs random programs with and without the shim, and compares the two (docs/testing.md)."""

import argparse
import itertools
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.dont_write_bytecode = True
import programs  # noqa: E402


def check_seed(tools, seed, steps, folder):
    case = programs.case_for(seed, steps, tools.simulator is not None)
    report = folder / "report.json"
    report.unlink(missing_ok=True)
    plain = programs.run_plain(tools, case, folder)
    shimmed = programs.run_shimmed(tools, case, folder)
    parted_at = programs.compare_transcripts(tools, case, plain, shimmed)
    figures = programs.compare_report(shimmed, report)
    if "own call" in shimmed.stderr:
        raise programs.Mismatch(f"{shimmed.stderr}{shimmed.command}")
    calls = [line for line in shimmed.lines[:parted_at] if line.startswith("cu")]
    figures.update(
        programs=1,
        calls=len(calls),
        failed_calls=sum(not line.endswith(" = 0") for line in calls),
        out_of_memory=sum(line.endswith(programs.OUT_OF_MEMORY) for line in calls),
        parted=parted_at is not None,
    )
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    programs.add_tool_options(parser)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--programs", type=int, help="stop after this many programs")
    parser.add_argument("--calls", type=int, help="or this many compared calls")
    parser.add_argument("--seconds", type=float, help="or this long")
    parser.add_argument("--steps", type=int, default=80, help="in each thread of a program")
    parser.add_argument("--failures", type=int, default=3, help="stop after this many")
    options = parser.parse_args()
    if not (options.programs or options.calls or options.seconds):
        parser.error("one of --programs, --calls and --seconds is needed")
    tools = programs.tools_from(options)

    total, failures, began = Counter(), 0, time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        for seed in itertools.islice(itertools.count(options.first), options.programs):
            try:
                total += check_seed(tools, seed, options.steps, Path(folder))
            except programs.Mismatch as mismatch:
                failures += 1
                programs.print_failure(seed, mismatch)
            progress = (
                (failures, options.failures),
                (total["calls"], options.calls),
                (time.monotonic() - began, options.seconds),
            )
            if any(limit and reached >= limit for reached, limit in progress):
                break
    print(
        f"{total['programs']} programs agree and {failures} do not: {total['calls']} calls,"
        f" of which {total['failed_calls']} failed alike ({total['out_of_memory']} out of memory);"
        f" {total['hits']} pool hits, {total['trims']} trims;"
        f" {total['parted']} programs parted within the allowed slack"
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
