"""compare.py copies|leaks REPORT OUTPUT: check a report against what another tool printed."""

import json
import re
import sys
from pathlib import Path

# Events also time the gaps between the copies.
TOLERANCE = 0.1


def copies(report, output):
    """OUTPUT is that of the timed_copies workload."""
    cupti = report.get("cupti", {})
    if cupti.get("state") in ("absent", "refused"):
        print(f"CUPTI is {cupti['state']}: {cupti.get('reason')}", file=sys.stderr)
        sys.exit(77)
    copied, event_ns = map(int, output.split())
    uploads = [copy for copy in report["copies"] if copy["direction"] == "HtoD"]
    reported = sum(copy["bytes"] for copy in uploads)
    cupti_ns = sum(copy["device_ns"] or 0 for copy in uploads)
    print(f"CUPTI {cupti_ns} ns for {reported} bytes, events {event_ns} ns for {copied} bytes")
    return reported == copied and abs(cupti_ns - event_ns) <= TOLERANCE * event_ns


def leaks(report, output):
    """OUTPUT is compute-sanitizer's. The leaks workload loses blocks of one size at each site."""
    theirs = [int(size.replace(",", "")) for size in re.findall(r"Leaked ([\d,]+) bytes", output)]
    ours = [
        site["leaked_bytes"] // site["leaked_blocks"]
        for site in report["sites"]
        for _ in range(site["leaked_blocks"])
    ]
    print(f"gpumem {sorted(ours)}, compute-sanitizer {sorted(theirs)}")
    return bool(ours) and sorted(ours) == sorted(theirs)


if __name__ == "__main__":
    compare = {"copies": copies, "leaks": leaks}[sys.argv[1]]
    report_text, tool_output = (Path(path).read_text(errors="replace") for path in sys.argv[2:])
    sys.exit(0 if compare(json.loads(report_text), tool_output) else 1)
