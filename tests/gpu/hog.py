"""Takes the GPU's free memory, but for so many bytes."""

import ctypes

from workloads import driver
from workloads.serving import serve

PAGE = 2 << 20
taken = []


def leave(size):
    while taken:
        driver.call("cuMemFree_v2", taken.pop())
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    driver.call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    taken.append(ctypes.c_uint64())
    amount = ctypes.c_size_t((free.value - size) // PAGE * PAGE)
    driver.call("cuMemAlloc_v2", ctypes.byref(taken[0]), amount)


if __name__ == "__main__":
    driver.create_context()
    serve({"leave": leave})
