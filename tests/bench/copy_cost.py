"""What a hook adds to a copy, over a driver and a CUPTI whose calls cost next to nothing."""

import json
import sys
import tempfile
from pathlib import Path

from harness import BUILD, SHIM, Targets, run

DRIVER = "tests/bench/free"
CUPTI = BUILD / "tests/bench/libfree_cupti.so"


def main():
    print("Copies, measured on this CPU over a driver that costs nothing")
    targets = Targets()
    bare_copy, bare_pair, _ = run("copy_cost", CUPTI, driver=DRIVER)
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        for mode in ("off", "on"):
            settings = {
                **SHIM,
                "GPUMEM_CUPTI": mode,
                "GPUMEM_CUPTI_LIBRARY": str(CUPTI),
                "GPUMEM_REPORT": str(report),
            }
            copy, pair, cupti = run("copy_cost", CUPTI, driver=DRIVER, settings=settings)
            (site,) = json.loads(report.read_text())["copies"]
            assert site["timed_calls"] == (site["calls"] if mode == "on" else 0)
            copy -= bare_copy + (cupti if mode == "on" else 0)
            pair -= bare_pair
            name = f"a copy, CUPTI {mode} / allocation and free"
            targets.check(name, copy / pair, f"{copy:.0f} / {pair:.0f} ns", at_most=1)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
