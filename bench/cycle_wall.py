"""
What tracing adds to a cycle on the caller's clock, measured in Latin squares.

On a shared host a cycle varies by more than tracing costs: from one second to the next, from core
to core, and perhaps from process to process. So in each turn all servers cycle at once, each on a
core of its own, and then move on by one core. In a square, every server has had every moment and
every core, and its mean cycle is its half of a pair. The next square starts fresh servers.
"""

import collections
import contextlib
import dataclasses
import random
import shutil
import statistics
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from bench import strace
from bench.pairs import print_pairs
from bench.servers import NAMES, SINKS, confine, finish_unharmed, start_servers, usable_cores
from bench.session import Session, print_head, print_row, turns
from workloads.program import Program, perform, python

STRACE = "strace"

# Keeps the servers from meeting at the kernel driver's locks.
STAGGER_SECONDS = 0.2


@dataclasses.dataclass
class Cycle:
    ns: int
    span: strace.Span


def cycle_on(server: Program, core: int) -> Cycle:
    confine(server, core)
    start = time.time()
    return Cycle(sum(perform(server, server.pid)), (start, time.time()))


def run_turn(servers: Mapping[str, Program], turn: Sequence[str], at_once: int) -> dict[str, Cycle]:
    """A server's place in the turn gives it its core, and its moment to start."""
    cores = usable_cores()
    running = {}
    with ThreadPoolExecutor(min(at_once, len(cores))) as pool:
        for place, name in enumerate(turn):
            running[name] = pool.submit(cycle_on, servers[name], cores[place % len(cores)])
            time.sleep(STAGGER_SECONDS)
    cycles = {name: future.result() for name, future in running.items()}
    times = (f"{name} {cycle.ns / 1e6:.0f}" for name, cycle in cycles.items())
    print(f"{', '.join(times)} ms", file=sys.stderr)
    return cycles


def run_square(servers: Mapping[str, Program], at_once: int) -> dict[str, list[Cycle]]:
    cycles = collections.defaultdict(list)
    for turn in turns(list(servers), len(servers)):
        for name, cycle in run_turn(servers, turn, at_once).items():
            cycles[name].append(cycle)
    return cycles


class Squares:
    """The results of the squares so far."""

    def __init__(self, names: Sequence[str]) -> None:
        self.means: dict[str, list[float]] = {name: [] for name in names}
        self.in_calls_ns: collections.Counter[str] = collections.Counter()
        self.emitting_ns: collections.Counter[str] = collections.Counter()

    def add(self, session: Session, servers: Mapping[str, Program], at_once: int) -> None:
        log = session.folder / "strace.out"
        with contextlib.ExitStack() as attachments:
            if STRACE in servers:
                attachments.enter_context(strace.attached(servers[STRACE].pid, log))
            cycles = run_square(servers, at_once)
        finish_unharmed(servers)

        for name, own in cycles.items():
            self.means[name].append(statistics.mean(cycle.ns for cycle in own))
        for sink in SINKS:
            self._add_trace(session, sink)
        if STRACE in servers:
            spans = [cycle.span for cycle in cycles[STRACE]]
            self.in_calls_ns[STRACE] += round(strace.seconds_in_calls(log, spans) * 1e9)

    def _add_trace(self, session: Session, sink: str) -> None:
        _lock, _unlock, *operations = session.report(sink)["operations"]
        for each in operations:
            self.in_calls_ns[sink] += each["duration_ns"] - each["unaccounted_ns"]
            self.emitting_ns[sink] += sum(phase["usage"]["tracer_ns"] for phase in each["phases"])

    def print_shares(self) -> None:
        print_head("Shares of those cycles.", "", "inside its traced calls", "emitting events")
        for name, in_calls_ns in self.in_calls_ns.items():
            total_ns = sum(self.means[name]) * len(self.means)  # a square has a turn for each
            emitting = f"{self.emitting_ns[name] / total_ns:.2%}" if name in SINKS else ""
            print_row(name, f"{in_calls_ns / total_ns:.1%}", emitting)


def measure(session: Session, mebibytes: int, pairs: int, at_once: int | None) -> None:
    gpu = session.describe_gpu()
    names = [*NAMES, *([STRACE] if shutil.which("strace") else [])]
    command = python("workloads.memory_server", mebibytes)
    squares = Squares(names)
    for pair in range(pairs):
        with session.part("square"):
            order = random.Random(pair).sample(names, len(names))
            squares.add(session, start_servers(session, command, order), at_once or len(names))

    caption = (
        f"{gpu} A cycle of {mebibytes} MiB, on the caller's clock. Each half of a pair is the mean"
        f" of a fresh server's {len(names)} cycles."
    )
    print_pairs(caption, squares.means)
    squares.print_shares()
