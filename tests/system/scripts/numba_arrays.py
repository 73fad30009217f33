"""Numba's device arrays. With the argument `bug`, a kernel overruns one."""

import sys

import numpy
import plant
from numba import cuda

for size in (1, 1000, 1_000_000):
    first = cuda.to_device(numpy.arange(size, dtype=numpy.float32))
    second = cuda.device_array_like(first)  # the victim
    second.copy_to_device(first)
    print(second[size // 2 :].copy_to_host().sum())
if "bug" in sys.argv:
    plant.poke(second.__cuda_array_interface__["data"][0] + second.nbytes)
