"""Allocates as a training loop does, with a history that grows until memory is refused."""

import ctypes
import time

import plant

MIB = 1 << 20


def free(block):
    plant.must(plant.cuda.cuMemFree_v2(ctypes.c_uint64(block)))


def load_weights():
    return [plant.allocate(12 * MIB) for _ in range(8)]


def forward():
    return [time.sleep(0.002) or plant.allocate((2 + layer % 3) * MIB) for layer in range(16)]


def keep_logits():
    return plant.allocate(9 * MIB)


plant.start()
load_weights()
try:
    for _ in range(10):
        activations = forward()
        keep_logits()
        while activations:
            time.sleep(0.001)
            free(activations.pop())
except RuntimeError as error:
    print(error)
