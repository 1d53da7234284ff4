"""
What tracing adds to a cycle's CPU time, which is nearly all of a stock cycle.

A set of servers cycles at once on one core, so the scheduler interleaves them many times a second,
and whatever the host does to one it does to all. That needs fewer cycles than the wall clock does,
but is blind to sleep.
"""

import contextlib
import ctypes
import os
import struct
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from bench.pairs import print_pairs
from bench.servers import NAMES, confine, finish_unharmed, start_servers, usable_cores
from bench.session import Session, turns
from workloads.footprint import threads
from workloads.program import PATIENCE, Program, perform, python

SETS_AT_ONCE = 3

# A switch leaves the tracer's code colder than it ever is on a core of its own, so keep them rare.
SLICE_NS = 15_000_000

LIBC = ctypes.CDLL(None, use_errno=True)
SYS_SCHED_SETATTR = 274 if os.uname().machine == "aarch64" else 314  # no wrapper before glibc 2.41
SCHED_ATTR = struct.Struct("IIQiIQQQ")  # the slice goes in sched_runtime


def cpu_ns(pid: int) -> int:
    """Of all its threads: the driver's, the caller's and LTTng's."""
    clock = ctypes.c_int()
    error = LIBC.clock_getcpuclockid(pid, ctypes.byref(clock))
    if error:
        raise OSError(error, os.strerror(error))
    return time.clock_gettime_ns(clock.value)


def lengthen_slices(pid: int) -> None:
    """Linux heeds this from 6.12, and ignores it before."""
    attributes = SCHED_ATTR.pack(SCHED_ATTR.size, os.SCHED_BATCH, 0, 0, 0, SLICE_NS, 0, 0)
    for tid in threads(pid):
        if LIBC.syscall(SYS_SCHED_SETATTR, tid, attributes, 0) != 0:
            raise OSError(ctypes.get_errno(), "sched_setattr failed")


def cycle_cpu_ns(server: Program) -> int:
    before = cpu_ns(server.pid)
    perform(server, server.pid, timeout=PATIENCE * len(NAMES))
    return cpu_ns(server.pid) - before


def run_sets(
    session: Session, command: list[object], orders: Sequence[Sequence[str]]
) -> list[dict[str, int]]:
    """Starts a set of servers for each order, and cycles them all, each set on its own core."""
    with contextlib.ExitStack() as parts, ThreadPoolExecutor(len(orders) * len(NAMES)) as pool:
        sets = []
        for order, core in zip(orders, usable_cores()):
            parts.enter_context(session.part("set"))
            sets.append(start_servers(session, command, order))
            for server in sets[-1].values():
                confine(server, core)
                lengthen_slices(server.pid)

        running = [pool.map(cycle_cpu_ns, servers.values()) for servers in sets]
        results = [dict(zip(servers, times)) for servers, times in zip(sets, running)]
        list(pool.map(finish_unharmed, sets))
    return results


def measure(session: Session, mebibytes: int, pairs: int, at_once: int | None) -> None:
    gpu = session.describe_gpu()
    command = python("workloads.memory_server", mebibytes)
    at_once = min(at_once or SETS_AT_ONCE, len(usable_cores()))
    orders = list(turns(NAMES, pairs))
    samples: dict[str, list[int]] = {name: [] for name in NAMES}
    for first in range(0, pairs, at_once):
        for times in run_sets(session, command, orders[first : first + at_once]):
            for name, ns in times.items():
                samples[name].append(ns)
            print(", ".join(f"{n} {ns // 10**6} ms" for n, ns in times.items()), file=sys.stderr)
    caption = f"{gpu} CPU time of a fresh server's cycle of {mebibytes} MiB, on a shared core."
    print_pairs(caption, samples)
