"""Runs the installed Numba's CUDA driver tests, and prints one line for each: outcome and name.

A test that compiles a kernel is left out at that point, since the simulator runs none.
"""

import contextlib
import importlib
import sys
import unittest

import pytest

MODULES = (
    "array_attr",
    "context_stack",
    "cuda_array_slicing",
    "cuda_auto_context",
    "cuda_devicerecord",
    "cuda_driver",
    "cuda_memory",
    "cuda_ndarray",
    "deallocations",
    "emm_plugins",
    "events",
    "host_alloc",
    "init",
    "managed_alloc",
    "pinned",
    "profiler",
    "reset_device",
    "select_device",
    "streams",
)
# These launch ready-made PTX, or compile in the middle of a capture and would leave it open.
NEED_A_KERNEL = (
    "test_cuda_core_graph_builder_launch_user_facing",
    "test_cuda_core_stream_operations",
    "test_cuda_driver_basic",
    "test_cuda_driver_stream_operations",
)

# numba-cuda replaces the built-in target through an import hook. Spawned children run this too.
if sys.argv[1:] == ["built-in"]:
    sys.meta_path[:] = [hook for hook in sys.meta_path if "NumbaCuda" not in str(type(hook))]


def skip_without(module, *_args, **_kwargs):
    raise unittest.SkipTest(f"needs {module}")


def refuse_kernel(*_args, **_kwargs):
    raise unittest.SkipTest("needs a kernel")


def cases(suite):
    for item in suite:
        if isinstance(item, unittest.TestSuite):
            yield from cases(item)
        else:
            yield item


def outcome_of(case):
    if case.id().endswith(NEED_A_KERNEL):
        return "kernel"
    result = unittest.TestResult()
    with contextlib.redirect_stdout(sys.stderr):
        unittest.TestSuite([case]).run(result)
    for _, trace in result.errors + result.failures:
        print(case.id(), trace, file=sys.stderr)
    if not result.wasSuccessful():
        return "failed"
    if result.skipped:
        return "kernel" if result.skipped[0][1] == "needs a kernel" else "skipped"
    return "passed"


def main():
    dispatcher = importlib.import_module("numba.cuda.dispatcher")
    if ("numba_cuda" in dispatcher.__file__) != (sys.argv[1:] == ["numba-cuda"]):
        sys.exit("name an installed target: built-in or numba-cuda")
    dispatcher.CUDADispatcher.compile = refuse_kernel
    # The optional modules are other GPU libraries.
    pytest.importorskip = skip_without
    names = [f"numba.cuda.tests.cudadrv.test_{name}" for name in MODULES]
    for case in cases(unittest.defaultTestLoader.loadTestsFromNames(names)):
        print(outcome_of(case), case.id(), flush=True)


if __name__ == "__main__":
    main()
