"""Plain parallel direct I/O, with no GPU and no hashes: the store's yardstick on a disk."""

import mmap
import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

TRIAL_BYTES = 512 << 20
YARDSTICK_BYTES = 8 << 30


class Setting(NamedTuple):
    threads: int
    mebibytes: int

    def __str__(self) -> str:
        return f"{self.threads} threads of {self.mebibytes} MiB"


SETTINGS = (Setting(4, 8), Setting(16, 2), Setting(32, 4))


def rate(path: Path, size: int, setting: Setting, writing: bool) -> float:
    """In GB/s. Writing makes a new file, reserves its room first, and includes the sync."""
    block = setting.mebibytes << 20
    offsets = range(0, size - block + 1, block)
    noise = os.urandom(block)
    buffers = [mmap.mmap(-1, block, flags=mmap.MAP_PRIVATE) for _ in range(setting.threads)]
    for buffer in buffers:
        buffer.madvise(mmap.MADV_HUGEPAGE)
        buffer.write(noise)
    if writing:
        path.unlink(missing_ok=True)
    move, waiting = os.pwritev if writing else os.preadv, iter(offsets)
    fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_DIRECT, 0o600)

    def work(buffer: mmap.mmap) -> int:
        return sum(move(fd, [buffer], offset) for offset in waiting)

    with open(fd, "rb"), ThreadPoolExecutor(setting.threads) as pool:
        start = time.monotonic_ns()
        if writing:
            os.posix_fallocate(fd, 0, size)
        moved = sum(pool.map(work, buffers))
        if writing:
            os.fdatasync(fd)
        return moved / (time.monotonic_ns() - start)


def best_settings(path: Path, size: int) -> tuple[Setting, Setting]:
    """For writing and for reading, by short trials."""
    size = min(size, TRIAL_BYTES)
    writes, reads = {}, {}
    for each in SETTINGS:
        writes[each], reads[each] = rate(path, size, each, True), rate(path, size, each, False)
        print(f"  trial, {each}: {writes[each]:.2f}, {reads[each]:.2f} GB/s", file=sys.stderr)
    path.unlink()
    return max(writes, key=writes.__getitem__), max(reads, key=reads.__getitem__)


def print_share(folder: Path, size: float, seconds: float) -> None:
    """Sets a restore that read so many bytes beside plain reads from the same disk."""
    path, plain_size = folder / "plain", min(int(size), YARDSTICK_BYTES)
    writing, reading = best_settings(path, plain_size)
    rate(path, plain_size, writing, writing=True)
    plain = statistics.median(rate(path, plain_size, reading, writing=False) for _ in range(3))
    path.unlink()
    ours = size / seconds / 1e9
    print(
        f"\nThe snapshot's bytes over the whole restore are {ours:.2f} GB/s: {ours / plain:.0%} of"
        f" the {plain:.2f} GB/s of direct I/O with {reading}.\n"
    )
