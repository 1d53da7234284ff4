"""
What tracing adds to a forward pass, between operations.

Two processes of one model can differ by more than that, however many passes they make. So each pair
starts fresh servers, and a server's median pass is its half of the pair.
"""

import functools
import statistics
import sys
from collections.abc import Sequence

from bench.pairs import print_pairs
from bench.servers import NAMES, confine, start_servers, usable_cores
from bench.session import Session, interleave, turns

WARM_UP_PASSES = 4
PASSES = 40


def median_passes(session: Session, order: Sequence[str]) -> dict[str, float]:
    """Fresh servers, started in that order, take turns on one core."""
    with session.part("set"):
        servers = start_servers(session, session.model_command(), order)
        for server in servers.values():
            confine(server, usable_cores()[0])
        runs = {name: functools.partial(each.ask, "infer", 1) for name, each in servers.items()}
        interleave(runs, WARM_UP_PASSES)
        return {name: statistics.median(ns) for name, ns in interleave(runs, PASSES).items()}


def measure(session: Session, pairs: int) -> None:
    gpu = session.describe_gpu()
    samples: dict[str, list[float]] = {name: [] for name in NAMES}
    for order in turns(NAMES, pairs):
        medians = median_passes(session, order)
        for name, ns in medians.items():
            samples[name].append(ns)
        print(", ".join(f"{n} {ns / 1e6:.2f} ms" for n, ns in medians.items()), file=sys.stderr)
    caption = f"{gpu} The median of a fresh PyTorch server's {PASSES} forward passes."
    print_pairs(caption, samples)
