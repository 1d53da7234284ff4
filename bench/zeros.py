"""
What a restore from the store takes for zeros, which are most of a server with an unused cache.

tmpfs  The probe, with nothing but zeros, and with a sixth of data as vLLM's defaults have.
disk   A server whose data lies behind its zeros, where the disk can be read while they pass.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bench import session as sessions
from bench.cold_start.traces import copying_operations
from bench.session import Session, interleave, medians, print_head, probe_caller
from harness import PRELOAD
from workloads import folders
from workloads.program import perform, python

SPARE_BYTES = 1 << 30  # for the context
TIMEOUT = 600
VLLM_ZEROS_PERCENT = 84
COLUMNS = ("", "restore ms", "open ms", "copy ms", "copy GB/s", "zeros GB/s", "tracer ms")

Settings = dict[str, object]


def figures(restore: Any) -> list[float]:
    """A preload that does not time its zeros gives 0 for their rate."""
    store, copies = restore["store"], [each for each in restore["phases"] if each["name"] == "copy"]
    copy_ns = sum(each["duration_ns"] for each in copies)
    return [
        restore["duration_ns"] / 1e6,
        store["open_ns"] / 1e6,
        copy_ns / 1e6,
        restore["bytes"] / copy_ns,
        store["zero_ns"] and store["zero_bytes"] / store["zero_ns"],
        sum(each["usage"]["tracer_ns"] for each in copies) / 1e6,
    ]


def compare(
    session: Session,
    options: argparse.Namespace,
    title: str,
    store: Path,
    cycle: Callable[[Settings], None],
) -> None:
    def run(preload: Path) -> list[float]:
        with session.part("run"):
            trace = session.folder / "trace"
            cycle({"LD_PRELOAD": preload, "CKSCOPE_STORE": store, "CKSCOPE_SPOOL": trace})
            _, restore = copying_operations(session.report("trace"), "store")
        folders.empty(store)
        return figures(restore)

    preloads = {"ours": PRELOAD} | ({"the other": options.against} if options.against else {})
    runs = {name: partial(run, preload.resolve()) for name, preload in preloads.items()}
    for name, samples in interleave(runs, options.repeat).items():
        session.print_row(f"{title}, {name}", *(f"{each:.1f}" for each in medians(samples)))


def room_for(mebibytes: int) -> int:
    return (mebibytes << 20) * (100 - VLLM_ZEROS_PERCENT) // 100 + SPARE_BYTES


def on_tmpfs(session: Session, options: argparse.Namespace) -> None:
    mebibytes = options.mebibytes or (512 if session.replayed else 64 << 10)
    print_head(f"{mebibytes} MiB on tmpfs, medians of {options.repeat} in turn.", *COLUMNS)

    def cycle(percent: int, settings: Settings) -> None:
        probe_caller(session, [f"--size={mebibytes}M", f"--zeros={percent}"], settings)

    with folders.tmpfs_folder(room_for(mebibytes)) as store:
        for percent in 100, VLLM_ZEROS_PERCENT:
            compare(session, options, f"{percent}% zeros", store, partial(cycle, percent))


def on_a_disk(session: Session, options: argparse.Namespace) -> None:
    mebibytes = options.mebibytes or (512 if session.replayed else 16 << 10)
    print_head(f"{mebibytes} MiB on a disk, medians of {options.repeat} in turn.", *COLUMNS)

    def cycle(settings: Settings) -> None:
        server = session.start("server", python("workloads.memory_server", mebibytes), **settings)
        server.ready(TIMEOUT).ask("fill_behind_zeros", VLLM_ZEROS_PERCENT, timeout=TIMEOUT)
        perform(server, server.pid, timeout=TIMEOUT)
        if server.ask("damage", timeout=TIMEOUT):
            raise RuntimeError("the device's memory has changed")

    with folders.folder_below(options.disk, room_for(mebibytes)) as store:
        compare(session, options, f"{VLLM_ZEROS_PERCENT}% zeros", store, cycle)


CASES = {"tmpfs": on_tmpfs, "disk": on_a_disk}


def main() -> int:
    parser = sessions.parser(__doc__, CASES)
    parser.add_argument("--against", type=Path, metavar="PRELOAD", help="also run another build's")
    parser.add_argument("--repeat", type=sessions.positive, default=3, help="runs of each")
    parser.add_argument("--mebibytes", type=sessions.positive, help="on the GPU")
    parser.add_argument("--disk", type=Path, default=folders.DISK, metavar="DIR")
    options = parser.parse_args()
    names = sessions.chosen(parser, options.cases, CASES)
    session = Session(options)
    print(session.describe_gpu())
    return session.run({name: partial(CASES[name], session, options) for name in names})


if __name__ == "__main__":
    sys.exit(main())
