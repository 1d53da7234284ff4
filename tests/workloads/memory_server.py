"""A target that holds so many MiB of pseudo-random device memory, and can be its own caller."""

import ctypes
import math
import os
import random
import signal
import sys
from collections.abc import Iterable

from . import caller, driver
from .serving import Commands, serve

PIECE = 4 << 20
ZEROS = 2 * PIECE  # the window that shows nothing else

SPIN_KERNEL = b"""
.version 7.0
.target sm_75
.address_size 64
.visible .entry spin(.param .u64 ns)
{
    .reg .u64 %now, %end;
    .reg .pred %early;
    ld.param.u64 %end, [ns];
    mov.u64 %now, %globaltimer;
    add.u64 %end, %end, %now;
again:
    mov.u64 %now, %globaltimer;
    setp.lt.u64 %early, %now, %end;
    @%early bra again;
    ret;
}
"""


class Memory:
    """Each piece is a different window on one pool of random bytes, or on zeros."""

    def __init__(self, mebibytes: int) -> None:
        self.size = mebibytes << 20
        self.base = ctypes.c_uint64()
        self.offsets = range(0, self.size, PIECE)
        self.windows: dict[int, int] = {}
        zeros = bytes(PIECE)
        noise = random.Random(0).randbytes(2 * PIECE)
        self.pool = ctypes.create_string_buffer(noise + zeros + b"\x01" + zeros)
        driver.create_context()
        driver.call("cuMemAlloc_v2", ctypes.byref(self.base), ctypes.c_size_t(self.size))
        self.fill(0)

    def piece(self, offset: int) -> tuple[ctypes.c_uint64, ctypes.c_void_p, ctypes.c_size_t]:
        """Its device address, what belongs there, and its length."""
        return (
            ctypes.c_uint64(self.base.value + offset),
            ctypes.c_void_p(ctypes.addressof(self.pool) + self.windows[offset]),
            ctypes.c_size_t(min(PIECE, self.size - offset)),
        )

    def rewrite(self, offsets: Iterable[int], choice: random.Random, zero_percent: int) -> None:
        for offset in offsets:
            window = choice.randrange(PIECE)
            if choice.randrange(100) < zero_percent:
                # One in eight holds a single set bit, which a test for zeros must not miss.
                window = ZEROS + (window if choice.randrange(8) == 0 else 0)
            self.write(offset, window)
        driver.call("cuCtxSynchronize")

    def write(self, offset: int, window: int) -> None:
        self.windows[offset] = window
        driver.call("cuMemcpyHtoD_v2", *self.piece(offset))

    def fill_with_runs(self, seed: int) -> None:
        """Short and long runs of zeros, parted by data that ends anywhere, or by one bit."""
        choice, zeros_left = random.Random(seed), 0
        for offset in self.offsets:
            if zeros_left:
                zeros_left -= 1
                self.write(offset, ZEROS)
            else:
                self.write(offset, choice.randrange(ZEROS + PIECE))
                zeros_left = choice.choice([0, 0, choice.randrange(8), choice.randrange(24, 64)])
        driver.call("cuCtxSynchronize")

    def fill_behind_zeros(self, percent: int) -> None:
        """The first so many percent are zeros, and the rest is data."""
        for offset in self.offsets:
            self.write(offset, ZEROS if offset * 100 < self.size * percent else 0)
        driver.call("cuCtxSynchronize")

    def fill(self, seed: int, zero_percent: int = 0) -> None:
        self.rewrite(self.offsets, random.Random(seed), zero_percent)

    def change(self, seed: int, percent: int, zero_percent: int = 0) -> None:
        """Rewrites so many percent of the pieces, scattered."""
        choice = random.Random(seed)
        count = math.ceil(len(self.offsets) * percent / 100)
        self.rewrite(choice.sample(self.offsets, count), choice, zero_percent)

    def damage(self) -> list[int]:
        """Compares every byte, and returns the offsets of the first pieces that differ."""
        found, memcmp = ctypes.create_string_buffer(PIECE), ctypes.CDLL(None).memcmp
        offsets = []
        for address, content, length in map(self.piece, self.offsets):
            driver.call("cuMemcpyDtoH_v2", found, address, length)
            if memcmp(found, content, length) != 0:
                offsets.append(address.value - self.base.value)
        return offsets[:20]


class Cache:
    """Device memory that is allocated and never written, which the stand-in leaves as zeros."""

    def __init__(self) -> None:
        self.base = ctypes.c_uint64()

    def allocate(self, mebibytes: int) -> None:
        driver.call("cuMemAlloc_v2", ctypes.byref(self.base), ctypes.c_size_t(mebibytes << 20))

    def free(self) -> None:
        driver.call("cuMemFree_v2", self.base)


def spin(milliseconds: int) -> None:
    """Queues a kernel that runs for so long, and does not wait for it."""
    module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    driver.call("cuModuleLoadData", ctypes.byref(module), SPIN_KERNEL)
    driver.call("cuModuleGetFunction", ctypes.byref(kernel), module, b"spin")
    duration = ctypes.c_uint64(milliseconds * 1_000_000)
    parameters = (ctypes.c_void_p * 1)(ctypes.addressof(duration))
    driver.call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, parameters, None)


def default_signal(number: int) -> None:
    """Python ignores some signals that end other servers."""
    signal.signal(number, signal.SIG_DFL)


def fork() -> int:
    """A child that only waits, as a data loader does. It ends with this process."""
    lifeline, held = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(held)
        os.read(lifeline, 1)
        os._exit(0)
    os.close(lifeline)
    return child


def commands(mebibytes: int) -> Commands:
    memory, cache = Memory(mebibytes), Cache()
    own: Commands = {"fill": memory.fill, "change": memory.change, "damage": memory.damage}
    own |= {"fill_with_runs": memory.fill_with_runs, "fill_behind_zeros": memory.fill_behind_zeros}
    own |= {"allocate_cache": cache.allocate, "free_cache": cache.free}
    own |= {"spin": spin, "default_signal": default_signal, "fork": fork}
    return {**own, **caller.commands()}


if __name__ == "__main__":
    serve(commands(int(sys.argv[1])))
