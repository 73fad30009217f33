"""NVIDIA's cuda-bindings. With the argument `bug`, a kernel overruns a block."""

import sys

import plant
from cuda.bindings import driver


def must(answer):
    assert answer[0] == driver.CUresult.CUDA_SUCCESS, answer
    return answer[-1]


must(driver.cuInit(0))
must(driver.cuCtxSetCurrent(must(driver.cuDevicePrimaryCtxRetain(must(driver.cuDeviceGet(0))))))
for size in (1, 1000, 3_000_000):
    block = must(driver.cuMemAlloc(size))  # the victim
    must(driver.cuMemsetD8(block, 7, size))
    host = bytearray(size)
    must(driver.cuMemcpyDtoH(host, block, size))
    _, base, length = driver.cuMemGetAddressRange(int(block) + size - 1)
    print(sum(host), int(base) == int(block), length)
    if "bug" in sys.argv:
        plant.poke(int(block) + size)
    must(driver.cuMemFree(block))
