"""CuPy programs, one for each argument."""

import sys

import cupy
import plant


def train():
    matrix = cupy.arange(250_000, dtype=cupy.float64).reshape(500, 500) / 250_000
    for _ in range(5):
        matrix = cupy.tanh(matrix @ matrix.T / 500)
    print(float(matrix.sum()), float(cupy.sort(matrix.ravel())[1000]))


def overflow():
    cupy.cuda.set_allocator(None)
    array = cupy.zeros(1000, dtype=cupy.uint8)
    plant.poke(array.data.ptr + 1000)


globals()[sys.argv[1]]()
