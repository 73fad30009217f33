"""Overruns a block through ctypes, which releases the GIL. Arguments say where, and how it ends."""

import ctypes
import faulthandler
import os
import sys
import threading

import plant


def größe():
    plant.start()
    return plant.allocate(100)  # the victim


def work():
    block = größe()
    if "late-faulthandler" in sys.argv:
        faulthandler.enable()
    plant.poke(block + (0 if "clean" in sys.argv else 100))  # the launch


if "thread" in sys.argv:
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
else:
    work()
if "segv" in sys.argv:
    ctypes.string_at(1, 8)
if "abort" in sys.argv:
    os.abort()
