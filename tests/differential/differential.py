#!/usr/bin/env python3
"""Runs random programs with and without the shim, and compares the two (docs/testing.md)."""

import argparse
import itertools
import sys
import tempfile
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.dont_write_bytecode = True
import programs  # noqa: E402


def compare(tools, case, folder):
    plain = programs.run_plain(tools, case, folder)
    shimmed = programs.run_shimmed(tools, case, folder)
    parted_at = programs.compare_transcripts(tools, case, plain, shimmed)
    figures = programs.compare_report(shimmed, folder / "report.json")
    if "own call" in shimmed.stderr:
        raise programs.Mismatch(f"{shimmed.stderr}{shimmed.command}")
    calls = programs.calls_in(shimmed.lines[:parted_at])
    figures.update(
        programs=1,
        calls=len(calls),
        failed_calls=sum(not line.endswith(" = 0") for line in calls),
        out_of_memory=sum(line.endswith(programs.OUT_OF_MEMORY) for line in calls),
        parted=parted_at is not None,
    )
    return figures


def check_seed(tools, options, seed):
    """Returns its figures, or the mismatch."""
    case = programs.case_for(seed, options.steps, not options.gpu, options.racing)
    with tempfile.TemporaryDirectory() as folder:
        try:
            return compare(tools, case, Path(folder))
        except programs.Mismatch as mismatch:
            return mismatch


def outcomes(options):
    """Yields each seed with its future outcome, in order, while the next few are under way."""
    tools = programs.tools_from(options)
    under_way = deque()
    with ThreadPoolExecutor(options.jobs) as pool:
        for seed in itertools.islice(itertools.count(options.first), options.programs):
            under_way.append((seed, pool.submit(check_seed, tools, options, seed)))
            if len(under_way) == 2 * options.jobs:
                yield under_way.popleft()
        yield from under_way


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    programs.add_tool_options(parser)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--programs", type=int, help="stop after this many programs")
    parser.add_argument("--calls", type=int, help="or this many compared calls")
    parser.add_argument("--seconds", type=float, help="or this long")
    parser.add_argument("--steps", type=int, default=80, help="in each thread of a program")
    parser.add_argument("--failures", type=int, default=3, help="stop after this many")
    parser.add_argument("--racing", action="store_true", default=None, help="in every program")
    parser.add_argument("--jobs", type=int, default=1, help="programs at once; 1 on a GPU")
    options = parser.parse_args()
    if not (options.programs or options.calls or options.seconds):
        parser.error("one of --programs, --calls and --seconds is needed")

    total, failures, began = Counter(), 0, time.monotonic()
    for seed, future in outcomes(options):
        outcome = future.result()
        if isinstance(outcome, programs.Mismatch):
            failures += 1
            programs.print_failure(seed, outcome)
        else:
            total += outcome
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
