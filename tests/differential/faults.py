#!/usr/bin/env python3
"""Fails each driver call, or each host allocation, of random programs in turn (docs/testing.md)."""

import argparse
import itertools
import json
import re
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

sys.dont_write_bytecode = True
import programs  # noqa: E402
from programs import Mismatch  # noqa: E402

EARLIER_REPORT = '{"format": "gpumem-report", "earlier": true}'
UNKNOWN_ERROR, OUT_OF_MEMORY = 999, 2


class Trial:
    """One program, and its run without the shim or a fault."""

    def __init__(self, tools, seed, steps, folder):
        self.tools, self.folder, self.report = tools, folder, folder / "report.json"
        self.case = programs.case_for(seed, steps, True, racing=False)
        self.plain = programs.run_plain(tools, self.case, folder)

    def run(self, tools, *arguments, **settings):
        self.report.write_text(EARLIER_REPORT)
        shimmed = programs.run_shimmed(tools, self.case, self.folder, *arguments, **settings)
        try:
            if json.loads(self.report.read_text()).get("earlier"):
                self.report.unlink()
        except (OSError, ValueError) as error:
            raise Mismatch(f"the report is damaged: {error}\n{shimmed.command}") from error
        return shimmed

    def compare(self, plain, shimmed):
        programs.compare_transcripts(self.tools, self.case, plain, shimmed)


def expect_said_once(cause, shimmed):
    """Where it has several consequences, each may have its own line."""
    said = re.findall(f"^gpumem: .*(?:{cause}).*", shimmed.stderr, re.MULTILINE)
    if not said or len(said) > len(set(said)):
        raise Mismatch(f"'{cause}' is said {len(said)} times:\n{shimmed.stderr}{shimmed.command}")


def fail_driver_call(trial, nth, code):
    """If the call is the program's own, it may get the error, just as it would without the shim."""
    failure = f"--failure-code={code}"
    shimmed = trial.run(trial.tools, f"--fail-driver-call={nth}", failure)
    notice = re.search(r"program: failing (cu[^_ ]*)\S* in call (\d+)", shimmed.stderr)
    if not notice:
        return None
    function, number = notice[1], int(notice[2])
    called, _, result = programs.calls_in(shimmed.lines)[number - 1].split()
    is_programs = called.partition("_")[0] == function
    if is_programs and result == str(code):
        # Without the shim, each of the program's calls is one of the driver's.
        same_call = f"--fail-driver-call={number}"
        plain = programs.run_plain(trial.tools, trial.case, trial.folder, same_call, failure)
        trial.compare(plain, shimmed)
        programs.compare_report(shimmed, trial.report)
    else:
        trial.compare(trial.plain, shimmed)
        # After out-of-memory the program's own call is simply tried again.
        if not (is_programs and code == OUT_OF_MEMORY):
            expect_said_once(f"{function} failed with CUDA error {code}", shimmed)
    return "the program's" if is_programs else "the shim's"


def fail_allocation(trial, nth, later_too):
    library = trial.tools.program.with_name("libfailing-heap.so")
    tools = replace(trial.tools, preload_first=str(library))
    shimmed = trial.run(tools, FAIL_ALLOCATION=f"{nth}{later_too}")
    if "heap: failing at" not in shimmed.stderr:
        return None
    trial.compare(trial.plain, shimmed)
    expect_said_once("out of host memory|Cannot allocate memory", shimmed)
    return "from then on" if later_too else "alone"


KINDS = {
    "driver": (fail_driver_call, [UNKNOWN_ERROR, OUT_OF_MEMORY]),
    "heap": (fail_allocation, ["", "+"]),
}


def check_seed(trial, kind, total):
    """Yields each mismatch."""
    fail, manners = KINDS[kind]
    for manner in manners:
        for nth in itertools.count(1):
            try:
                outcome = fail(trial, nth, manner)
            except Mismatch as mismatch:
                yield mismatch
                continue
            if not outcome:
                break
            total[outcome] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    programs.add_tool_options(parser)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--programs", type=int, default=1)
    parser.add_argument("--steps", type=int, default=20, help="in each program")
    parser.add_argument("--failures", type=int, default=3, help="stop after this many")
    options = parser.parse_args()
    tools = programs.tools_from(options)

    total, failures = Counter(), 0
    with tempfile.TemporaryDirectory() as folder:
        mismatches = (
            (seed, mismatch)
            for seed in range(options.first, options.first + options.programs)
            for mismatch in check_seed(
                Trial(tools, seed, options.steps, Path(folder)), options.kind, total
            )
        )
        for seed, mismatch in itertools.islice(mismatches, options.failures):
            failures += 1
            programs.print_failure(seed, mismatch)
    kinds = ", ".join(f"{count} {outcome}" for outcome, count in total.most_common())
    print(f"{sum(total.values())} faults changed nothing ({kinds}) and {failures} did")
    return 1 if failures or not total else 0


if __name__ == "__main__":
    sys.exit(main())
