"""How fast all cores together copy plain memory, with no GPU involved: boost's yardstick."""

from __future__ import annotations

import ctypes
import mmap
import os
import time
from concurrent.futures import ThreadPoolExecutor

# Beyond the size at which libc's memmove turns to streaming stores.
BYTES_PER_CORE = 256 << 20
CORES_MAX = 16


def huge_pages() -> ctypes.Array[ctypes.c_char]:
    mapping = mmap.mmap(-1, BYTES_PER_CORE, flags=mmap.MAP_PRIVATE)
    mapping.madvise(mmap.MADV_HUGEPAGE)
    return (ctypes.c_char * BYTES_PER_CORE).from_buffer(mapping)


def copy_rates(rounds: int) -> list[tuple[float, float]]:
    """In GB/s, into new pages and into existing ones. ctypes lets go of the GIL."""
    cores = min(len(os.sched_getaffinity(0)), CORES_MAX)
    sources = [huge_pages() for _ in range(cores)]
    sizes = [BYTES_PER_CORE] * cores

    with ThreadPoolExecutor(cores) as pool:

        def rate(targets: list[ctypes.Array[ctypes.c_char]]) -> float:
            start = time.monotonic_ns()
            list(pool.map(ctypes.memmove, targets, sources, sizes))
            return sum(sizes) / (time.monotonic_ns() - start)

        def one_round() -> tuple[float, float]:
            targets = [huge_pages() for _ in range(cores)]
            return rate(targets), rate(targets)

        list(pool.map(ctypes.memset, sources, [1] * cores, sizes))
        one_round()  # in a VM, memory is slower the first time it is touched
        return [one_round() for _ in range(rounds)]
