"""Prints total and free MiB as NVML shows them, before and after taking 100 MiB."""

import plant
import pynvml


def show():
    for index in range(pynvml.nvmlDeviceGetCount()):
        card = pynvml.nvmlDeviceGetHandleByIndex(index)
        old = pynvml.nvmlDeviceGetMemoryInfo(card)
        new = pynvml.nvmlDeviceGetMemoryInfo(card, pynvml.nvmlMemory_v2)
        assert (old.total, old.free, old.used) == (new.total, new.free, old.total - old.free)
        print(old.total >> 20, round(old.free / 2**20))


pynvml.nvmlInit()
show()
plant.start()
plant.allocate(100 << 20)
show()
