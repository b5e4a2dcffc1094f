"""The shim's own time and host memory, over a driver whose calls cost nothing."""

import sys

from harness import BUILD, SHIM, Targets, run

DRIVER = "tests/bench/free"
ROUNDS = 7
PAIRS = 1_000_000
NO_STACKS = {**SHIM, "GPUMEM_STACK_DEPTH": "0"}
CASES = {
    "cub": ("cub", 1000, 1, {}),
    "no stacks": ("driver", 1000, 1, NO_STACKS),
    "default": ("driver", 1000, 1, SHIM),
    "cub, 2 threads": ("cub", 1000, 2, {}),
    "2 threads": ("driver", 1000, 2, SHIM),
    "100,000 live": ("driver", 100_000, 1, SHIM),
}


def time_cases():
    """The cases take turns, so that a busy spell on the machine touches them all alike."""
    times = {name: [] for name in CASES}
    for _ in range(ROUNDS):
        for name, (pool, live, threads, settings) in CASES.items():
            times[name] += run(
                "churn", pool, live, threads, PAIRS, driver=DRIVER, settings=settings
            )
    # Two threads are fastest when they fail to overlap, so the best round would not be fair.
    return {
        name: sorted(values)[ROUNDS // 2 if CASES[name][2] > 1 else 0]
        for name, values in times.items()
    }


def main():
    print("Bookkeeping, measured on this CPU over a driver that costs nothing")
    targets = Targets()
    ns = time_cases()

    def ratio(name, top, bottom, **target):
        detail = f"{ns[top]:.0f} / {ns[bottom]:.0f} ns a pair"
        targets.check(name, ns[top] / ns[bottom], detail, **target)

    ratio("time without stacks / CUB's", "no stacks", "cub", at_most=0.25)
    ratio("time with stacks / CUB's", "default", "cub", at_most=0.75)
    ratio("throughput of 2 threads / CUB's", "cub, 2 threads", "2 threads", at_least=2)
    ratio("time with 100,000 live blocks / 1,000", "100,000 live", "default", at_most=2.5)

    quiet = {**SHIM, "GPUMEM_SNAPSHOT": "off"}
    for scenario, name, most, settings in [
        ("per_block", "bytes for a live block", 160, quiet),
        ("per_site", "bytes for a site", 1024, quiet),
        ("long_run", "bytes gained from call 10M to call 100M", 256 << 10, SHIM),
    ]:
        (value,) = run("footprint", scenario, driver=DRIVER, settings=settings)
        targets.check(name, value, "", at_most=most)

    libraries = [SHIM["LD_PRELOAD"], BUILD / "tests/bench/libempty.so"]
    shim, empty = run("startup", *libraries, driver=DRIVER)
    detail = f"{shim:.0f} / {empty:.0f} us"
    targets.check("start-up / an empty preload's", shim / empty, detail, at_most=1.15)
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
