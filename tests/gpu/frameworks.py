"""Small jobs for PyTorch, CuPy and JAX. Each checks its result against plain integer arithmetic.

Each framework's own pool is switched off unless the job says otherwise, so that every array
reaches the shim. Exit status 77 means that the job cannot run here.
"""

import importlib
import os
import sys

SIDES = [64, 128, 256] * 8


def skip(reason):
    print(reason, file=sys.stderr)
    sys.exit(77)


def load(name):
    try:
        return importlib.import_module(name)
    except ImportError as error:
        skip(f"cannot import {name}: {error}")


def multiply_matrices(filled, corners):
    """filled(side, value) makes a square matrix; corners(matrix) reads its least and greatest."""
    for step, side in enumerate(SIDES):
        value = step % 5 + 1
        product = filled(side, value) @ filled(side, 2) + 1
        got, wanted = corners(product), side * value * 2 + 1
        assert got == (wanted, wanted), f"step {step}: got {got}, wanted {wanted}"
    print(len(SIDES), "products are right")


def least_and_greatest(matrix):
    return float(matrix.min()), float(matrix.max())


def load_torch():
    torch = load("torch")
    if not torch.cuda.is_available():
        skip("PyTorch finds no GPU")
    return torch


def multiply_in_torch(torch):
    def filled(side, value):
        host = torch.full((side, side), float(value)).pin_memory()
        return host.to("cuda", non_blocking=True)

    multiply_matrices(filled, least_and_greatest)


def torch_uncached():
    os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"
    multiply_in_torch(load_torch())


def torch_training():
    """With PyTorch's own pool, emptied now and then, as programs that share a GPU do."""
    torch = load_torch()
    torch.manual_seed(0)
    inputs = torch.randn(4096, 64, device="cuda")
    targets = inputs.sum(dim=1, keepdim=True)
    model = torch.nn.Linear(64, 1).cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.2)
    for step in range(100):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(model(inputs), targets).backward()
        optimiser.step()
        if step % 10 == 0:
            torch.cuda.empty_cache()
    error = float((model.weight.detach() - 1).abs().max())
    assert error < 0.01, f"the weights are off by {error}"
    print("the model converged")


def torch_profiler():
    """The profiler starts after a copy has given the shim its chance to take CUPTI."""
    torch = load_torch()
    multiply_in_torch(torch)
    activities = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities) as profile:
        multiply_in_torch(torch)
        torch.cuda.synchronize()
    on_gpu = [e.name for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    uploads = sum(name.startswith("Memcpy HtoD") for name in on_gpu)
    assert uploads >= len(SIDES), f"the profiler saw {uploads} uploads in {len(on_gpu)} GPU events"
    assert any(not name.startswith("Mem") for name in on_gpu), "the profiler saw no kernel"
    print("the profiler saw uploads and kernels")


def cupy_uncached():
    cupy = load("cupy")
    if not cupy.cuda.is_available():
        skip("CuPy finds no GPU")
    cupy.cuda.set_allocator(None)
    multiply_matrices(
        lambda side, value: cupy.full((side, side), value, dtype="float32"), least_and_greatest
    )


def jax_uncached():
    os.environ["XLA_PYTHON_CLIENT_ALLOCATOR"] = "platform"
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    if load("jax").default_backend() not in ("gpu", "cuda"):
        skip("JAX finds no GPU")
    numpy = load("jax.numpy")
    multiply_matrices(
        lambda side, value: numpy.full((side, side), value, dtype="float32"), least_and_greatest
    )


JOBS = [torch_uncached, torch_training, torch_profiler, cupy_uncached, jax_uncached]

if __name__ == "__main__":
    {job.__name__: job for job in JOBS}[sys.argv[1]]()
