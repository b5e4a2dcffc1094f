"""policy.py FOLDER: what the pool keeps and saves on the simulator, for each trace in FOLDER."""

import gzip
import json
import statistics
import sys
import tempfile
from pathlib import Path

from harness import SHIM, Targets, run

MIB = 1 << 20
WAYS = {
    "no shim": ("driver", {}),
    "CUB": ("cub", {}),
    "shim": ("driver", SHIM),
    "defer": ("driver", {**SHIM, "GPUMEM_FREE": "defer"}),
}


def measure(workload, trace=None):
    results = {}
    with tempfile.NamedTemporaryFile() as stats:
        for way, (pool, settings) in WAYS.items():
            settings = {**settings, "GPUSIM_STATS": stats.name, "GPUSIM_FILL": "none"}
            calls_ns, all_ns = run(
                "workloads", pool, workload, driver="tests/sim", settings=settings, given=trace
            )
            counts = json.loads(Path(stats.name).read_text())
            results[way] = {
                "ms": calls_ns / 1e6,
                "all ms": all_ns / 1e6,
                "allocations": counts["device"]["allocations"],
                "peak": counts["devices"][0]["peak_used_bytes"],
            }
    return results


def print_times(results):
    print("\nMilliseconds in the calls, modelled by the simulator's costs")
    print(f"{'':<28}" + "".join(f"{way:>10}" for way in WAYS))
    for name, ways in results.items():
        print(f"{name:<28}" + "".join(f"{ways[way]['ms']:10.1f}" for way in WAYS))
    busy = results["busy"]
    print(f"{'busy, until idle':<28}" + "".join(f"{busy[way]['all ms']:10.1f}" for way in WAYS))


def check_policy(traces):
    print("\nDriver allocations, and peak memory against no pool's, measured on the simulator")
    print(f"{'':<28}" + "".join(f"{way:>16}" for way in WAYS))
    for name, ways in traces.items():
        unpooled = ways["no shim"]["peak"]
        cells = [f"{it['allocations']:9} {it['peak'] / unpooled:6.3f}" for it in ways.values()]
        print(f"{name:<28}" + "".join(cells))
    means = {
        way: statistics.geometric_mean(ways[way]["allocations"] for ways in traces.values())
        for way in WAYS
    }
    targets = Targets()
    others = f"no pool {means['no shim']:.0f}, CUB {means['CUB']:.0f}"
    targets.check("geometric mean of driver allocations", means["shim"], others, at_most=450)
    worst = max((it["shim"]["peak"] - 2 * MIB) / it["no shim"]["peak"] for it in traces.values())
    targets.check("worst (peak - 2 MiB) / peak with no pool", worst, "", at_most=1.25)
    return targets.missed


def main(folder):
    traces = {
        path.name.split(".")[0]: measure("trace", gzip.decompress(path.read_bytes()))
        for path in sorted(Path(folder).glob("*.trace.gz"))
    }
    print_times({**traces, **{loop: measure(loop) for loop in ["pinned", "pitched", "busy"]}})
    if not traces:
        print(f"\nSkipping the policy's targets: no *.trace.gz in {folder}; set TRACES=FOLDER")
        return False
    return check_policy(traces)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
