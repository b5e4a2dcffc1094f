"""killer.py COUNT COMMAND...: kills it at seeded moments; each must leave a whole, recent report.

The moments are counted from the first snapshot, so that a slow start cannot waste them.
"""

import json
import random
import subprocess
import sys
import time
from pathlib import Path

REPORT = Path("report.json")


def kill_after(delay, command):
    REPORT.unlink(missing_ok=True)
    with subprocess.Popen(command) as process:
        try:
            deadline = time.monotonic() + 20
            while not REPORT.exists():
                assert process.poll() is None, "it ended by itself"
                assert time.monotonic() < deadline, "no snapshot came"
                time.sleep(0.002)
            time.sleep(delay)
        finally:
            process.kill()
    report = json.loads(REPORT.read_bytes())
    assert (report["state"], report["process"]["pid"]) == ("running", process.pid)
    for key, total in report["totals"].items():
        assert total == sum(site[key] for site in report["sites"]), key
    return report["totals"]["allocations"]


def main():
    moments = random.Random(1)
    delays = sorted(moments.uniform(0, 0.12) for _ in range(int(sys.argv[1])))
    progress = [kill_after(delay, sys.argv[2:]) for delay in delays]
    half = len(progress) // 2
    assert sum(progress[half:]) > sum(progress[:half]), "later kills left no later reports"


main()
