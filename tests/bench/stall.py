"""How long a snapshot of 10,000 sites holds up a thread that allocates."""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from harness import SHIM, Targets, run


def stalls(interval):
    """The worst of each snapshot in milliseconds: as it was, and without preemption."""
    with TemporaryDirectory() as folder:
        report = str(Path(folder, "report.json"))
        settings = {**SHIM, "GPUMEM_REPORT": report, "GPUMEM_SNAPSHOT": interval}
        figures = [us / 1000 for us in run("stall", driver="tests/bench/free", settings=settings)]
    return figures[::2], figures[1::2]


def spread(figures):
    return f"{min(figures):.2f}/{median(figures):.2f}/{max(figures):.2f}"


as_seen, net = stalls("400ms")
_, noise = stalls("off")
targets = Targets()
targets.check(
    "worst stall in a 10,000-site snapshot, ms",
    median(net),
    f"least/median/most {spread(net)}; with preemption {spread(as_seen)}; "
    f"with no snapshots {spread(noise)}",
    at_most=1,
)
sys.exit(targets.missed)
