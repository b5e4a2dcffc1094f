"""Times a capture with 20 Python frames. The argument is speed.c built as a library."""

import ctypes
import functools
import platform
import sys
import threading

FRAMES = 20
TARGET_NS = 2000

measure = ctypes.CDLL(sys.argv[1]).time_python_capture
measure.restype = ctypes.c_double
times = {}


def run(label):
    """Calls down through distinct functions until the stack has FRAMES frames."""
    depth, frame = 0, sys._getframe()
    while frame:
        depth, frame = depth + 1, frame.f_back
    call = functools.partial(measure, FRAMES)
    for level in range(FRAMES - depth):
        space = {"inner": call}
        path = f"/usr/lib/python3/site-packages/framework/layers/module_{level}.py"
        exec(compile(f"def forward_{level}():\n    return inner()", path, "exec"), space)
        call = space[f"forward_{level}"]
    times[label] = call()


run("main thread")
worker = threading.Thread(target=run, args=["another thread"])
worker.start()
worker.join()
for label, nanoseconds in times.items():
    what = f"ns for {FRAMES} frames of Python {platform.python_version()}, {label}"
    verdict = "  MISSED" if nanoseconds > TARGET_NS else ""
    print(f"{what:52} {nanoseconds:7.0f}  (at most {TARGET_NS}){verdict}")
sys.exit(max(times.values()) > TARGET_NS)
