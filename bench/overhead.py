"""
What tracing adds, in interleaved pairs: to the start of a process without CUDA, to a checkpoint
cycle (beside strace -T), and to inference. `start` needs no GPU.

    python3 -m bench.overhead [start] [cycle] [inference]
"""

import argparse
import functools
import os
import shutil
import sys
import time
from collections.abc import Callable

from bench import cycle
from bench import session as common
from bench.pairs import UNTRACED, UNTRACED_AGAIN, print_pairs
from bench.servers import SINKS, start_servers
from bench.session import Session, interleave
from harness import PRELOAD

FORWARD_PASSES = 10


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
    mebibytes = 16 if session.replayed else options.mebibytes
    cycle.measure(session, mebibytes, options.pairs or 10, options.at_once)


def measure_inference(session: Session, options: argparse.Namespace) -> None:
    gpu = session.describe_gpu()
    servers = start_servers(session, session.model_command(), (UNTRACED, UNTRACED_AGAIN, *SINKS))
    runs = {
        name: functools.partial(server.ask, "infer", FORWARD_PASSES)
        for name, server in servers.items()
    }
    interleave(runs, 1)
    caption = (
        f"{gpu} {FORWARD_PASSES} forward passes of the PyTorch model. The second untraced server"
        " shows how much two processes differ anyway."
    )
    print_pairs(caption, interleave(runs, options.pairs or 20))


CASES = {"start": measure_start, "cycle": measure_cycle, "inference": measure_inference}


def main() -> int:
    parser = common.parser(__doc__, CASES)
    parser.add_argument("--pairs", type=common.positive, help="default 1000, 10 and 20")
    parser.add_argument("--mebibytes", type=common.positive, default=4096, help="in a cycle")
    parser.add_argument(
        "--at-once", type=common.positive, metavar="N", help="cycles side by side; default all"
    )
    options = parser.parse_args()
    names = common.chosen(parser, options.cases, CASES)
    session = Session(options)
    return session.run({name: functools.partial(CASES[name], session, options) for name in names})


if __name__ == "__main__":
    sys.exit(main())
