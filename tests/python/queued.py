"""A simulated card's queue of work: a call returns at once, and the card runs the calls in order."""

import ctypes
import time

from simulator import library


class Queue:
    """On the machine that JM_SIM names."""

    def __init__(self, gpu=0):
        attach = library().sim_attach
        attach.restype = ctypes.c_void_p
        self.waits = self.calls = 0
        self._sim, self._gpu = attach(None), gpu
        self._busy_until_ns = 0

    def kernel(self, watts, seconds):
        load_at, length_ns = library().sim_load_at, round(seconds * 1e9)

        def launch():
            start_ns = max(self._busy_until_ns, time.monotonic_ns())
            self._busy_until_ns = start_ns + length_ns
            assert load_at(self._sim, self._gpu, watts, start_ns)
            assert load_at(self._sim, self._gpu, 0, self._busy_until_ns)
            self.calls += 1

        return launch

    def wait(self):
        self.waits += 1
        time.sleep(max(self._busy_until_ns - time.monotonic_ns(), 0) / 1e9)
