"""Writes one byte with a kernel, through the driver, whichever framework owns the memory."""

import ctypes
import os
from pathlib import Path

cuda = ctypes.CDLL("libcuda.so.1")


def must(result):
    if result != 0:
        raise RuntimeError(f"CUDA error {result}")


def start():
    context = ctypes.c_void_p()
    must(cuda.cuInit(0))
    must(cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
    must(cuda.cuCtxSetCurrent(context))


def allocate(size):
    address = ctypes.c_uint64()
    must(cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size)))
    return address.value


def poke(address):
    start()
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    ptx = Path(os.environ["BUILT"], "tests/cases/test_kernels.ptx").read_bytes()
    must(cuda.cuModuleLoadData(ctypes.byref(module), ptx))
    must(cuda.cuModuleGetFunction(ctypes.byref(function), module, b"poke"))
    values = [ctypes.c_uint64(address), ctypes.c_uint64(0), ctypes.c_uint(1)]
    pointers = (ctypes.c_void_p * 3)(*map(ctypes.addressof, values))
    must(cuda.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, None, pointers, None))
    must(cuda.cuCtxSynchronize())
