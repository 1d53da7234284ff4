"""
What tracing adds to a cycle's CPU time, which is nearly all of a stock cycle.

All servers cycle at once on one core, so the scheduler interleaves them every few milliseconds, and
whatever the host does to one it does to all. That is far sharper than the wall clock, but blind to
sleep.
"""

import ctypes
import os
import sys
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from bench.pairs import print_pairs
from bench.servers import NAMES, confine, finish_unharmed, start_servers, usable_cores
from bench.session import Session, turns
from workloads.program import PATIENCE, Program, perform, python


def cpu_ns(pid: int) -> int:
    """Of all its threads: the driver's, the caller's and LTTng's."""
    clock = ctypes.c_int()
    error = ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    if error:
        raise OSError(error, os.strerror(error))
    return time.clock_gettime_ns(clock.value)


def cycle_together(servers: Mapping[str, Program]) -> dict[str, int]:
    def cycle(server: Program) -> int:
        before = cpu_ns(server.pid)
        perform(server, server.pid, timeout=PATIENCE * len(servers))
        return cpu_ns(server.pid) - before

    for server in servers.values():
        confine(server, usable_cores()[0])
    with ThreadPoolExecutor(len(servers)) as pool:
        return dict(zip(servers, pool.map(cycle, servers.values())))


def measure(session: Session, mebibytes: int, pairs: int) -> None:
    gpu = session.describe_gpu()
    command = python("workloads.memory_server", mebibytes)
    samples: dict[str, list[int]] = {name: [] for name in NAMES}
    for order in turns(NAMES, pairs):
        with session.part("pair"):
            servers = start_servers(session, command, order)
            times = cycle_together(servers)
            finish_unharmed(servers)
        for name, ns in times.items():
            samples[name].append(ns)
        print(", ".join(f"{name} {ns // 10**6} ms" for name, ns in times.items()), file=sys.stderr)
    caption = f"{gpu} CPU time of a fresh server's cycle of {mebibytes} MiB, all on one core."
    print_pairs(caption, samples)
