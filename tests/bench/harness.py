"""What the benchmarks share. They run in the build folder."""

import os
import subprocess
from pathlib import Path

BUILD = Path.cwd()
SHIM = {
    "LD_PRELOAD": str(BUILD / "libgpumem.so"),
    "GPUMEM_REPORT": "/dev/null",
    "GPUMEM_SUMMARY": "off",
}


def run(program, *arguments, driver, settings=None, given=None):
    """Returns the numbers that the program prints."""
    environment = {"PATH": os.environ["PATH"], "LD_LIBRARY_PATH": str(BUILD / driver)}
    printed = subprocess.run(
        [BUILD / "tests/bench" / program, *map(str, arguments)],
        env={**environment, **(settings or {})},
        input=given,
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    return [float(word) for word in printed.split()]


class Targets:
    """Prints each figure beside its target, and remembers whether any was missed."""

    def __init__(self):
        self.missed = False

    def check(self, name, value, detail, *, at_most=None, at_least=None):
        met = value <= at_most if at_least is None else value >= at_least
        target = f"at most {at_most}" if at_least is None else f"at least {at_least}"
        print(f"{name:<44} {value:8.4g}  {target:<14} {'met' if met else 'MISSED':<7} {detail}")
        self.missed |= not met
