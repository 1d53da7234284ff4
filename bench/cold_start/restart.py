"""A PyTorch server is dumped and restored in each mode, and timed to its first answer."""

import argparse
import contextlib
import os
import shutil
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bench.cold_start import direct_io, memory
from bench.cold_start.modes import MODES, STOCK, Checkpointer
from bench.cold_start.traces import copying_operations, named_share, stage_rate
from bench.session import MODEL_START_SECONDS, Session, medians, print_head
from workloads import folders
from workloads.program import Program, python

SPARE_BYTES_PER_RANK = 3 << 30  # for the context, and the server's own memory
COLUMNS = (
    "dump s",
    "first answer s",
    "image GB",
    "own GB",
    "store GB",
    "in a stage",
    "host memory GB/s",
    "peak GB",
)
METHOD = (
    "Times are medians; the first answer is a forward pass, from the start of the restore. The"
    " logits and the cache's sums are checked after each. The image is all but the store, and own"
    " is the server's host memory before the dump. The peak is the deepest fall of the host's"
    " available memory, with the files on tmpfs."
)


class Sample(NamedTuple):
    dump_ns: float
    answer_ns: float
    image_bytes: float
    own_bytes: float
    store_bytes: float
    named_share: float  # 0 where the checkpointer records no stages
    memory_rate: float  # of the stage host_memory, in GB/s; 0 without one

    def cells(self) -> list[str]:
        *billions, share, rate = self
        stages = [f"{share:.1%}" if share else "", f"{rate:.1f}" if rate else ""]
        return [*(f"{value / 1e9:.2f}" for value in billions), *stages]


def of_ranks(answer: Any) -> list[Any]:
    return answer if isinstance(answer, list) else [answer]


def each_file(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def room_taken(files: Iterable[Path]) -> int:
    return sum({path.stat().st_ino: path.stat().st_blocks * 512 for path in files}.values())


def write_out(files: Sequence[Path]) -> None:
    """On a disk, a dump ends with a sync, and a cold start finds nothing in the page cache."""
    for path in files:
        with path.open("rb") as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def check_clock(server: Program) -> None:
    """The server says when it answered, so its clock must still be ours after a restore."""
    before, answers = time.time_ns(), of_ranks(server.ask("answer"))
    if not all(before < answer["unix_ns"] < time.time_ns() for answer in answers):
        raise RuntimeError("the server's clock is not ours")


def cycle(server: Program, checkpointer: Checkpointer, folder: Path) -> Sample:
    own_bytes = sum(of_ranks(server.ask("own_memory")))
    tokens = [answer["token"] for answer in of_ranks(server.ask("answer"))]
    start = time.monotonic_ns()
    checkpointer.dump(server)
    write_out(each_file(folder))
    dump_ns = time.monotonic_ns() - start

    store_bytes = room_taken(folder.rglob("ckscope-*.store"))
    image_bytes = room_taken(each_file(folder)) - store_bytes
    start = time.time_ns()
    restored = checkpointer.restore(server)
    answers = of_ranks(restored.answer)
    if [answer["token"] for answer in answers] != tokens:
        raise RuntimeError("the first answer is not the one from before the dump")
    answer_ns = max(answer["unix_ns"] for answer in answers) - start
    check_clock(server)
    share = named_share(restored.report, start, answer_ns) if restored.report else 0
    rate = stage_rate(restored.report, "host_memory") if restored.report else 0
    return Sample(dump_ns, answer_ns, image_bytes, own_bytes, store_bytes, share, rate)


class Comparison:
    """The servers import PyTorch side by side, and then take the GPU one at a time."""

    def __init__(self, session: Session, options: argparse.Namespace, folder: Path) -> None:
        self.session, self.options, self.folder = session, options, folder
        self.results: dict[str, Sample] = {}

    def trace(self, name: str) -> Path | None:
        return None if name == STOCK or self.options.untraced else self.session.folder / name

    def start(self, name: str, ranks: int) -> Program:
        command = python("gpu.cache_server", "cpu" if self.session.replayed else "cuda")
        if ranks > 1:
            command = python("workloads.ranks", ranks, *command)
        if trace := self.trace(name):
            trace.mkdir()
        settings = MODES[name].settings(self.folder / "store", trace)
        return self.session.start(name, command, **settings)

    def measure(self, name: str, server: Program, mebibytes_per_rank: int) -> None:
        mode, samples = MODES[name], []
        stores = mode.reported_as == "store"
        repeat = (self.options.repeat or 3) if stores else self.options.repeat_slow
        with self.session.part(f"{name}-logs"), contextlib.ExitStack() as ending:
            ending.callback(server.close)
            peak = ending.enter_context(contextlib.closing(memory.Peak()))
            checkpointer = mode.checkpointer(self.session, self.folder / "image")
            ending.callback(checkpointer.close)
            server.ask("load", mebibytes_per_rank, timeout=MODEL_START_SECONDS)
            server.ask("ballast", self.options.ballast, timeout=MODEL_START_SECONDS)
            state = server.ask("state")
            for _ in range(repeat):
                self.clear_folder()
                samples.append(cycle(server, checkpointer, self.folder))
                print(f"  {name}: {', '.join(samples[-1].cells()[:2])} s", file=sys.stderr)
                if server.ask("state") != state:
                    raise RuntimeError("the logits or the cache have changed")
            self.clear_folder()
        median = Sample(*medians(samples))
        if self.trace(name):
            copying_operations(self.session.report(name), mode.reported_as)
        if stores and not median.store_bytes:
            raise RuntimeError("nothing was stored")
        self.session.print_row(name, repeat, *median.cells(), f"{peak.bytes / 1e9:.1f}")
        self.results[name] = median
        if folders.file_system(self.folder) != "tmpfs":
            saved = median.image_bytes + median.store_bytes
            direct_io.print_share(self.folder, saved, median.answer_ns / 1e9)

    def clear_folder(self) -> None:
        for entry in self.folder.iterdir():
            shutil.rmtree(entry)
        (self.folder / "store").mkdir()

    def print_ratios(self) -> None:
        stock = self.results.pop(STOCK, None)
        if stock and self.results:
            print_head("Stock's time over each mode's.", "mode", "dump", "first answer")
            for name, ours in self.results.items():
                ratios = stock.dump_ns / ours.dump_ns, stock.answer_ns / ours.answer_ns
                self.session.print_row(name, *(f"**{ratio:.1f}**" for ratio in ratios))


def compare(
    session: Session, options: argparse.Namespace, mebibytes: int, ranks: int, modes: Sequence[str]
) -> None:
    if os.getuid() != 0 or not shutil.which("criu"):
        raise OSError("this case needs root, and criu on the PATH")
    room = (mebibytes << 20) + ranks * (SPARE_BYTES_PER_RANK + (options.ballast << 20))
    place = (
        folders.folder_below(options.folder, room) if options.folder else folders.tmpfs_folder(room)
    )
    with place as folder:
        comparison = Comparison(session, options, folder)
        servers = {name: comparison.start(name, ranks) for name in modes}
        for server in servers.values():
            server.ready(MODEL_START_SECONDS)
        shape = f"{mebibytes} MiB" + (f" in {ranks} ranks" if ranks > 1 else "")
        tracing = "Nothing is traced" if options.untraced else "All but stock are traced"
        print_head(
            f"{shape}, on {folders.file_system(folder)}. {tracing}. {METHOD}",
            "mode",
            "runs",
            *COLUMNS,
        )
        for name, server in servers.items():
            with session.attempt(name):
                comparison.measure(name, server, mebibytes // ranks)
        comparison.print_ratios()


def one_rank(session: Session, options: argparse.Namespace, mebibytes: int) -> None:
    compare(session, options, mebibytes, 1, options.modes or list(MODES))


def several_ranks(session: Session, options: argparse.Namespace, mebibytes: int) -> None:
    modes = options.modes or [name for name in MODES if name != "boost"]
    compare(session, options, mebibytes, options.ranks, modes)
