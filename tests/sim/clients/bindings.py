"""Allocates and copies through NVIDIA's cuda-bindings package, and prints what comes back."""

import ctypes

from cuda.bindings import driver


def checked(status, *values):
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(status)
    return values[0] if values else None


def main():
    message = b"there and back"
    checked(*driver.cuInit(0))
    context = checked(*driver.cuDevicePrimaryCtxRetain(0))
    checked(*driver.cuCtxSetCurrent(context))
    block = checked(*driver.cuMemAlloc(len(message)))
    pinned = checked(*driver.cuMemHostAlloc(len(message), 0))
    checked(*driver.cuMemcpyHtoD(block, message, len(message)))
    checked(*driver.cuMemcpyDtoH(pinned, block, len(message)))
    print(ctypes.string_at(pinned, len(message)).decode())
    checked(*driver.cuMemFreeHost(pinned))
    checked(*driver.cuMemFree(block))


if __name__ == "__main__":
    main()
