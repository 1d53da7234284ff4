"""
What tracing adds, in interleaved pairs: to the start of a process without CUDA, to a checkpoint
cycle (beside strace -T), to its CPU time, and to inference. `start` needs no GPU.

    python3 -m bench.overhead [start] [cycle] [cpu] [inference]
"""

import argparse
import functools
import os
import shutil
import sys
import time
from collections.abc import Callable

from bench import cycle_cpu, cycle_wall, inference
from bench import session as common
from bench.pairs import UNTRACED, print_pairs
from bench.session import Session, interleave
from harness import PRELOAD

REHEARSAL_MEBIBYTES = 16


def measure_start(session: Session, options: argparse.Namespace) -> None:
    program = shutil.which("true") or "/bin/true"

    def run(**env: str) -> int:
        start = time.monotonic_ns()
        os.waitpid(os.posix_spawn(program, [program], env), 0)
        return time.monotonic_ns() - start

    preloaded = functools.partial(run, LD_PRELOAD=str(PRELOAD.resolve(strict=True)))
    runs: dict[str, Callable[[], int]] = {
        UNTRACED: run,
        "spool": functools.partial(preloaded, CKSCOPE_SPOOL=str(session.folder)),
        "lttng": preloaded,
    }
    print_pairs("Starting `true` and waiting for it.", interleave(runs, options.pairs or 1000))


def measure_cycle(session: Session, options: argparse.Namespace) -> None:
    cycle_wall.measure(session, options.mebibytes, options.pairs or 10, options.at_once)


def measure_cpu(session: Session, options: argparse.Namespace) -> None:
    cycle_cpu.measure(session, options.mebibytes, options.pairs or 12, options.at_once)


def measure_inference(session: Session, options: argparse.Namespace) -> None:
    inference.measure(session, options.pairs or 16)


CASES = {
    "start": measure_start,
    "cycle": measure_cycle,
    "cpu": measure_cpu,
    "inference": measure_inference,
}


def main() -> int:
    parser = common.parser(__doc__, CASES)
    parser.add_argument("--pairs", type=common.positive, help="default 1000, 10, 12 and 16")
    parser.add_argument("--mebibytes", type=common.positive, default=4096, help="in a cycle")
    parser.add_argument(
        "--at-once",
        type=common.positive,
        metavar="N",
        help="cores in use side by side: by default all servers' in cycle, and 3 in cpu",
    )
    options = parser.parse_args()
    names = common.chosen(parser, options.cases, CASES)
    if options.rehearse:
        options.mebibytes = min(options.mebibytes, REHEARSAL_MEBIBYTES)
    session = Session(options)
    return session.run({name: functools.partial(CASES[name], session, options) for name in names})


if __name__ == "__main__":
    sys.exit(main())
